package audit

import (
	"io"
	"slices"
	"strings"

	"github.com/kedahealth/kedahealth/internal/report"
)

// Print writes each holder with its findings, and each different fix once.
func (r Report) Print(w io.Writer, palette report.Palette) error {
	p := report.NewPrinter(w, palette)
	for _, item := range r.Items {
		p.Paragraph()
		p.Line(report.Cell{Text: item.title(), Color: report.Bold}, report.Cell{Text: ": " + item.summary()})
		findings := make([]report.Finding, len(item.Findings))
		for i, f := range item.Findings {
			if findings[i] = f.Finding; f.Object != "" {
				findings[i].Message = f.Object + ": " + f.Message
			}
		}
		p.Findings(findings)
	}
	return p.Flush()
}

func (i Item) title() string {
	switch {
	case i.Kind != "":
		return i.Kind + " " + strings.TrimPrefix(i.Namespace+"/"+i.Name, "/")
	case i.File != "":
		return i.File
	default:
		return "No checks found, so plain kstatus"
	}
}

func (i Item) summary() string {
	parts := []string{count(i.Judged, "object judged", "objects judged")}
	for _, sort := range []struct{ id, one, many string }{
		{falsePass, "false pass", "false passes"}, {falseBlock, "false block", "false blocks"}, {scriptError, "script error", "script errors"},
	} {
		if n := len(slices.DeleteFunc(slices.Clone(i.Findings), func(f Finding) bool { return f.ID != sort.id })); n > 0 {
			parts = append(parts, count(n, sort.one, sort.many))
		}
	}
	if len(parts) == 1 && i.Judged > 0 {
		parts = append(parts, "all agree")
	}
	return strings.Join(parts, ", ")
}
