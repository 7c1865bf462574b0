package manifest

import (
	"bytes"
	"fmt"
	"regexp"
	"sort"
	"strconv"
	"strings"
)

const (
	causeTemplate = "an unrendered template ({{ ... }}), not a manifest; render it first, for example with `helm template`"
	causeDescribe = "this is the text of `kubectl describe`, not a manifest; use `kubectl get -o yaml`"
	causeTable    = "this is a table from `kubectl get`, not a manifest; add `-o yaml`"
	causeKubectl  = "this is a message from kubectl, not a manifest; the command that wrote it gave no objects"
	causeFence    = "a Markdown code fence (```), which is not YAML; remove it"
	causeComment  = "a // comment, which neither JSON nor YAML allows; remove it"
	causeConflict = "an unresolved Git merge conflict"
)

// faultAt returns an Error to which decode adds the file.
func faultAt(line int, format string, args ...any) error {
	return &Error{Line: line, Cause: fmt.Sprintf(format, args...)}
}

// syntaxError is a parser's view of a fault, for which diagnose may know a better cause.
type syntaxError struct {
	line  int
	cause string
	// otherReading is set if the text may be sound as part of its whole
	// document, or as YAML where it was tried as JSON.
	otherReading bool
}

func (e *syntaxError) Error() string { return e.cause }

var (
	libraryError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	helmAction   = regexp.MustCompile(`\{\{(?:[^{}]*[\s($-])?(?:\.(?:Values|Release|Chart|Capabilities|Files)\b|(?:include|template) ")`)
	bareAction   = regexp.MustCompile(`^(?:- +)*(?:[^\s"'#][^"'#]*: +\[?|"[^"]*": *)?\{\{`)
	blockHeader  = regexp.MustCompile(`(?:^|[:-] +)[|>][-+0-9]* *(?:#.*)?$`)

	describeText = regexp.MustCompile(`^\s*Name: {2,}\S.*\n(?:.*\n)*?(?:API Version|Annotations): `)
	tableText    = regexp.MustCompile(`^\s*(?:NAMESPACE|NAME|LAST SEEN|EVENT)(?: {2,}|\t)[A-Z]`)
	kubectlText  = regexp.MustCompile(`^\s*(?:Error from server|error: (?:the server |You must )|No resources found|Unable to connect to the server|The connection to the server )`)
)

// yamlSyntaxError restates the library's error, which it gave after reading so many bytes.
func yamlSyntaxError(p piece, read int, err error) error {
	parts := libraryError.FindStringSubmatch(err.Error())
	stated, _ := strconv.Atoi(parts[1])
	line := p.line + failingLine(p.text[:read], err, max(stated-2, 0))
	switch problem := parts[2]; {
	case strings.HasPrefix(problem, "unknown anchor"): // its name may be a password that starts with *
		return &syntaxError{line, "invalid YAML: an alias names no anchor; quote a value that starts with *", true}
	case strings.HasPrefix(problem, "exceeded max depth"):
		return faultAt(line, "nested deeper than the limit of %d levels", maxDepth)
	case problem == "found unexpected end of stream":
		return &syntaxError{line, "invalid YAML: a quoted string has no end; is the input truncated?", true}
	default:
		return &syntaxError{line, "invalid YAML: " + problem, false}
	}
}

// failingLine returns the line, from 0, on which text goes wrong. The library
// states where the enclosing block starts, which may be far above, so this finds
// the fewest lines that give the same error. They end close to where it stopped.
func failingLine(text []byte, err error, stated int) int {
	const window = 128
	var ends []int // of the last lines, the last first
	for end := len(text); end > 0 && len(ends) < window; end = bytes.LastIndexByte(text[:end-1], '\n') + 1 {
		ends = append(ends, end)
	}
	failing := sort.Search(len(ends), func(i int) bool {
		_, _, shorter := parseNodes(text[:ends[i]])
		return shorter == nil || shorter.Error() != err.Error()
	})
	if failing == 0 || failing == window {
		return stated
	}
	return countLines(text[:ends[failing-1]-1])
}

// diagnose names what p is, if it is one of the things that get mistaken for a
// manifest, and otherwise reports the parser's error.
func diagnose(p piece, err *syntaxError) error {
	if mistake := kubectlOutput(p); mistake != nil {
		return mistake
	}
	hint, number, blockIndent := "", p.line-1, -1
	for line := range bytes.Lines(p.text) {
		number++
		indent, text := indentOf(line), bytes.TrimSpace(line)
		if len(text) == 0 || text[0] == '#' || blockIndent >= 0 && indent > blockIndent {
			continue
		}
		blockIndent = -1
		switch {
		case bytes.Contains(text, []byte("{{")) && (bareAction.Match(text) || number == err.line && helmAction.Match(text)):
			return faultAt(number, causeTemplate)
		case bytes.HasPrefix(line, []byte("```")):
			return faultAt(number, causeFence)
		case bytes.HasPrefix(text, []byte("//")) && number <= err.line:
			return faultAt(number, causeComment)
		case bytes.HasPrefix(line, []byte("<<<<<<< ")):
			return faultAt(number, causeConflict)
		case bytes.ContainsAny(text, "|>") && blockHeader.Match(text):
			blockIndent = indent
		case number >= err.line-1 && number <= err.line && bytes.ContainsRune(line, '\u00a0'):
			hint = fmt.Sprintf(" (line %d has a no-break space)", number)
		case number == err.line && line[indent] == '\t':
			hint = " (the line is indented with a tab)"
		}
	}
	return faultAt(err.line, "%s%s", err.cause, hint)
}

// kubectlOutput recognises what kubectl prints for people. Some of it is valid YAML.
func kubectlOutput(p piece) error {
	head := p.text[:min(len(p.text), 16<<10)]
	line := p.line + countLines(head[:len(head)-len(bytes.TrimLeft(head, " \n"))])
	switch {
	case describeText.Match(head):
		return faultAt(line, causeDescribe)
	case tableText.Match(head):
		return faultAt(line, causeTable)
	case kubectlText.Match(head):
		return faultAt(line, causeKubectl)
	}
	return nil
}

// hasHelmAction tells Helm's actions from those that manifests hold on purpose,
// such as {{ $labels.pod }} in an alert.
func hasHelmAction(text string) bool {
	return strings.Contains(text, "{{") && helmAction.MatchString(text)
}
