package explain

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kedahealth/kedahealth/adapters/argocd"
	"github.com/kedahealth/kedahealth/internal/cluster"
	"github.com/kedahealth/kedahealth/internal/findings"
	"github.com/kedahealth/kedahealth/internal/object"
)

// Lister is the part of [cluster.Client] that explaining needs.
type Lister interface {
	ListAll(ctx context.Context, queries []cluster.Query) ([]cluster.Listing, error)
}

// Cluster explains objects from their live surroundings. It fails only if the
// connection does: what may not be read is reported as unchecked.
func Cluster(ctx context.Context, from Lister, request Request) (*Result, error) {
	g := &gatherer{from: from, world: object.NewSnapshot(request.Objects), answers: map[object.Ref]error{}}
	g.world.Absent, g.world.Installation = g.absent, request.KEDA
	now := time.Now() // before the Lease is read, so that a slow run cannot age it

	deliveries, notes, err := findDeliveries(ctx, from, request)
	if err != nil {
		return nil, err
	}
	chosen := request.subjects(deliveries)
	// Each round analyses everything with what is at hand, then fetches what that asked
	// for. So the checks alone decide what is read, and a round is one level of the chain.
	for {
		g.wanted, g.world.Time = map[object.Ref]bool{}, now
		chosen.analyze(g.world, func(*findings.Analysis) {})
		if len(g.wanted) == 0 {
			break
		}
		if err := g.fetch(ctx); err != nil {
			return nil, err
		}
	}
	result := conclude(g.world, chosen, request.Policy)
	result.Notes = slices.Concat(notes, g.installationNotes())
	return result, nil
}

// The limits that keep the number of requests from growing with the number of objects.
const (
	// fewNames is how many objects of a kind and namespace are read by name rather than listed.
	fewNames = 3
	// mostNames is the same for a user who may not list them.
	mostNames = 10
	// fewNamespaces is how many are listed one by one rather than all at once.
	fewNamespaces = 8
)

// gatherer fills a snapshot with what analyses ask for.
type gatherer struct {
	from  Lister
	world *object.Snapshot
	// answers holds the outcome of each request. A Ref without a name is a listing,
	// and one without a namespace as well is that of the whole cluster.
	answers map[object.Ref]error
	wanted  map[object.Ref]bool
}

func inNamespace(ref object.Ref) object.Ref {
	return object.NewRef(ref.GroupKind(), ref.Namespace, "")
}

func everywhere(ref object.Ref) object.Ref { return object.NewRef(ref.GroupKind(), "", "") }

func (g *gatherer) absent(ref object.Ref) object.Lookup {
	for _, asked := range [...]object.Ref{everywhere(ref), inNamespace(ref), ref} {
		switch err, answered := g.answers[asked]; {
		case !answered:
		case err == nil:
			return object.Lookup{Presence: object.Missing}
		case errors.Is(err, cluster.ErrNotInstalled):
			return object.Lookup{Presence: object.Missing, Why: "the cluster has no such kind"}
		case asked != ref: // less may be allowed
		case errors.Is(err, cluster.ErrForbidden):
			return object.Lookup{Why: "not allowed to read it"}
		default:
			return object.Lookup{Why: err.Error()}
		}
	}
	g.wanted[ref] = true
	return object.Lookup{}
}

// plan turns the wanted objects into as few requests as is sensible.
func (g *gatherer) plan() []object.Ref {
	groups, namespaces := map[object.Ref][]object.Ref{}, map[object.Ref]int{}
	for ref := range g.wanted {
		if groups[inNamespace(ref)] == nil {
			namespaces[everywhere(ref)]++
		}
		groups[inNamespace(ref)] = append(groups[inNamespace(ref)], ref)
	}
	requests := map[object.Ref]bool{}
	for listing, refs := range groups {
		kind := listing.GroupKind()
		_, triedEverywhere := g.answers[everywhere(listing)]
		refusal, triedNamespace := g.answers[listing]
		// Secrets and ConfigMaps are large, and none of our business elsewhere.
		wide := namespaces[everywhere(listing)] > fewNamespaces && kind != object.Secret && kind != object.ConfigMap
		switch {
		case wide && !triedEverywhere:
			requests[everywhere(listing)] = true
		case !triedNamespace && (len(refs) > fewNames || kind == object.Event || kind == object.HPA):
			requests[listing] = true
		case !triedNamespace, len(refs) <= mostNames && errors.Is(refusal, cluster.ErrForbidden):
			for _, ref := range refs {
				requests[ref] = true
			}
		default:
			for _, ref := range refs {
				g.answers[ref] = refusal
			}
		}
	}
	return slices.SortedFunc(maps.Keys(requests), object.Ref.Compare)
}

func (g *gatherer) fetch(ctx context.Context) error {
	requests := g.plan()
	queries := make([]cluster.Query, len(requests))
	for i, ref := range requests {
		queries[i].Ref = ref
		switch {
		case ref.GroupKind() == object.Event:
			queries[i].Fields = withoutNoise("involvedObject")
		case ref.GroupKind() == object.Secret && ref.Name == "":
			queries[i].Fields = "type!=helm.sh/release.v1"
		}
	}
	listings, err := g.from.ListAll(ctx, queries)
	if err != nil {
		return err
	}
	if err := g.retryEvents(ctx, queries, listings); err != nil {
		return err
	}
	for i, listing := range listings {
		g.answers[requests[i]] = listing.Err
		for _, u := range listing.Objects {
			g.world.Add(u)
		}
	}
	return nil
}

