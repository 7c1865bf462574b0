package preflight

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/kedahealth/kedahealth/internal/manifest"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/redact"
	"github.com/kedahealth/kedahealth/internal/report"
)

// The formats of a review, beside JSON and YAML.
const (
	Text   report.Format = "text"
	SARIF  report.Format = "sarif"
	GitHub report.Format = "github"
)

// Print writes the result of [Check].
func Print(w io.Writer, items []report.Item, format report.Format, palette report.Palette) error {
	if format.Structured() {
		return report.Print(w, items, format, palette)
	}
	if format == SARIF {
		return report.Encode(w, sarifOf(items), report.JSON)
	}
	out := bufio.NewWriter(w) // keeps the first error for Flush
	for _, item := range items {
		for _, f := range item.Findings {
			if format == GitHub {
				_, _ = out.WriteString(workflowCommand(item, f))
			} else {
				_, _ = out.WriteString(paragraph(item, f, palette))
			}
		}
	}
	_, _ = fmt.Fprintf(out, "Checked %s: %s, %s.\n", plural(len(items), "object"),
		plural(Count(items, report.Error), "error"), plural(Count(items, report.Warning), "warning"))
	return out.Flush()
}

// Count returns the number of findings of a severity.
func Count(items []report.Item, severity report.Severity) int {
	n := 0
	for _, item := range items {
		for _, f := range item.Findings {
			n += btoi(f.Severity == severity)
		}
	}
	return n
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func subject(item report.Item) string {
	return object.Ref{Kind: item.Kind, Namespace: item.Namespace, Name: item.Name}.String()
}

func paragraph(item report.Item, f report.Finding, palette report.Palette) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s %s %s [%s]\n  %s\n",
		palette.Paint(report.Bold, fmt.Sprintf("%s:%d:", redact.Terminal(f.File), f.Line)),
		palette.Paint(report.SeverityColor(f.Severity), string(f.Severity)+":"),
		redact.Terminal(subject(item)), f.ID, redact.Terminal(f.Message))
	for _, line := range f.Evidence {
		fmt.Fprintf(&b, "  %s\n", palette.Paint(report.Faint, "- "+redact.Terminal(line)))
	}
	fmt.Fprintf(&b, "  Fix: %s\n\n", redact.Terminal(f.Fix))
	return b.String()
}

// comment is a finding as it reads beside its line in a pull request.
func comment(item report.Item, f report.Finding) string {
	lines := append(append([]string{subject(item) + ": " + f.Message}, f.Evidence...), "Fix: "+f.Fix)
	for i, line := range lines {
		lines[i] = redact.Terminal(line)
	}
	return strings.Join(lines, "\n")
}

// workflowCommand makes an annotation for GitHub Actions. The escapes keep text from ending it or starting another.
func workflowCommand(item report.Item, f report.Finding) string {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A").Replace
	property := func(text string) string { return strings.NewReplacer(":", "%3A", ",", "%2C").Replace(data(text)) }
	level := string(f.Severity)
	if f.Severity == report.Info {
		level = "notice"
	}
	where := ""
	if f.File != manifest.StdinName {
		where = fmt.Sprintf("file=%s,line=%d,", property(redact.Terminal(repositoryPath(f.File))), f.Line)
	}
	return fmt.Sprintf("::%s %stitle=%s::%s\n", level, where, property(f.ID), data(comment(item, f)))
}

// repositoryPath makes a path relative to the working directory, where a CI job has its checkout.
func repositoryPath(file string) string {
	if dir, err := os.Getwd(); err == nil && filepath.IsAbs(file) {
		if relative, err := filepath.Rel(dir, file); err == nil && filepath.IsLocal(relative) {
			file = relative
		}
	}
	return filepath.ToSlash(filepath.Clean(file))
}
