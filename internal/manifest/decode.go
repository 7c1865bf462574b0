package manifest

import (
	"bytes"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// defaultBatchSize is how much of a long list or stream is parsed at a time.
const defaultBatchSize = 32 << 10

// decoder reads one file. It does not change, so its goroutines can share it.
type decoder struct {
	file      string
	keep      func(schema.GroupVersionKind) bool
	fragments bool
	batchSize int
}

// format is what differs between reading YAML and reading JSON.
type format struct {
	parse     func(piece, func(tree) error) error
	splitList func(piece, int) (list, bool)
	// sequence makes a batch of items a document.
	sequence func(piece) piece
}

func yamlFormat() format {
	return format{parseYAML, splitYAMLList, func(batch piece) piece { return batch }}
}

func jsonFormat() format {
	return format{parseJSON, splitJSONList, func(batch piece) piece {
		return piece{slices.Concat([]byte("["), batch.text, []byte("]")), batch.line}
	}}
}

// decode returns the objects in data. Those outside a watch have no Type.
func decode(name string, data []byte, opts Options) ([]Event, error) {
	return decoder{file: name, keep: opts.Keep, fragments: opts.Fragments, batchSize: defaultBatchSize}.decode(data)
}

func (d decoder) decode(data []byte) (events []Event, err error) {
	if len(data) > maxSize {
		return nil, &Error{File: d.file, Cause: tooLarge}
	}
	text, err := toText(data)
	if err == nil {
		events, err = each(splitDocuments(text), d.document)
	}
	if fault, ok := errors.AsType[*Error](err); ok {
		fault.File = d.file
		return nil, fault
	}
	return events, err
}

func each(pieces []piece, read func(piece) ([]Event, error)) ([]Event, error) {
	if len(pieces) == 1 {
		return read(pieces[0])
	}
	events, err := inParallel(pieces, read)
	return slices.Concat(events...), err
}

// document reads the text between two document markers.
func (d decoder) document(p piece) ([]Event, error) {
	var events []Event
	var err error
	if value, ok := startOfJSON(p); ok {
		events, err = each(splitJSONStream(value, d.batchSize), func(p piece) ([]Event, error) {
			return d.read(p, jsonFormat())
		})
		// YAML's flow style can start like JSON. If it is neither, JSON's error is the useful one.
		if hasOtherReading(err) && !hasJSONExtension(d.file) {
			if asYAML, yamlErr := d.read(p, yamlFormat()); yamlErr == nil {
				return asYAML, nil
			}
		}
	} else {
		events, err = d.read(p, yamlFormat())
	}
	if syntax, ok := errors.AsType[*syntaxError](err); ok {
		return nil, diagnose(p, syntax)
	}
	if err == nil && len(events) == 0 {
		err = kubectlOutput(p)
	}
	return events, err
}

// startOfJSON returns p without its leading comments, if it then starts like a
// JSON object or an array of them.
func startOfJSON(p piece) (piece, bool) {
	for line := range bytes.Lines(p.text) {
		if !isBlank(line) {
			break
		}
		p = piece{p.text[len(line):], p.line + 1}
	}
	object, ok := bytes.CutPrefix(bytes.TrimLeft(p.text, "[ \t\n"), []byte("{"))
	object = bytes.TrimLeft(object, " \t\n")
	return p, ok && (len(object) == 0 || object[0] == '"' || object[0] == '}')
}

func hasOtherReading(err error) bool {
	syntax, ok := errors.AsType[*syntaxError](err)
	return ok && syntax.otherReading
}

// read parses p in batches if it is a long list, and otherwise whole.
func (d decoder) read(p piece, f format) ([]Event, error) {
	if len(p.text) > d.batchSize {
		if l, ok := f.splitList(p, d.batchSize); ok {
			if events, err := d.readList(l, f); !errors.Is(err, errNotAList) && !hasOtherReading(err) {
				return events, err
			}
		}
	}
	c := collector{decoder: d}
	err := f.parse(p, c.document)
	return c.events, err
}

var errNotAList = errors.New("the sequence is not the items of a list")

func (d decoder) readList(l list, f format) ([]Event, error) {
	var headers []tree
	err := f.parse(l.header, func(t tree) error {
		headers = append(headers, t)
		return nil
	})
	if err != nil || len(headers) != 1 {
		return nil, errNotAList
	}
	header, isList, err := asList(headers[0])
	if err != nil {
		return nil, err
	}
	if !isList || len(header.items.outline) != 1 || header.items.value == nil {
		return nil, errNotAList
	}
	return each(l.batches, func(batch piece) ([]Event, error) {
		c := collector{decoder: d}
		err := f.parse(f.sequence(batch), func(items tree) error { return c.items(items, header.itemType) })
		return c.events, err
	})
}
