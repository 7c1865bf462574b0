package manifest

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

const byteOrderMark = "\uFEFF"

// toText returns data as UTF-8 with "\n" line ends and without byte order
// marks. It copies data only to change it.
func toText(data []byte) ([]byte, error) {
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		return nil, faultAt(1, "binary data (gzip), not YAML or JSON; decompress it first")
	}
	if order := utf16Order(data); order != nil {
		var err error
		if data, err = fromUTF16(data, order); err != nil {
			return nil, err
		}
	}
	data = bytes.TrimLeft(data, byteOrderMark)
	// Each of several concatenated files may bring its own mark.
	for _, rule := range [][2]string{{"\r\n", "\n"}, {"\r", "\n"}, {"\n" + byteOrderMark, "\n"}} {
		if old := []byte(rule[0]); bytes.Contains(data, old) {
			data = bytes.ReplaceAll(data, old, []byte(rule[1]))
		}
	}
	if i := indexControl(data); i >= 0 && bytes.HasPrefix(data[i:], []byte("\x1b[")) {
		return nil, faultAt(lineAt(data, i), "terminal colour codes in the text; save it again with colour turned off")
	} else if i >= 0 {
		return nil, faultAt(lineAt(data, i), "binary data, not YAML or JSON")
	}
	if !utf8.Valid(data) {
		line := 1
		for text := range bytes.Lines(data) {
			if !utf8.Valid(text) {
				break
			}
			line++
		}
		return nil, faultAt(line, "binary data or text in a legacy encoding; save the file as UTF-8")
	}
	return data, nil
}

// utf16Order recognises UTF-16 by its mark or by two ASCII characters at the
// start, and returns nil for anything else.
func utf16Order(data []byte) binary.ByteOrder {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		ascii := func(i int) bool {
			unit := order.Uint16(data[i:])
			return unit > 0 && unit < utf8.RuneSelf
		}
		if len(data) >= 2 && order.Uint16(data) == 0xFEFF || len(data) >= 4 && ascii(0) && ascii(2) {
			return order
		}
	}
	return nil
}

// fromUTF16 refuses broken text, which x/text would repair with U+FFFD.
func fromUTF16(data []byte, order binary.ByteOrder) ([]byte, error) {
	text := make([]byte, 0, len(data)/2)
	for ; len(data) >= 2; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			if len(data) < 4 {
				break
			}
			data = data[2:]
			if r = utf16.DecodeRune(r, rune(order.Uint16(data))); r == utf8.RuneError {
				break
			}
		}
		text = utf8.AppendRune(text, r)
	}
	if len(data) > 0 {
		return nil, faultAt(lineAt(text, len(text)), "broken or truncated UTF-16 text")
	}
	return text, nil
}

// indexControl finds the first byte that neither YAML nor JSON allows.
func indexControl(data []byte) int {
	for i, c := range data {
		if c < ' ' && c != '\n' && c != '\t' && c != '\r' {
			return i
		}
	}
	return -1
}

func lineAt(text []byte, offset int) int { return 1 + countLines(text[:offset]) }

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }
