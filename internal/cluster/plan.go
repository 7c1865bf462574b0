package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/object"
)

// lister is a cluster, or the objects from files.
type lister interface {
	ListAll(context.Context, []Query) ([]Listing, error)
}

// scope is one request of a plan, and what to keep of its answer.
type scope struct {
	Query
	// names, if any, are the only objects to keep. Each should exist.
	names []string
	// implied is set when the user did not ask for this kind.
	implied bool
	// shared is set for a cluster-scoped kind in the selection of one namespace.
	shared bool
	// fallback is a namespace to settle for, if not all may be read.
	fallback string
	// child is set for the ScaledObjects behind selected HTTPScaledObjects.
	child bool
}

func (s scope) keeps(name string) bool {
	_, named := slices.BinarySearch(s.names, name)
	return named || len(s.names) == 0
}

// plan is a Selection with each manager replaced by what it manages.
type plan struct {
	scopes   []scope
	managers []*unstructured.Unstructured
	gaps     []Gap
}

func makePlan(ctx context.Context, from lister, selection Selection) (plan, error) {
	var p plan
	if len(selection.Targets) == 0 {
		p.addEveryKind(selection.Namespace, selection.Labels, "")
	}
	var targets []object.Ref
	for _, target := range selection.Targets {
		targets = append(targets, target.In(selection.Namespace))
	}
	// A manager may manage others, and Flux's root Kustomization manages itself.
	visited := map[object.Ref]bool{}
	var named []object.Ref
	for len(targets) > 0 {
		var pending []object.Ref
		for _, target := range targets {
			_, isManager := managerOf(target.GroupKind())
			_, isKEDA := keda.KindOf(target.GroupKind())
			switch {
			case visited[target]:
			case isManager:
				pending = append(pending, target)
			case isKEDA:
				named = append(named, target)
			}
			visited[target] = true
		}
		found, err := read(ctx, from, scopesFor(pending, ""))
		if err != nil {
			return plan{}, err
		}
		p.gaps = append(p.gaps, found.gaps()...)
		targets = nil
		for _, obj := range found.objects() {
			targets = append(targets, p.addManager(obj, selection.Labels)...)
		}
	}
	p.scopes = append(p.scopes, scopesFor(named, selection.Labels)...)
	return p, nil
}

// addManager returns the objects that a manager names.
func (p *plan) addManager(obj *unstructured.Unstructured, labels string) []object.Ref {
	ref := object.RefOf(obj)
	if slices.ContainsFunc(p.managers, func(known *unstructured.Unstructured) bool { return object.RefOf(known) == ref }) {
		return nil
	}
	p.managers = append(p.managers, obj)
	m, _ := managerOf(ref.GroupKind())
	managed := m.read(obj)
	if managed.remote {
		p.gaps = append(p.gaps, Gap{Ref: ref, Err: remoteError(ref)})
		return nil
	}
	if managed.incomplete {
		err := failf(ErrNotReconciled, "%s has not finished applying, so it may manage more than is shown", ref)
		p.gaps = append(p.gaps, Gap{Ref: ref, Err: err, Harmless: true})
	}
	if managed.labels != nil {
		p.addEveryKind("", strings.Trim(managed.labels.String()+","+labels, ","), managed.namespace)
	}
	for i, ref := range managed.objects {
		managed.objects[i] = ref.In("")
	}
	return managed.objects
}

func (p *plan) addEveryKind(namespace, labels, fallback string) {
	for _, kind := range keda.Kinds() {
		s := scope{Query: Query{Ref: object.NewRef(kind.GroupKind(), "", "").In(namespace), Labels: labels}, implied: true}
		if kind.Namespaced {
			s.fallback = fallback
		} else {
			s.shared = namespace != "" || fallback != ""
		}
		p.scopes = append(p.scopes, s)
	}
}

