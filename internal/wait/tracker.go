package wait

import (
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/kedahealth/kedahealth/health"
	"github.com/kedahealth/kedahealth/internal/cluster"
	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/report"
	"github.com/kedahealth/kedahealth/internal/selection"
)

// staleFailureGrace is how long a failure that predates the wait, or the spec,
// may stand. Without it, applying a fix and waiting would race KEDA.
const staleFailureGrace = time.Second

// tracker holds what a wait knows. It is told the time, and does no I/O.
type tracker struct {
	Options
	entries  map[object.Ref]*entry
	children map[object.Ref]*child
	// leftovers were being deleted before the wait, and nobody named them. Their
	// going, as after a rename, is no failure.
	leftovers map[types.UID]bool
	managers  []*unstructured.Unstructured
	gaps      []selection.Gap
	listed    bool
	lost      error
}

// entry is one thing waited for.
type entry struct {
	// object is nil for one that is awaited or gone.
	obj  *unstructured.Unstructured
	item report.Item
	// decides is when the item's kstatus starts to count.
	decides time.Time
	// heldFor is the failed poll for which decides was put off.
	heldFor time.Time
	// final is set once the object has vanished, which nothing undoes.
	final bool
}

func newTracker(options Options) *tracker {
	return &tracker{Options: options, entries: map[object.Ref]*entry{}, children: map[object.Ref]*child{}, leftovers: map[types.UID]bool{}}
}

func (e *entry) is(want status.Status, now time.Time) bool {
	return e.item.KStatus == want && !now.Before(e.decides)
}

func (e *entry) awaited() bool { return e.obj == nil && !e.final }

// apply takes in an update and returns the verdicts that it changed.
func (t *tracker) apply(update selection.Update, now time.Time) []report.Item {
	var changed []report.Item
	set := func(ref object.Ref, next *entry) {
		before := t.entries[ref]
		if before != nil && before.final {
			return
		}
		if t.entries[ref] = next; before == nil || !before.item.SameVerdict(next.item) {
			changed = append(changed, next.item)
		}
	}

	if update.Lost != nil {
		t.lost = update.Lost
	}
	if update.Listed && t.lost != nil {
		t.lost = nil
		for _, e := range t.entries {
			t.unsettle(e, now) // nobody saw the verdict hold
		}
	}
	if !t.listed && update.Listed {
		for ref, e := range t.vanishedBeforeStart(update, now) {
			set(ref, e)
		}
	}
	for _, change := range update.Changes {
		ref := object.RefOf(change.Object)
		switch {
		case change.Child:
			ref = object.NewRef(keda.HTTPScaledObject.GroupKind(), ref.Namespace, ref.Name)
			if parent := t.entries[ref]; t.followChild(ref, change, now) && parent != nil && parent.obj != nil {
				next := t.judge(ref, parent.obj, now)
				t.unsettle(next, now)
				set(ref, next)
			}
		case change.Type == selection.Left, change.Type == selection.Deleted && t.leftovers[change.Object.GetUID()]:
			if e := t.entries[ref]; e != nil && !e.final {
				delete(t.entries, ref)
			}
		case change.Type == selection.Deleted:
			set(ref, deleted(change.Object, now))
		default:
			// With -A, a name is awaited in no namespace in particular.
			if anywhere := object.NewRef(ref.GroupKind(), "", ref.Name); anywhere != ref {
				delete(t.entries, anywhere)
			}
			if !t.listed && !change.Named && change.Object.GetDeletionTimestamp() != nil {
				t.leftovers[change.Object.GetUID()] = true
			}
			set(ref, t.judge(ref, change.Object, now))
		}
	}
	if update.Listed {
		t.listed, t.managers, t.gaps = true, nil, update.Gaps
		for _, m := range update.Managers {
			t.managers = append(t.managers, m.Object)
		}
		absent := map[object.Ref]bool{}
		for _, gap := range update.Gaps {
			if gap.Awaited() {
				absent[gap.Ref] = true
				set(gap.Ref, awaited(gap))
			}
		}
		maps.DeleteFunc(t.entries, func(ref object.Ref, e *entry) bool { return e.awaited() && !absent[ref] })
	}
	return changed
}

