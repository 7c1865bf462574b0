package explain

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/redact"
	"github.com/kedahealth/kedahealth/internal/report"
)

// Print writes a line for each object with nothing to say, then the chain, the causes
// and the fixes of each of the others, which leaves those in sight in a terminal.
func (r *Result) Print(w io.Writer, palette report.Palette) error {
	p := printer{bufio.NewWriter(w), palette}
	var detailed []report.Item
	started := false
	for i, item := range r.Items {
		switch {
		case len(item.Findings) == 0:
			p.line(p.heading(item) + p.paint(report.Faint, summary(item)))
		case r.inParent[i] && len(item.Findings) == 1 && item.Findings[0].Severity == report.Error:
			p.line(p.heading(item) + p.paint(report.Faint, "  "+item.Findings[0].ID+", explained under its HTTPScaledObject"))
		default:
			detailed = append(detailed, item)
			continue
		}
		started = true
	}
	for _, item := range detailed {
		if started {
			p.line("")
		}
		started = true
		p.detail(item)
	}
	return p.out.Flush()
}

type printer struct {
	// out keeps the first write error for Flush.
	out     *bufio.Writer
	palette report.Palette
}

func (p printer) line(text string) { _, _ = p.out.WriteString(text + "\n") }

// paint is the one way in for text from objects, so none of it can steer a terminal.
func (p printer) paint(color report.Color, text string) string {
	if text == "" {
		return ""
	}
	return p.palette.Paint(color, redact.Terminal(text))
}

func (p printer) heading(item report.Item) string {
	heading := p.paint(report.Bold, object.Ref{Kind: item.Kind, Namespace: item.Namespace, Name: item.Name}.String())
	if item.State == "" {
		return heading
	}
	return heading + "  " + p.paint(report.StateColor(item.State), string(item.State)) + p.paint("", " ("+item.Reason+")")
}

// summary is the rest of the line of an object without findings.
func summary(item report.Item) string {
	var text string
	if item.Outcome() != report.OK {
		text = "  " + item.Message
	}
	if len(item.Unchecked) > 0 {
		text += "  " + gaps(item)
	}
	return text
}

// gaps gives each reason once.
func gaps(item report.Item) string {
	var reasons []string
	subjects := map[string][]string{}
	for _, gap := range item.Unchecked {
		subject, reason, _ := strings.Cut(gap, ": ")
		if subjects[reason] == nil {
			reasons = append(reasons, reason)
		}
		subjects[reason] = append(subjects[reason], strings.Replace(subject, " "+item.Namespace+"/", " ", 1))
	}
	for i, reason := range reasons {
		reasons[i] = strings.Join(subjects[reason], ", ") + " (" + reason + ")"
	}
	return "could not check " + strings.Join(reasons, "; ")
}

func (p printer) detail(item report.Item) {
	p.line(p.heading(item))
	p.tree(*item.Chain, item.Namespace, "")
	var shown []string
	for _, f := range item.Findings {
		p.line("")
		p.line("  " + p.paint(report.SeverityColor(f.Severity), string(f.Severity)+" "+f.ID) + ": " + p.paint("", f.Message))
		for _, evidence := range f.Evidence {
			if !slices.Contains(shown, evidence) {
				shown = append(shown, evidence)
				p.line("    " + p.paint(report.Faint, "- "+strings.ReplaceAll(evidence, "\n", "; ")))
			}
		}
		p.line("    " + p.paint(report.Bold, "Fix:") + " " + p.paint("", f.Fix))
	}
	// The tree shows every other gap.
	item.Unchecked = slices.DeleteFunc(slices.Clone(item.Unchecked), func(gap string) bool { return !strings.HasPrefix(gap, "Events:") })
	if len(item.Unchecked) > 0 {
		p.line("")
		p.line("  " + p.paint(report.Faint, gaps(item)))
	}
}

func (p printer) tree(parent report.Link, namespace, indent string) {
	for i, link := range parent.Links {
		branch, below := "├─ ", "│  "
		if i == len(parent.Links)-1 {
			branch, below = "└─ ", "   "
		}
		ref := object.Ref{Kind: link.Kind, Name: link.Name}
		if link.Namespace != namespace {
			ref.Namespace = link.Namespace
		}
		mark, color := markOf(link.Status)
		text := indent + branch + p.paint(color, mark) + " " + p.paint("", ref.String())
		if link.Status == report.LinkMissing {
			text += "  " + p.paint(color, "missing")
		}
		if link.Note != "" {
			text += "  " + p.paint(report.Faint, link.Note)
		}
		if len(link.Findings) > 0 {
			text += "  " + p.paint(color, fmt.Sprintf("← %s", strings.Join(link.Findings, ", ")))
		}
		p.line(text)
		p.tree(link, namespace, indent+below)
	}
}

func markOf(status report.LinkStatus) (string, report.Color) {
	switch status {
	case report.LinkOK:
		return "✓", report.Green
	case report.LinkSuspect:
		return "!", report.Yellow
	case report.LinkUnchecked:
		return "?", report.Faint
	case report.LinkUnused:
		return "-", report.Faint
	default:
		return "✗", report.Red
	}
}
