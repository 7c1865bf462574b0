package manifest

import (
	"bytes"
	"encoding/json"
)

// jsonParser reads JSON with the line of every field, which encoding/json gives
// only through its slow token stream, and with errors that quote no input.
type jsonParser struct {
	builder
	rest []byte
	line int
}

// parseJSON passes each of the concatenated values in p to yield.
func parseJSON(p piece, yield func(tree) error) error {
	parser := jsonParser{builder: newBuilder(bytes.Count(p.text, []byte(`":`)) * 5 / 4), rest: p.text, line: p.line}
	for parser.peek() != 0 {
		value, err := parser.element()
		if err != nil {
			return err
		}
		if err := yield(parser.finish(value)); err != nil {
			return err
		}
	}
	return nil
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *jsonParser) peek() byte {
	for i := 0; i < len(p.rest); i++ {
		switch c := p.rest[i]; {
		case c == ' ' || c == '\t':
		case c == '\n':
			p.line++
		case c == byteOrderMark[0] && bytes.HasPrefix(p.rest[i:], []byte(byteOrderMark)):
			i += len(byteOrderMark) - 1
		default:
			p.rest = p.rest[i:]
			return c
		}
	}
	p.line -= countLines(p.rest) // the end belongs to the last line with text
	p.rest = nil
	return 0
}

func (p *jsonParser) take(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

func (p *jsonParser) expected(what string) error {
	if p.peek() == 0 {
		return faultAt(p.line, "invalid JSON: it ends in the middle of a value; is it truncated?")
	}
	return &syntaxError{line: p.line, cause: "invalid JSON: expected " + what, otherReading: true}
}

func (p *jsonParser) element() (any, error) {
	p.peek()
	if err := p.enter("", p.line, isElement); err != nil {
		return nil, err
	}
	defer p.leave()
	return p.value()
}

func (p *jsonParser) value() (any, error) {
	switch {
	case p.take('{'):
		return p.object()
	case p.take('['):
		return p.array()
	case p.peek() == '"':
		return p.text()
	}
	return p.literal()
}

func (p *jsonParser) object() (any, error) {
	fields := map[string]any{}
	for !p.take('}') {
		if len(fields) > 0 && !p.take(',') {
			return nil, p.expected("',' or '}'")
		}
		if p.peek() != '"' {
			return nil, p.expected("a key in double quotes")
		}
		key, err := p.text()
		if err != nil {
			return nil, err
		}
		if err := p.enter(key, p.line, 0); err != nil {
			return nil, err
		}
		if !p.take(':') {
			return nil, p.expected("':' after a key")
		}
		value, err := p.value()
		if err != nil {
			return nil, err
		}
		p.set(fields, key, value)
		p.leave()
	}
	return fields, nil
}

func (p *jsonParser) array() (any, error) {
	elements := []any{}
	for !p.take(']') {
		if len(elements) > 0 && !p.take(',') {
			return nil, p.expected("',' or ']'")
		}
		value, err := p.element()
		if err != nil {
			return nil, err
		}
		elements = append(elements, value)
	}
	return elements, nil
}

func (p *jsonParser) text() (string, error) {
	length, plain := scanJSONString(p.rest)
	if length < 0 {
		p.rest = nil
		return "", p.expected("")
	}
	var text string
	if plain {
		text = p.share(p.rest[1 : length-1])
	} else {
		var unescaped string // declared here, for it escapes to the heap
		if json.Unmarshal(p.rest[:length], &unescaped) != nil {
			return "", p.expected("a string that ends on its line and has only valid escapes")
		}
		text = unescaped
	}
	p.rest = p.rest[length:]
	return text, nil
}

// scanJSONString returns the length, quotes included, of the string that starts
// text, or -1 if it has no end. A plain string needs no decoding.
func scanJSONString(text []byte) (length int, plain bool) {
	plain = true
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			return i + 1, plain
		case c == '\\':
			plain = false
			i++
		case c < ' ':
			plain = false
		}
	}
	return -1, false
}

// literal reads a number, true, false or null.
func (p *jsonParser) literal() (any, error) {
	end := bytes.IndexAny(p.rest, ",]} \t\n{[\"")
	if end < 0 {
		end = len(p.rest)
	}
	word := p.share(p.rest[:end])
	var value any
	switch word {
	case "null":
	case "true", "false":
		value = word == "true"
	default:
		var ok bool
		if value, ok = parseNumber(word); !ok || !json.Valid(p.rest[:end]) {
			if end == len(p.rest) && len(p.open) > 1 {
				p.rest = nil
			}
			return nil, p.expected("a value")
		}
	}
	p.rest = p.rest[end:]
	switch {
	case !p.wantsText():
		return value, nil
	case value == nil:
		return "", nil
	}
	return word, nil
}
