package preflight

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kedahealth/kedahealth/internal/cluster"
	"github.com/kedahealth/kedahealth/internal/findings"
	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/keda/webhook"
	"github.com/kedahealth/kedahealth/internal/manifest"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/report"
)

// Source reads a cluster. A [cluster.Client] is one.
type Source interface {
	Get(ctx context.Context, ref object.Ref, subresource ...string) (*unstructured.Unstructured, error)
	ListAll(ctx context.Context, queries []cluster.Query) ([]cluster.Listing, error)
	Discover(ctx context.Context, kind schema.GroupKind) (cluster.Resource, error)
}

// LiveResult is the result of [CheckLive].
type LiveResult struct {
	Items []report.Item
	// Release is the one given, else the cluster's. If it is unknown, the newest was assumed.
	Release keda.Release
	// Gaps says what could not be read of the objects that the webhook compares with.
	Gaps []string
}

// CheckLive is [Check] with the cluster as the state before.
func CheckLive(ctx context.Context, source Source, change Change) (LiveResult, error) {
	live := &liveCluster{
		ctx: ctx, source: source, given: object.Installation{Release: change.Release, Namespace: change.KEDANamespace},
		seen: map[object.Ref]object.Lookup{}, listed: map[object.Ref]bool{},
	}
	objects, gaps, err := live.list(queriesFor(change.Manifests))
	if err != nil {
		return LiveResult{}, err
	}
	installation, _ := findings.Survey(live) // whether KEDA is well today is not the change's business
	change.Release, change.KEDANamespace = installation.Release, installation.Namespace
	change.Before = &Before{objects: objects, live: live}
	items := Check(change)
	if live.err != nil {
		return LiveResult{}, live.err
	}
	return LiveResult{Items: items, Release: installation.Release, Gaps: gaps}, nil
}

// list returns the objects of the compared kinds, and remembers the rest for lookups.
func (l *liveCluster) list(queries []cluster.Query) (objects []*unstructured.Unstructured, gaps []string, err error) {
	listings, err := l.source.ListAll(l.ctx, queries)
	for i, listing := range listings {
		kind := queries[i].GroupKind()
		compared := slices.Contains(comparedKinds(), kind)
		switch {
		case listing.Err == nil, errors.Is(listing.Err, cluster.ErrNotInstalled):
			l.listed[object.NewRef(kind, queries[i].Namespace, "")] = true
		case compared && kind != keda.HTTPScaledObject.GroupKind(): // its ScaledObject is seen without it
			gaps = append(gaps, listing.Err.Error())
		}
		for _, obj := range listing.Objects {
			l.seen[object.RefOf(obj)] = object.Lookup{Presence: object.Found, Object: obj}
		}
		if compared {
			objects = append(objects, listing.Objects...)
		}
	}
	return objects, gaps, err
}

// comparedKinds lists the kinds of which a review needs every object in a namespace.
func comparedKinds() []schema.GroupKind {
	return []schema.GroupKind{keda.ScaledObject.GroupKind(), keda.HTTPScaledObject.GroupKind(), object.HPA, webhook.LimitRange}
}

// queriesFor lists by kind and namespace, so that requests do not grow with the number of workloads.
func queriesFor(manifests []manifest.Document) []cluster.Query {
	var queries []cluster.Query
	asked := map[object.Ref]bool{}
	for _, m := range manifests {
		if ref := object.RefOf(m.Object); isAutoscaler(ref) && ref.GroupKind() != object.HPA {
			for _, kind := range append(comparedKinds(), object.TargetOf(m.Object).GroupKind()) {
				if all := object.NewRef(kind, ref.Namespace, ""); !asked[all] && kind != object.Secret {
					asked[all] = true
					queries = append(queries, cluster.Query{Ref: all})
				}
			}
		}
	}
	return queries
}

// liveCluster is the [object.World] of one CheckLive, whose context it holds.
type liveCluster struct {
	ctx    context.Context
	source Source
	given  object.Installation
	seen   map[object.Ref]object.Lookup
	// listed holds, without a name, each kind and namespace of which seen has everything.
	listed map[object.Ref]bool
	// err is a failure of the connection, after which nothing more is asked.
	err error
}

func (l *liveCluster) Now() time.Time { return time.Now() }

func (l *liveCluster) KEDA() object.Installation { return l.given }

func (l *liveCluster) About(schema.GroupKind, object.Ref) ([]*unstructured.Unstructured, string) {
	return nil, notRead
}

const notRead = "it was not read"

func (l *liveCluster) Get(ref object.Ref) object.Lookup {
	if found, ok := l.seen[ref]; ok {
		return found
	}
	if l.listed[object.NewRef(ref.GroupKind(), ref.Namespace, "")] {
		return object.Lookup{Presence: object.Missing}
	}
	if l.err != nil || ref.Name == "" {
		return object.Lookup{Why: notRead}
	}
	obj, err := l.source.Get(l.ctx, ref)
	var found object.Lookup
	switch {
	case err == nil:
		found = object.Lookup{Presence: object.Found, Object: withoutValues(obj)}
	case errors.Is(err, cluster.ErrNotFound), errors.Is(err, cluster.ErrNotInstalled):
		found.Presence = object.Missing
	case cluster.Fatal(err):
		l.err = err
	default:
		found.Why = err.Error()
	}
	l.seen[ref] = found
	return found
}

// withoutValues keeps of a Secret its keys, and the metadata that tells whose it is.
func withoutValues(obj *unstructured.Unstructured) *unstructured.Unstructured {
	if object.RefOf(obj).GroupKind() != object.Secret {
		return obj
	}
	annotations := obj.GetAnnotations()
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	trimmed := findings.Trim(obj)
	trimmed.SetAnnotations(annotations)
	trimmed.SetLabels(obj.GetLabels())
	trimmed.SetOwnerReferences(obj.GetOwnerReferences())
	return trimmed
}

// serves gives a kind the benefit of any doubt. KEDA also accepts a kind in lower case, which discovery cannot look up.
func (l *liveCluster) serves(kind schema.GroupVersionKind) bool {
	if kind.Kind == strings.ToLower(kind.Kind) {
		return true
	}
	_, err := l.source.Discover(l.ctx, kind.GroupKind())
	return !errors.Is(err, cluster.ErrNotInstalled)
}
