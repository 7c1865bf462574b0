package findings

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kedahealth/kedahealth/health"
	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/redact"
	"github.com/kedahealth/kedahealth/internal/report"
	"github.com/kedahealth/kedahealth/internal/tree"
)

// Finding is a [report.Finding] with the place that it is about. Its text is masked.
type Finding struct {
	report.Finding
	// Object and Field locate what to edit. Object is not always the one analysed: a
	// Secret is named by a workload or an authentication, which several may share.
	// Field is a path such as "spec", "triggers", "0", "type", or empty for the whole.
	Object object.Ref
	Field  []string
	// Unconfirmed marks a warning of [Review] about an object that may exist elsewhere.
	Unconfirmed bool

	// link is where the chain breaks. The zero value is the object itself.
	link object.Ref
}

// Analysis is the result for one object. It holds on to the objects that it read.
type Analysis struct {
	// Findings are ordered by severity, then root cause first.
	Findings []Finding
	// Reads holds all that was looked up. The result stands until an object changes
	// whose [RefOf] or [Subject] is among them, the [Installation] changes, or the
	// clock reaches Recheck, which is zero if time alone changes nothing.
	Reads   []object.Ref
	Recheck time.Time

	world        object.World
	installation object.Installation
	subject      *unstructured.Unstructured
	obj          tree.Value
	ref          object.Ref
	// live is false for a manifest, which has no status.
	live    bool
	verdict health.Verdict
	ready   condition
	failure failure
	chain
	// running is the id of the check that is being run.
	running string
	// secrets is filled by the first call of Mask.
	secrets     []string
	findSecrets sync.Once
}

// Analyze explains an object from a cluster: one of KEDA's, or a Flux or Argo CD
// object (see [IsDelivery]) that KEDA's webhook holds up.
func Analyze(w object.World, u *unstructured.Unstructured) *Analysis {
	a := begin(w, u)
	a.live = true
	a.verdict, _ = health.Evaluate(u) // other kinds have none
	a.ready = ownReady(a.obj)
	a.resolve()
	a.failure = a.scalerFailure()
	return a.run()
}

// Review runs the checks that need no status on the manifest of a KEDA object. A
// reference that the World calls missing is an error, and one that it could not
// check is a warning marked Unconfirmed.
func Review(w object.World, declared *unstructured.Unstructured) *Analysis {
	a := begin(w, declared)
	a.resolve()
	return a.run()
}

func begin(w object.World, u *unstructured.Unstructured) *Analysis {
	ref := object.RefOf(u)
	return &Analysis{
		Reads: append(make([]object.Ref, 0, 6), ref),
		world: w, installation: w.KEDA(), subject: u, obj: tree.Of(u), ref: ref,
	}
}

func (a *Analysis) run() *Analysis {
	for i := range checks {
		check := &checks[i]
		if check.Run != nil && (a.live || check.Static) {
			a.running = check.ID
			check.Run(a)
		}
	}
	rank := func(f Finding) int {
		return slices.Index([]report.Severity{report.Error, report.Warning, report.Info}, f.Severity)
	}
	slices.SortStableFunc(a.Findings, func(x, y Finding) int { return cmp.Compare(rank(x), rank(y)) })
	return a
}

// Ref names the object that was analysed.
func (a *Analysis) Ref() object.Ref { return a.ref }

// Item gives the verdict and the findings in the shape of every report. It leaves
// out the chain, which costs more than it is worth in a long list: see [Analysis.Chain].
func (a *Analysis) Item(policy health.Policy) report.Item {
	item, judged := report.Item{}, false
	if a.verdict.State != "" {
		item, judged = report.Judge(a.subject, policy)
	}
	if judged && item.State != health.Healthy {
		item.Message = a.Mask(a.verdict.Message)
	}
	if !judged {
		item = report.Identify(a.subject)
	}
	for _, f := range a.Findings {
		item.Findings = append(item.Findings, f.Finding)
	}
	item.Unchecked = a.unchecked()
	return item
}

