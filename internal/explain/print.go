package explain

import (
	"io"

	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/report"
)

// Print writes the explanation as text.
func (r *Result) Print(w io.Writer, palette report.Palette) error {
	for i, inParent := range r.inParent {
		if inParent {
			r.Items[i].ExplainedUnder = keda.HTTPScaledObject.Kind
		}
	}
	return report.Print(w, r.Items, report.Text, palette)
}
