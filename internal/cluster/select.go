package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/object"
)

// Selection names KEDA objects. The zero value is all of them.
type Selection struct {
	// Targets are KEDA kinds and objects, or Flux and Argo CD objects that stand
	// for the KEDA objects they manage. None means every KEDA kind.
	Targets []object.Ref
	// Namespace is for targets that have none. Empty means every namespace.
	Namespace string
	// Labels narrows the KEDA objects, in kubectl's syntax.
	Labels string
}

// Selected is what a Selection came to.
type Selected struct {
	// Objects are the KEDA objects.
	Objects []*unstructured.Unstructured
	// Managers are the Flux and Argo CD objects that led to them, nested ones too.
	Managers []*unstructured.Unstructured
	Gaps     []Gap
}

// Gap is a part of a selection that could not be read.
type Gap struct {
	object.Ref
	Err error
	// Harmless is set when the result is complete enough without it: a kind that
	// was not asked for is not installed, or is outside the namespace and forbidden.
	Harmless bool
}

// Select reads a selection. It returns an error only if that is [Fatal]: what
// else goes wrong is a gap, and does not hide the rest.
func (c *Client) Select(ctx context.Context, selection Selection) (Selected, error) {
	s, err := takeSnapshot(ctx, c, selection)
	return Selected{Objects: s.answers.objects(), Managers: s.plan.managers, Gaps: s.gaps()}, err
}

// snapshot is one reading of a selection.
type snapshot struct {
	plan    plan
	answers answers
}

func takeSnapshot(ctx context.Context, from lister, selection Selection) (snapshot, error) {
	p, err := makePlan(ctx, from, selection)
	if err != nil {
		return snapshot{}, err
	}
	found, err := read(ctx, from, p.scopes)
	return snapshot{p, found}, err
}

func (s snapshot) gaps() []Gap { return slices.Concat(s.plan.gaps, s.answers.gaps()) }

// Among is [Client.Select] for objects from files. It keeps their order, and
// every copy of an object that appears more than once.
func (s Selection) Among(ctx context.Context, objects []*unstructured.Unstructured) (Selected, error) {
	given := fileObjects{objects: objects, refs: make([]object.Ref, len(objects))}
	for i, obj := range objects {
		given.refs[i] = object.RefOf(obj)
	}
	found, err := takeSnapshot(ctx, given, s)
	if err != nil {
		return Selected{}, err
	}
	chosen := make(map[*unstructured.Unstructured]bool, len(objects))
	for _, a := range found.answers {
		for _, obj := range a.Objects {
			chosen[obj] = true
		}
	}
	selected := Selected{
		Objects:  slices.DeleteFunc(slices.Clone(objects), func(o *unstructured.Unstructured) bool { return !chosen[o] }),
		Managers: found.plan.managers,
		Gaps:     found.gaps(),
	}
	for i, gap := range selected.Gaps {
		if gap.Missing() {
			selected.Gaps[i].Err = failf(ErrNotFound, "%s is not in the given files", gap.Ref)
		}
	}
	return selected, nil
}

type fileObjects struct {
	objects []*unstructured.Unstructured
	refs    []object.Ref
}

func (f fileObjects) ListAll(_ context.Context, queries []Query) ([]Listing, error) {
	listings := make([]Listing, len(queries))
	for i, query := range queries {
		selector, err := labels.Parse(query.Labels)
		listings[i].Err = err
		for j, obj := range f.objects {
			if err == nil && query.Covers(f.refs[j]) && (selector.Empty() || selector.Matches(labels.Set(obj.GetLabels()))) {
				listings[i].Objects = append(listings[i].Objects, obj)
			}
		}
	}
	return listings, nil
}

// Notice is one sentence about one or more gaps.
type Notice struct {
	Text string
	// Harmless is set when all of its gaps are.
	Harmless bool
}

// Summarize says each thing once: kinds that are not installed share a
// sentence, and so do those forbidden in the same place.
func Summarize(gaps []Gap) []Notice {
	type sentence struct {
		before, after string
		harmless      bool
	}
	var order []sentence
	subjects := map[sentence][]string{}
	for _, gap := range gaps {
		s, subject := sentence{harmless: gap.Harmless}, gap.Kind
		switch {
		case errors.Is(gap.Err, ErrNotInstalled):
			s.before = "not installed in the cluster: "
		case errors.Is(gap.Err, ErrForbidden) && gap.Name == "" && gap.Namespace != "":
			s.before, s.after = "not allowed to list ", " in namespace "+gap.Namespace
		case errors.Is(gap.Err, ErrForbidden) && gap.Name == "":
			s.before, s.after = "not allowed to list ", " across the cluster"
		default:
			s.before, subject = gap.Err.Error(), ""
		}
		if _, known := subjects[s]; !known {
			order = append(order, s)
		}
		if !slices.Contains(subjects[s], subject) {
			subjects[s] = append(subjects[s], subject)
		}
	}
	notices := make([]Notice, len(order))
	for i, s := range order {
		notices[i] = Notice{Text: s.before + strings.Join(subjects[s], ", ") + s.after, Harmless: s.harmless}
	}
	return notices
}

// Missing reports whether the gap is a named object that is not there.
func (g Gap) Missing() bool { return errors.Is(g.Err, ErrNotFound) }

// Awaited reports whether the gap is an object that may yet appear, or a
// manager that may yet name more.
func (g Gap) Awaited() bool {
	return g.Missing() || errors.Is(g.Err, ErrNotReconciled)
}

// Obscured reports whether objects may exist that could not be read.
func Obscured(gaps []Gap) bool {
	return slices.ContainsFunc(gaps, func(gap Gap) bool { return !gap.Harmless && !gap.Awaited() })
}

// Complete reports whether all gaps are harmless.
func Complete(gaps []Gap) bool {
	return !slices.ContainsFunc(gaps, func(gap Gap) bool { return !gap.Harmless })
}

// APIVersion is the usual version of the gap's kind, for an object that is not there to say.
func (g Gap) APIVersion() string {
	if kind, ok := keda.KindOf(g.GroupKind()); ok {
		return kind.GroupVersion().String()
	}
	if m, ok := managerOf(g.GroupKind()); ok {
		return g.GroupKind().WithVersion(m.version).GroupVersion().String()
	}
	return ""
}