// unchecked lists the gaps in the chain.
func (a *Analysis) unchecked() []string {
	var gaps []string
	for _, r := range a.references() {
		if r.Presence != object.Unchecked || r == a.hpa && a.paused() {
			continue
		}
		if gap := r.to.String() + ": " + r.Why; !slices.Contains(gaps, gap) {
			gaps = append(gaps, gap)
		}
	}
	if a.below != nil {
		return append(a.below.unchecked(), gaps...)
	}
	if a.events.unchecked != "" {
		gaps = append(gaps, "Events: "+a.events.unchecked)
	}
	return gaps
}

func (a *Analysis) get(ref object.Ref) object.Lookup {
	a.Reads = append(a.Reads, ref)
	return a.world.Get(ref)
}

func (a *Analysis) about(kind schema.GroupKind, subject object.Ref) ([]*unstructured.Unstructured, string) {
	if !slices.Contains(a.Reads, subject) {
		a.Reads = append(a.Reads, subject)
	}
	return a.world.About(kind, subject)
}

// within reports whether less than d has passed since a moment, and asks to be run
// again when that changes.
func (a *Analysis) within(d time.Duration, since time.Time) bool {
	if since.IsZero() || !a.world.Now().Before(since.Add(d)) {
		return false
	}
	a.recheckAt(since.Add(d))
	return true
}

func (a *Analysis) recheckAt(t time.Time) {
	if !t.IsZero() && (a.Recheck.IsZero() || t.Before(a.Recheck)) {
		a.Recheck = t
	}
}

// note is what a check has to say.
type note struct {
	message, fix string
	evidence     []string
	// field is in the analysed object, unless ref is set: then that gives the place.
	field   []string
	ref     *reference
	trigger *trigger
}

// report records a finding of the running check. A quotation in the message must have
// been through Mask: to mask a value that equals one of our own words would give it away.
func (a *Analysis) report(severity report.Severity, n note) {
	f := Finding{
		Finding: report.Finding{ID: a.running, Severity: severity, Message: redact.Credentials(n.message), Fix: n.fix},
		Object:  a.ref, Field: n.field,
	}
	for _, line := range n.evidence {
		if line = a.Mask(line); line != "" && !slices.Contains(f.Evidence, line) {
			f.Evidence = append(f.Evidence, line)
		}
	}
	switch {
	case n.ref != nil:
		f.link, f.Object, f.Field = n.ref.to, n.ref.from, n.ref.field
		f.Unconfirmed = !a.live && n.ref.Presence == object.Unchecked
	case n.trigger != nil:
		f.link = n.trigger.link()
	}
	a.Findings = append(a.Findings, f)
}

func errorIf(certain bool) report.Severity {
	if certain {
		return report.Error
	}
	return report.Warning
}

// explained reports whether an earlier check has found a cause. Checks of symptoms
// then keep quiet, so that one cause gives one finding.
func (a *Analysis) explained() bool {
	return slices.ContainsFunc(a.Findings, func(f Finding) bool {
		return f.Severity == report.Error || f.ID == idRetryPending
	})
}

func (a *Analysis) has(ids ...string) bool {
	return slices.ContainsFunc(a.Findings, func(f Finding) bool { return slices.Contains(ids, f.ID) })
}

func (a *Analysis) annotation(key string) string {
	return a.obj.At("metadata", "annotations", key).Text()
}

func (a *Analysis) created() time.Time { return a.obj.At("metadata", "creationTimestamp").Time() }

func (a *Analysis) terminating() bool { return a.obj.At("metadata", "deletionTimestamp").Exists() }

func (a *Analysis) hasTriggers() bool {
	return a.ref.Is(keda.ScaledObject) || a.ref.Is(keda.ScaledJob)
}

func (a *Analysis) isAuthentication() bool {
	return a.ref.Is(keda.TriggerAuthentication) || a.ref.Is(keda.ClusterTriggerAuthentication)
}

// release is the installation's, else the one that KEDA stamped on the HPA.
func (a *Analysis) release() keda.Release {
	if a.installation.Release.Known() || a.obj.At("metadata", "labels", versionLabel).Exists() {
		return a.installation.Release // the object's own label overwrites the stamp
	}
	return releaseLabel(a.hpa.value())
}

// before reports whether the release is known to be older than 2.minor.patch.
func (a *Analysis) before(minor, patch int) bool {
	release := a.release()
	return release.Known() && !release.AtLeast(minor, patch)
}

func (a *Analysis) readySays(text string) bool {
	return a.ready.isFalse() && strings.Contains(a.ready.message, text)
}
