package manifest

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// blockParser is a fast path for the bulk of every manifest: indented lines of
// `key: value` and `- value`. It hands any other entry to the YAML library, and
// gives up on the document at the first doubt, so it decides no error. A fuzz
// test holds it to the library's result.
type blockParser struct {
	converter
	cursor
	source []byte
}

// cursor is the next content to parse.
type cursor struct {
	text   []byte // to the end of its line
	column int    // -1 at the end of the source
	line   int
	// start and next are the offsets of this line and the following one.
	start, next int
}

// parseBlock returns the document in p, or false if the library must read it.
func parseBlock(p piece) (tree, bool) {
	if hasUnusualCharacter(p.text) {
		return tree{}, false
	}
	b := blockParser{converter: newConverter(p), cursor: cursor{line: p.line - 1}, source: p.text}
	b.advance()
	if !startsBlock(b.text) || b.enter("", b.line, isElement) != nil {
		return tree{}, false
	}
	value, ok := b.block()
	if !ok || b.column >= 0 {
		return tree{}, false
	}
	b.leave()
	return b.finish(value), true
}

// hasUnusualCharacter finds what the library takes for space, a line break or an error.
func hasUnusualCharacter(text []byte) bool {
	for i, c := range text {
		if c == '\t' || c == '\x7f' {
			return true
		}
		if c >= utf8.RuneSelf && utf8.RuneStart(c) {
			if r, _ := utf8.DecodeRune(text[i:]); r < 0xA0 || isOddBreak(r) || r == 0xFEFF || r == 0xFFFE || r == 0xFFFF {
				return true
			}
		}
	}
	return false
}

// advance moves to the next line that has content.
func (b *blockParser) advance() {
	for b.start = b.next; b.start < len(b.source); b.start = b.next {
		line, _, _ := bytes.Cut(b.source[b.start:], []byte{'\n'})
		b.next, b.line, b.column = min(b.start+len(line)+1, len(b.source)), b.line+1, indentOf(line)
		if b.text = line[b.column:]; !isBlank(b.text) {
			return
		}
	}
	b.text, b.column = nil, -1
}

func (b *blockParser) block() (any, bool) {
	column := b.column
	if !isDash(b.text) {
		fields := map[string]any{}
		for b.column == column {
			if !b.entry(fields) {
				return nil, false
			}
		}
		return fields, b.column < column
	}
	var elements []any
	for b.column == column && isDash(b.text) {
		element, ok := b.item()
		if !ok {
			return nil, false
		}
		elements = append(elements, element)
	}
	return elements, b.column <= column
}

// entry parses one key of a mapping, and its value, into fields.
func (b *blockParser) entry(fields map[string]any) bool {
	from := b.cursor
	name, rest, ok := cutKey(b.text)
	b.advance()
	isBlock := isBlank(rest) && (b.column > from.column && startsBlock(b.text) || b.column == from.column && isDash(b.text))
	if !ok || !isBlock && (b.column > from.column || !isSimple(rest)) {
		n := b.delegate(from, yaml.MappingNode)
		return n != nil && len(n.Content) == 2 && n.Content[0].Tag != "!!merge" && b.fill(fields, n, false) == nil
	}
	key := b.share(name)
	if b.enter(key, from.line, 0) != nil {
		return false
	}
	var value any
	if !isBlock {
		value = b.simple(rest)
	} else if value, ok = b.block(); !ok {
		return false
	}
	b.set(fields, key, value)
	b.leave()
	return true
}

// item parses one element of a sequence.
func (b *blockParser) item() (value any, ok bool) {
	from := b.cursor
	rest := b.text[1+indentOf(b.text[1:]):]
	isBlock := startsBlock(rest)
	if isBlock {
		b.text, b.column = rest, b.column+len(b.text)-len(rest)
	} else if b.advance(); b.column > from.column || !isSimple(rest) {
		n := b.delegate(from, yaml.SequenceNode)
		if n == nil || len(n.Content) != 1 {
			return nil, false
		}
		value, err := b.element(n.Content[0])
		return value, err == nil
	}
	if b.enter("", from.line, isElement) != nil {
		return nil, false
	}
	if !isBlock {
		value = b.simple(rest)
	} else if value, ok = b.block(); !ok {
		return nil, false
	}
	b.leave()
	return value, true
}

// delegate has the library parse the entry or item at from, with the lines under
// it, as a collection by itself. It returns nil if that is not what they are.
func (b *blockParser) delegate(from cursor, kind yaml.Kind) *yaml.Node {
	for b.column > from.column || b.column == from.column && kind == yaml.MappingNode && isDash(b.text) {
		b.advance()
	}
	// Dashes before the entry become spaces, which keeps its column.
	roots, _, err := parseNodes(slices.Concat(bytes.Repeat([]byte{' '}, from.column), b.source[from.start+from.column:b.start]))
	if err != nil || len(roots) != 1 || roots[0].Kind != kind || roots[0].Style != 0 || roots[0].Anchor != "" || oneOf(from.text[0], "?!&") {
		return nil
	}
	b.firstLine = from.line
	return roots[0]
}

// simple returns the value of text, which isSimple has accepted.
func (b *blockParser) simple(text []byte) any {
	text = withoutComment(text)
	n := yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str"}
	switch {
	case len(text) == 0:
		n.Tag = "!!null"
	case text[0] == '{':
		return map[string]any{}
	case text[0] == '[':
		return []any{}
	case text[0] == '"' || text[0] == '\'':
		return b.share(text[1 : len(text)-1])
	default:
		// Only these can start a number, a boolean or null.
		if n.Value = b.share(text); text[0] <= '9' || len(text) <= len("false") && oneOf(text[0], "tTfFnN") {
			n.Tag = (&yaml.Node{Kind: yaml.ScalarNode, Value: n.Value}).ShortTag()
		}
	}
	return b.scalar(&n)
}

// isSimple accepts nothing, {}, [], a quoted string without escapes, and plain
// text without YAML's punctuation, each with or without a comment.
func isSimple(text []byte) bool {
	text = withoutComment(text)
	switch {
	case len(text) == 0, string(text) == "{}", string(text) == "[]":
		return true
	case text[0] == '"' || text[0] == '\'':
		return bytes.IndexByte(text[1:], text[0]) == len(text)-2 && len(text) > 1 && bytes.IndexByte(text, '\\') < 0
	}
	startsPlain := isKeyByte(text[0]) && !isDash(text)
	return startsPlain && text[len(text)-1] != ':' && !bytes.Contains(text, []byte(": "))
}

// withoutComment may cut a quoted string short, which is then no longer simple.
func withoutComment(text []byte) []byte {
	if isBlank(text) {
		return nil
	}
	text, _, _ = bytes.Cut(text, []byte(" #"))
	return bytes.TrimRight(text, " ")
}

// cutKey splits `key: rest` if the key is a plain name.
func cutKey(text []byte) (key, rest []byte, ok bool) {
	const maxKey = 512 // the library refuses keys of twice this length
	n := 0
	for n < len(text) && isKeyByte(text[n]) {
		n++
	}
	if n == 0 || n > maxKey || !startsWithToken(text[n:], ":") {
		return nil, nil, false
	}
	rest = text[n+1:]
	return text[:n], rest[indentOf(rest):], true
}

func startsBlock(text []byte) bool {
	_, _, isKey := cutKey(text)
	return isKey || isDash(text)
}

func isDash(text []byte) bool { return startsWithToken(text, "-") }

func isKeyByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '.' || c == '/' || c == '_'
}

func oneOf(c byte, set string) bool { return bytes.IndexByte([]byte(set), c) >= 0 }