// scopesFor makes one request for each kind and namespace, however many
// objects are named there.
func scopesFor(targets []object.Ref, labels string) []scope {
	var scopes []scope
	for _, target := range slices.Compact(slices.SortedFunc(slices.Values(targets), object.Ref.Compare)) {
		set := object.NewRef(target.GroupKind(), target.Namespace, "")
		last := len(scopes) - 1
		switch {
		case target.Name == "":
			scopes = append(scopes, scope{Query: Query{Ref: set, Labels: labels}})
		case last >= 0 && len(scopes[last].names) > 0 && set.Covers(scopes[last].Ref) && set.Namespace == scopes[last].Namespace:
			scopes[last].Name = ""
			scopes[last].names = append(scopes[last].names, target.Name)
		default:
			scopes = append(scopes, scope{Query: Query{Ref: target, Labels: labels}, names: []string{target.Name}})
		}
	}
	return scopes
}

// answer is a scope with what was listed for it.
type answer struct {
	scope
	Listing
}

type answers []answer

// read lists every scope, and asks again for less where RBAC may allow that.
func read(ctx context.Context, from lister, scopes []scope) (answers, error) {
	if len(scopes) == 0 {
		return nil, nil
	}
	queries := make([]Query, len(scopes))
	for i, s := range scopes {
		queries[i] = s.Query
	}
	listings, err := from.ListAll(ctx, queries)
	if err != nil {
		return nil, err
	}
	var (
		result   answers
		narrower []scope
	)
	for i, s := range scopes {
		if less := s.narrowed(); len(less) > 0 && errors.Is(listings[i].Err, ErrForbidden) {
			narrower = append(narrower, less...)
			continue
		}
		listings[i].Objects = slices.DeleteFunc(listings[i].Objects, func(o *unstructured.Unstructured) bool { return !s.keeps(o.GetName()) })
		result = append(result, answer{s, listings[i]})
	}
	more, err := read(ctx, from, narrower)
	return append(result, more...), err
}

func (s scope) narrowed() []scope {
	if s.fallback != "" {
		s.Namespace, s.fallback = s.fallback, ""
		return []scope{s}
	}
	var each []scope
	if len(s.names) > 1 {
		for _, name := range s.names {
			one := s
			one.Name, one.names = name, []string{name}
			each = append(each, one)
		}
	}
	return each
}

// objects returns each object once, in the order of output.
func (as answers) objects() []*unstructured.Unstructured {
	type entry struct {
		ref object.Ref
		obj *unstructured.Unstructured
	}
	var all []entry
	for _, a := range as {
		for _, obj := range a.Objects {
			all = append(all, entry{object.RefOf(obj), obj})
		}
	}
	slices.SortFunc(all, func(a, b entry) int { return a.ref.Compare(b.ref) })
	all = slices.CompactFunc(all, func(a, b entry) bool { return a.ref == b.ref })
	objects := make([]*unstructured.Unstructured, len(all))
	for i, e := range all {
		objects[i] = e.obj
	}
	return objects
}

func (as answers) gaps() []Gap {
	var gaps []Gap
	for _, a := range as {
		if a.Err != nil {
			harmless := a.child || a.implied && errors.Is(a.Err, ErrNotInstalled) || a.shared && errors.Is(a.Err, ErrForbidden)
			gaps = append(gaps, Gap{Ref: a.Ref, Err: a.Err, Harmless: harmless})
			continue
		}
		// With labels, a named object that is left out may well exist.
		if a.child || a.Labels != "" || len(a.names) == 0 {
			continue
		}
		present := make(map[string]bool, len(a.Objects))
		for _, obj := range a.Objects {
			present[obj.GetName()] = true
		}
		for _, name := range a.names {
			if ref := object.NewRef(a.GroupKind(), a.Namespace, name); !present[name] {
				gaps = append(gaps, Gap{Ref: ref, Err: NotFound(ref)})
			}
		}
	}
	return gaps
}
