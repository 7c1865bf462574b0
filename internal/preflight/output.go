package preflight

import (
	"io"
	"slices"

	"github.com/kedahealth/kedahealth/internal/findings"
	"github.com/kedahealth/kedahealth/internal/manifest"
	"github.com/kedahealth/kedahealth/internal/report"
)

// Print writes the result of [Check].
func Print(w io.Writer, items []report.Item, format report.Format, palette report.Palette) error {
	return report.Review{Items: items, Rule: ruleOf, Stdin: manifest.StdinName}.Print(w, format, palette)
}

func ruleOf(id string) report.Rule {
	checks := findings.Checks()
	check := checks[slices.IndexFunc(checks, func(c findings.Check) bool { return c.ID == id })]
	return report.Rule{Summary: check.Summary, Cause: check.Cause, Fix: check.Fix}
}
