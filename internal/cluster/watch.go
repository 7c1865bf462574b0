package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/object"
)

const (
	// relistPause is the least time between two listings that nobody asked for.
	relistPause = time.Second
	// startUpGrace is how long a refusal is put down to an API server that is
	// starting: one briefly knows no tokens, roles or CRDs.
	startUpGrace = 15 * time.Second
)

// ChangeType says what became of an object.
type ChangeType int

const (
	// Present is a new state of an object, or a new object under a known name.
	Present ChangeType = iota
	// Deleted is an object that no longer exists.
	Deleted
	// Left is an object that exists and is no longer selected.
	Left
)

// Change is news of one object.
type Change struct {
	Type ChangeType
	// Object is the last state that was seen.
	Object *unstructured.Unstructured
	// Child marks a ScaledObject that is followed for [Watcher.Children].
	Child bool
	// Named marks a present object that was selected by name, or by its manager's list.
	Named bool
}

// Update is what has happened since the previous one.
type Update struct {
	Changes []Change
	// Listed is set when the whole selection has just been read afresh.
	Listed bool
	// Managers and Gaps are those of that listing.
	Managers []*unstructured.Unstructured
	Gaps     []Gap
	// Lost is why the cluster cannot be followed at present. What is known stays
	// stale until the next listing.
	Lost error
}

// Watcher follows a selection. Whenever a watch ends, for whatever reason, it
// lists again and reports the difference. It is for use by one goroutine.
type Watcher struct {
	// Children also follows the ScaledObjects that share a name with a selected
	// HTTPScaledObject, and may follow others near them. Set it before Next.
	Children bool

	client    *Client
	selection Selection

	known   map[watchKey]watched
	gaps    []Gap
	session *session
	// notBefore is when the next listing may start.
	notBefore time.Time
	// refusedSince is when the present run of refusals began.
	refusedSince time.Time
}

type watchKey struct {
	object.Ref
	child bool
}

// watched is an object and the one scope whose events count for it. Scopes can
// overlap, and their streams are not in step.
type watched struct {
	obj   *unstructured.Unstructured
	scope int
}

// Watch returns a watcher, which the caller must stop.
func (c *Client) Watch(selection Selection) *Watcher {
	return &Watcher{client: c, selection: selection}
}

// Stop ends the watches.
func (w *Watcher) Stop() {
	if w.session != nil {
		w.session.stop()
		w.session = nil
	}
}

// Relist makes the next update a fresh listing.
func (w *Watcher) Relist() {
	if w.session != nil {
		w.Stop()
		w.notBefore = time.Time{}
	}
}

// Next returns the next update, or an empty one once patience has run out. The
// first is a listing. An error is final: the first listing failed, the
// credentials stopped working, or the context ended.
func (w *Watcher) Next(ctx context.Context, patience time.Duration) (Update, error) {
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	if w.session != nil {
		select {
		case <-ctx.Done():
			return Update{}, ctx.Err()
		case <-timeout.C:
			return Update{}, nil
		case e := <-w.session.events:
			return Update{Changes: w.drain(ctx, e)}, nil
		}
	}
	if pause := time.Until(w.notBefore); pause > 0 {
		select {
		case <-ctx.Done():
			return Update{}, ctx.Err()
		case <-timeout.C:
			return Update{}, nil
		case <-time.After(pause):
		}
	}

	first := w.known == nil
	update, err := w.list(ctx)
	w.notBefore = time.Now().Add(relistPause)
	switch {
	case err == nil, first:
		return update, err
	case ctx.Err() != nil:
		return Update{}, ctx.Err()
	case errors.Is(err, ErrCredentials) && !w.mayBeStarting():
		return Update{}, err
	case errors.Is(err, ErrUnreachable):
		w.refusedSince = time.Time{}
	}
	return Update{Lost: err}, nil
}

func (w *Watcher) mayBeStarting() bool {
	if w.refusedSince.IsZero() {
		w.refusedSince = time.Now()
	}
	return time.Since(w.refusedSince) < startUpGrace
}