// retryEvents asks the other Events API where the first is forbidden. Both hold the same Events.
func (g *gatherer) retryEvents(ctx context.Context, queries []cluster.Query, listings []cluster.Listing) error {
	var retries []cluster.Query
	var places []int
	for i, query := range queries {
		if query.GroupKind() == object.Event && errors.Is(listings[i].Err, cluster.ErrForbidden) {
			query.Group, query.Fields = "events.k8s.io", withoutNoise("regarding")
			retries, places = append(retries, query), append(places, i)
		}
	}
	answers, err := g.from.ListAll(ctx, retries)
	for i, answer := range answers {
		if answer.Err == nil {
			listings[places[i]] = answer
		}
	}
	return err
}

// withoutNoise selects Events by leaving out the busiest kinds, since a selector cannot say "or".
func withoutNoise(field string) string {
	var terms []string
	for _, kind := range [...]string{
		"Pod", "ReplicaSet", "Deployment", "StatefulSet", "Job", "CronJob", "Node", "Kustomization", "HelmRelease", "GitRepository", "Application",
	} {
		terms = append(terms, field+".kind!="+kind)
	}
	return strings.Join(terms, ",")
}

// foundNoKEDA reports whether all that a survey looks for is known to be absent.
func (g *gatherer) foundNoKEDA() bool {
	parts := newRecorder(g.world)
	findings.Survey(parts)
	for _, gap := range parts.gaps {
		if gap.Presence != object.Missing {
			return false
		}
	}
	return len(parts.saved) == 0
}

func (g *gatherer) installationNotes() []string {
	if g.foundNoKEDA() {
		return []string{"found no Lease, Deployment or APIService of KEDA itself: if its operator is gone, every status is frozen; " +
			"if it runs in another namespace, pass --keda-namespace"}
	}
	var notes []string
	for _, part := range [...]struct {
		kind schema.GroupKind
		what string
	}{
		{object.Lease, "whether KEDA's operator runs"},
		{object.APIService, "whether the external metrics API is up"},
	} {
		for ref, err := range g.answers {
			if ref.GroupKind() == part.kind && err != nil && !errors.Is(err, cluster.ErrNotInstalled) {
				notes = append(notes, "could not check "+part.what+": "+err.Error())
				break
			}
		}
	}
	return notes
}

// findDeliveries lists the Flux and Argo CD objects that may be denied something in scope.
func findDeliveries(ctx context.Context, from Lister, request Request) ([]*unstructured.Unstructured, []string, error) {
	queries := deliveryQueries(request)
	var deliveries []*unstructured.Unstructured
	var hidden []string
	for len(queries) > 0 {
		listings, err := from.ListAll(ctx, queries)
		if err != nil {
			return nil, nil, err
		}
		var narrower []cluster.Query
		for i, listing := range listings {
			deliveries = append(deliveries, listing.Objects...)
			query := queries[i]
			if listing.Err == nil || errors.Is(listing.Err, cluster.ErrNotInstalled) {
				continue
			}
			hidden = append(hidden, query.Kind)
			if query.Namespace == "" && request.Scope.Namespace != "" {
				query.Namespace = request.Scope.Namespace
				narrower = append(narrower, query)
			}
		}
		queries = narrower
	}
	if len(hidden) == 0 {
		return deliveries, nil, nil
	}
	slices.Sort(hidden)
	return deliveries, []string{"could not check every " + strings.Join(slices.Compact(hidden), ", ") + " for denials by KEDA's webhook"}, nil
}

// deliveryQueries spares a question about objects that exist the listing of every Application.
func deliveryQueries(request Request) []cluster.Query {
	scope := request.Scope
	if scope == nil || len(scope.Targets) > 0 && !slices.ContainsFunc(scope.Targets, func(t object.Ref) bool { return !findings.IsDelivery(t.GroupKind()) }) {
		return nil
	}
	named := len(scope.Targets) > 0 && !slices.ContainsFunc(scope.Targets, func(t object.Ref) bool { return t.Name == "" })
	existing := scope.Labels != "" || named && cluster.Complete(request.Gaps)
	var queries []cluster.Query
	for _, kind := range findings.DeliveryKinds() {
		if !existing || slices.ContainsFunc(request.Objects, func(u *unstructured.Unstructured) bool { return deliveredBy(kind, u) }) {
			queries = append(queries, cluster.Query{Ref: object.NewRef(kind, "", "")})
		}
	}
	return queries
}

func deliveredBy(kind schema.GroupKind, u *unstructured.Unstructured) bool {
	labels := u.GetLabels()
	if kind != argocd.Application {
		return labels[kind.Group+"/name"] != ""
	}
	return u.GetAnnotations()["argocd.argoproj.io/tracking-id"] != "" ||
		labels["app.kubernetes.io/instance"] != "" || labels["argocd.argoproj.io/instance"] != ""
}
