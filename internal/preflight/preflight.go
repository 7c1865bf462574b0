// Package preflight checks a change to manifests before it is deployed: whether KEDA
// admits and can run the result, and whether the deploy tool can get there.
package preflight

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/internal/findings"
	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/keda/webhook"
	"github.com/kedahealth/kedahealth/internal/manifest"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/redact"
	"github.com/kedahealth/kedahealth/internal/report"
	"github.com/kedahealth/kedahealth/internal/tree"
)

// IgnoreAnnotation lists, separated by commas, the ids that are not reported for an object.
const IgnoreAnnotation = "kedahealth/ignore"

// Change is what to check.
type Change struct {
	Manifests []manifest.Document
	// Before is what the manifests replace. If it is nil, only the end state is checked.
	Before *Before
	// Release is the newest unless set.
	Release keda.Release
	// KEDANamespace is where a ClusterTriggerAuthentication reads Secrets; "keda" unless set.
	KEDANamespace string
	// Tool is Flux unless set.
	Tool Tool
	// ServerSideDiff says that Argo CD compares with a server dry-run.
	ServerSideDiff bool
	// Complete says that nothing which the manifests need lives outside them.
	Complete bool
}

// Check returns an item for each KEDA object among the manifests, and for any other that has a finding.
func Check(change Change) []report.Item {
	p := newPass(change)
	var authentications []*declaration
	for _, m := range p.manifests {
		switch {
		case m.is(keda.TriggerAuthentication), m.is(keda.ClusterTriggerAuthentication):
			authentications = append(authentications, m)
		case m.ofKEDA:
			p.checkEndState(m)
		}
	}
	for _, m := range authentications { // last, so that a fault is told of the objects that it breaks
		p.checkEndState(m)
	}
	p.checkTransition()
	p.checkTraps()

	var items []report.Item
	for _, m := range p.manifests {
		if m.ofKEDA || len(m.findings) > 0 {
			item := report.Identify(m.Object)
			item.Findings = append(item.Findings, m.findings...)
			slices.SortStableFunc(item.Findings, func(a, b report.Finding) int { return cmp.Compare(rank(a.Severity), rank(b.Severity)) })
			items = append(items, item)
		}
	}
	return items
}

func rank(severity report.Severity) int {
	return slices.Index([]report.Severity{report.Error, report.Warning, report.Info}, severity)
}

// declaration is one object of the change, and what has been found about it.
type declaration struct {
	manifest.Document
	ref    object.Ref
	order  int
	ofKEDA bool
	// denied is set when KEDA refuses the object however it is applied.
	denied     bool
	deadlocked bool
	findings   []report.Finding
}

func (m *declaration) is(kind keda.Kind) bool { return m.ref.GroupKind() == kind.GroupKind() }

// pass is one run of Check.
type pass struct {
	Change
	reviewer *webhook.Reviewer
	// advisor is the newest webhook, whose rules name faults that older ones let through.
	advisor   *webhook.Reviewer
	manifests []*declaration
	byRef     map[object.Ref]*declaration
	// existing is what the cluster holds when the deploy starts, and leaving the part that the manifests dropped.
	existing map[object.Ref]*unstructured.Unstructured
	leaving  map[object.Ref]*unstructured.Unstructured
	// deploys holds the marks by which the tool knows the live objects of these manifests.
	deploys map[string]bool
	// generated holds the Secrets that another controller makes from a manifest.
	generated map[object.Ref]bool
	world     object.World
	end       *webhook.Cluster
	// reported holds each place that has a finding, and whether it was shown or silenced.
	reported map[place]bool
}

// place is where a cause lies. Several objects may lead to the same one.
type place struct {
	id, field, message string
	obj                object.Ref
}

func newPass(change Change) *pass {
	change.Release, change.Tool = cmp.Or(change.Release, keda.Newest), cmp.Or(change.Tool, Flux)
	p := &pass{
		Change: change, reviewer: webhook.NewReviewer(change.Release),
		byRef: make(map[object.Ref]*declaration, len(change.Manifests)), reported: map[place]bool{},
	}
	if !change.Release.AtLeast(keda.Newest.Minor, keda.Newest.Patch) {
		p.advisor = webhook.NewReviewer(keda.Newest)
	}
	for i, document := range change.Manifests {
		m := &declaration{Document: document, ref: object.RefOf(document.Object), order: i}
		_, m.ofKEDA = keda.KindOf(m.ref.GroupKind())
		p.manifests = append(p.manifests, m)
		p.byRef[m.ref] = m
	}
	p.survey()
	return p
}

// report adds a finding to a manifest, unless it is silenced or has been told already.
func (p *pass) report(m *declaration, f findings.Finding) {
	at, field := m, f.Field
	if f.Object == (object.Ref{}) {
		f.Object = m.ref
	}
	if f.Object != m.ref {
		if at = p.byRef[f.Object]; at == nil {
			at, field = m, nil
		}
	}
	where := place{id: f.ID, field: strings.Join(f.Field, "."), obj: f.Object}
	if !strings.HasSuffix(f.ID, "-missing") || f.ID == findings.RequestsMissing {
		where.message = f.Message // one field can be wrong in two ways, but can name only one absent object
	}
	shown, seen := p.reported[where]
	if shown || seen && at == m {
		return
	}
	if f.Severity == report.Error && p.Tool.skips(m.Object, p.existing[m.ref]) {
		f.Severity = report.Warning
		f.Evidence = append(f.Evidence, "it does no harm while the object is marked not to be applied")
	}
	shown = !ignores(m, f.ID) && !ignores(at, f.ID)
	if p.reported[where] = shown; shown {
		f.File, f.Line = at.File, at.LineOf(field...)
		m.findings = append(m.findings, f.Finding)
	}
}

// finding makes one of this package's own findings.
func finding(id string, severity report.Severity, field []string, message, fix string) findings.Finding {
	return findings.Finding{
		Finding: report.Finding{ID: id, Severity: severity, Message: redact.Credentials(message), Fix: redact.Credentials(fix)},
		Field:   field,
	}
}

func ignores(m *declaration, id string) bool {
	return lists(annotation(m.Object, IgnoreAnnotation), id)
}

// lists reports whether a list separated by commas or spaces holds an entry.
func lists(list, entry string) bool {
	return slices.Contains(strings.Fields(strings.ReplaceAll(list, ",", " ")), entry)
}

func text(obj *unstructured.Unstructured, path ...string) string {
	return tree.Of(obj).At(path...).Text()
}

func annotation(obj *unstructured.Unstructured, name string) string {
	return text(obj, "metadata", "annotations", name)
}

func label(obj *unstructured.Unstructured, name string) string {
	return text(obj, "metadata", "labels", name)
}