// list reads the selection, compares it with what is known and starts a session.
func (w *Watcher) list(ctx context.Context) (Update, error) {
	s, err := w.read(ctx)
	if err != nil {
		return Update{}, err
	}
	gaps := s.gaps()
	if err := w.doubt(gaps); err != nil {
		return Update{}, err
	}

	var changes []Change
	now := make(map[watchKey]watched, len(w.known))
	for i, a := range s.answers {
		for _, obj := range a.Objects {
			key := watchKey{object.RefOf(obj), a.child}
			if _, claimed := now[key]; claimed {
				continue
			}
			now[key] = watched{obj, i}
			if before, ok := w.known[key]; !ok || before.obj.GetResourceVersion() != obj.GetResourceVersion() {
				changes = append(changes, Change{Type: Present, Object: obj, Child: a.child, Named: len(a.names) > 0})
			}
		}
	}
	for key, before := range w.known {
		if _, ok := now[key]; ok {
			continue
		}
		fate := Deleted
		if !slices.ContainsFunc(s.answers, func(a answer) bool { return a.Err == nil && a.child == key.child && a.wouldHold(key.Ref) }) {
			if fate, err = w.fateOf(ctx, before.obj); err != nil {
				return Update{}, err
			}
		}
		changes = append(changes, Change{Type: fate, Object: before.obj, Child: key.child})
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return object.RefOf(a.Object).Compare(object.RefOf(b.Object)) })

	w.known, w.gaps, w.refusedSince = now, gaps, time.Time{}
	w.session = startSession(ctx, w.client, w.selection, s)
	return Update{Changes: changes, Listed: true, Managers: s.plan.managers, Gaps: gaps}, nil
}

func (w *Watcher) read(ctx context.Context) (snapshot, error) {
	s, err := takeSnapshot(ctx, w.client, w.selection)
	if err != nil || !w.Children {
		return s, err
	}
	var children []scope
	for _, a := range s.answers {
		if a.GroupKind() == keda.HTTPScaledObject.GroupKind() && len(a.Objects)+len(a.names) > 0 {
			set := object.NewRef(keda.ScaledObject.GroupKind(), a.Namespace, a.Name)
			children = append(children, scope{Query: Query{Ref: set}, names: a.names, child: true})
		}
	}
	more, err := read(ctx, w.client, children)
	s.answers = append(s.answers, more...)
	return s, err
}

// doubt returns the cause of a new gap that is not to be believed yet.
func (w *Watcher) doubt(gaps []Gap) error {
	for _, gap := range gaps {
		if w.known == nil || gap.Awaited() || gap.Harmless && !w.knowsAny(gap.Ref) || slices.ContainsFunc(w.gaps, gap.equal) {
			continue
		}
		if w.mayBeStarting() {
			return gap.Err
		}
	}
	return nil
}

func (w *Watcher) knowsAny(set object.Ref) bool {
	for key := range w.known {
		if set.Covers(key.Ref) {
			return true
		}
	}
	return false
}

func (g Gap) equal(other Gap) bool { return g.Ref == other.Ref && g.Err.Error() == other.Err.Error() }

// wouldHold reports whether the object is in the scope's answer if it exists.
func (s scope) wouldHold(ref object.Ref) bool {
	return s.Labels == "" && s.Covers(ref) && s.keeps(ref.Name)
}

// fateOf tells an object that was deleted from one that lost a label or a manager.
func (w *Watcher) fateOf(ctx context.Context, obj *unstructured.Unstructured) (ChangeType, error) {
	live, err := w.client.List(ctx, Query{Ref: object.RefOf(obj)})
	switch {
	case errors.Is(err, ErrForbidden), len(live) > 0 && live[0].GetUID() == obj.GetUID():
		return Left, nil
	case err == nil, errors.Is(err, ErrNotInstalled):
		return Deleted, nil
	default:
		return Left, err
	}
}

// drain applies an event and those already queued behind it.
func (w *Watcher) drain(ctx context.Context, first event) []Change {
	changes := w.apply(ctx, first, nil)
	for queued := 0; w.session != nil && queued < eventBuffer; queued++ {
		select {
		case e := <-w.session.events:
			changes = w.apply(ctx, e, changes)
		default:
			return changes
		}
	}
	return changes
}

func (w *Watcher) apply(ctx context.Context, e event, changes []Change) []Change {
	if e.obj == nil {
		w.Stop()
		return changes
	}
	from := w.session.answers[e.scope]
	key := watchKey{object.RefOf(e.obj), from.child}
	before, known := w.known[key]
	if !from.keeps(key.Name) || known && before.scope != e.scope || !known && e.deleted {
		return changes
	}
	if !e.deleted {
		w.known[key] = watched{e.obj, e.scope}
		return append(changes, Change{Type: Present, Object: e.obj, Child: key.child, Named: len(from.names) > 0})
	}
	fate := Deleted
	if !from.wouldHold(key.Ref) {
		var err error
		if fate, err = w.fateOf(ctx, e.obj); err != nil {
			w.Stop() // the next listing finds out
			return changes
		}
	}
	delete(w.known, key)
	return append(changes, Change{Type: fate, Object: e.obj, Child: key.child})
}