// judge makes the entry for a new state of an object.
func (t *tracker) judge(ref object.Ref, obj *unstructured.Unstructured, now time.Time) *entry {
	var before entry
	if e := t.entries[ref]; e != nil {
		before = *e
	}
	if before.obj != nil {
		if before.obj.GetUID() != obj.GetUID() {
			return replaced(before.obj, obj)
		}
		// A deletion cannot be called off, so its finalizers are not waited for.
		if before.obj.GetDeletionTimestamp() == nil && obj.GetDeletionTimestamp() != nil {
			return deleted(obj, now)
		}
	}

	next := &entry{obj: obj}
	next.item, _ = report.Judge(obj, t.Policy) // a source has only KEDA objects
	if c := t.children[ref]; c != nil {
		c.overrule(next)
	}
	sameSpec := before.obj != nil && before.obj.GetGeneration() == obj.GetGeneration()
	switch {
	case sameSpec && before.item.KStatus == next.item.KStatus:
		next.decides, next.heldFor = before.decides, before.heldFor
	case next.item.KStatus == status.CurrentStatus:
		next.decides = now.Add(t.Settle)
	case !sameSpec && !next.final:
		next.decides = now.Add(min(t.Settle, staleFailureGrace))
	}
	return next
}

func (t *tracker) unsettle(e *entry, now time.Time) {
	if settled := now.Add(t.Settle); e.item.KStatus == status.CurrentStatus && settled.After(e.decides) {
		e.decides = settled
	}
}

func awaited(gap selection.Gap) *entry {
	item := report.Item{
		APIVersion: gap.APIVersion(), Kind: gap.Kind, Namespace: gap.Namespace, Name: gap.Name,
		Findings: []report.Finding{},
	}
	if errors.Is(gap.Err, selection.ErrNotReconciled) {
		return &entry{item: item.WithVerdict(health.Progressing, "NotReconciled", "Has not finished applying its objects")}
	}
	return &entry{item: item.WithVerdict(health.Progressing, "NotFound", "Does not exist yet")}
}

func (t *tracker) count(now time.Time) (ready, failed int) {
	for _, e := range t.entries {
		switch {
		case t.lost != nil && !e.final:
		case e.is(status.CurrentStatus, now):
			ready++
		case e.is(status.FailedStatus, now):
			failed++
		}
	}
	return ready, failed
}

func (t *tracker) result(ending Ending, start, now time.Time) Result {
	result := Result{Ending: ending, Elapsed: now.Sub(start), Gaps: t.gaps, Lost: t.lost}
	result.Suspects.Managers = t.managers
	for _, ref := range slices.SortedFunc(maps.Keys(t.entries), object.Ref.Compare) {
		e := t.entries[ref]
		result.Items = append(result.Items, e.item)
		// After a failure, an object that only had to settle is no part of the problem.
		if e.item.KStatus == status.CurrentStatus && (ending == Failed || t.lost == nil && !now.Before(e.decides)) {
			continue
		}
		item := e.item
		if item.KStatus == status.CurrentStatus {
			item = e.unsettled(t.Settle)
			result.Items[len(result.Items)-1] = item
		}
		result.Unfinished = append(result.Unfinished, item)
		switch {
		case e.obj != nil:
			result.Suspects.Objects = append(result.Suspects.Objects, e.obj)
		case health.Supports(ref.GroupKind()):
			result.Suspects.Gaps = append(result.Suspects.Gaps, selection.Gap{Ref: ref, Err: cluster.ErrNotFound})
		}
	}
	if ending == TimedOut && len(result.Unfinished) == 0 && result.Lost == nil {
		result.Lost = errors.New("the cluster did not confirm the verdicts in time")
	}
	return result
}
