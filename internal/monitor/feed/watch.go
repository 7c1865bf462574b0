package feed

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kedahealth/kedahealth/internal/cluster"
	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/monitor/cache"
	"github.com/kedahealth/kedahealth/internal/monitor/judge"
	"github.com/kedahealth/kedahealth/internal/object"
)

// An API server that is starting can answer 403 or 404 for a moment, so a watch believes
// a change to such an answer only when it is repeated. It gives any other error longer.
const (
	refusalsBelieved = 3
	failuresBelieved = 8
)

var errNotScalable = errors.New("no scale subresource")

// phase is how a watch stands.
type phase uint8

const (
	// starting has no answer yet.
	starting phase = iota
	following
	// behind has lost its connection, and holds the objects as they were.
	behind
	// uninstalled is sure that there are no objects, because the cluster lacks the kind.
	uninstalled
	// blind holds no objects, and cannot tell whether there are any.
	blind
)

// watch follows one scope. The Cluster's lock guards it.
type watch struct {
	scope object.Ref
	// served is set when the objects are themselves served, and not only read by checks.
	served bool
	// resource is its name in metrics, once the cluster has confirmed it.
	resource string
	phase    phase
	entered  time.Time
	// absent is the answer about an object that is not in the cache.
	absent object.Lookup
	errors uint64
	// failures counts attempts in a row that failed although the API server was there.
	failures int
}

// maintain keeps a watch going until the context ends.
func (c *Cluster) maintain(ctx context.Context, w *watch, to *judge.Judge) {
	for ctx.Err() == nil {
		c.mu.Lock()
		connection, reachable := c.connection, c.outage == nil
		c.mu.Unlock()
		pause := c.Pace / 4
		if reachable {
			if err := c.attempt(connection, w, to); ctx.Err() == nil {
				pause = c.failed(w, err, to)
			}
		}
		sleep(ctx, wait.Jitter(pause, 0.25))
	}
}

// attempt lists and watches for as long as that works.
func (c *Cluster) attempt(ctx context.Context, w *watch, to *judge.Judge) error {
	kind := w.scope.GroupKind()
	resource, err := c.catalog.find(ctx, kind)
	if err != nil {
		return err
	}
	// Anybody who may write a ScaledObject could otherwise have the service cache every Pod.
	if !resource.Scalable && !isReadByChecks(kind) {
		return errNotScalable
	}
	c.mu.Lock()
	w.resource = resource.GroupResource().String()
	c.mu.Unlock()

	query := cluster.Query{Ref: object.NewRef(kind, w.scope.Namespace, w.scope.Name)}
	if kind == object.Event {
		query.Fields = busyKindsLeftOut
	}
	put := func(obj *cache.Object) {
		if !isNoise(obj) {
			to.Put(obj)
		}
	}
	return cluster.Mirror[*cache.Object]{
		Pack: func(u *unstructured.Unstructured) *cache.Object {
			obj, _ := cache.Pack(u) // decoded JSON can be encoded
			return obj
		},
		Listed:   func(objects []*cache.Object) { to.Replace(w.scope, slices.DeleteFunc(objects, isNoise)) },
		Watching: func() { c.enter(w, following, object.Lookup{Presence: object.Missing}, to) },
		Put:      put,
		Delete:   func(obj *cache.Object) { to.Delete(obj.Ref) },
	}.Run(ctx, c.client, resource, query)
}

func isReadByChecks(kind schema.GroupKind) bool {
	_, ours := keda.KindOf(kind)
	return ours || slices.Contains([]schema.GroupKind{
		object.HPA, object.Event, object.Deployment, object.Service,
		object.ConfigMap, object.Secret, object.Lease, object.APIService,
	}, kind)
}

// busyKindsLeftOut spares the service most of a cluster's Events. A field selector has no "or" to name the wanted ones.
const busyKindsLeftOut = "involvedObject.kind!=Pod,involvedObject.kind!=Node,involvedObject.kind!=ReplicaSet," +
	"involvedObject.kind!=Deployment,involvedObject.kind!=Job,involvedObject.kind!=CronJob"

// isNoise recognises an Event about anything but a KEDA object or an HPA. Normal ones are not noise:
// they are how a check knows that a Warning is over.
func isNoise(obj *cache.Object) bool {
	if obj.GroupKind() != object.Event {
		return false
	}
	_, ours := keda.KindOf(obj.Subject.GroupKind())
	return !ours && obj.Subject.GroupKind() != object.HPA
}

// failed decides what the end of an attempt means, and returns how long to wait before the next.
func (c *Cluster) failed(w *watch, err error, to *judge.Judge) time.Duration {
	c.mu.Lock()
	before, absent := w.phase, w.absent
	believed := w.believes(err, c.outage != nil, 5*c.Pace)
	failures := w.failures
	c.mu.Unlock()
	log := c.Log.With("kind", w.scope.GroupKind().String(), "namespace", w.scope.Namespace, "error", err)

	switch {
	case !believed:
		if before == following {
			c.enter(w, behind, absent, to)
		}
		if failures == refusalsBelieved {
			log.Warn("A watch keeps failing")
		}
		return c.Pace * time.Duration(max(1, failures)) / 4
	case errors.Is(err, cluster.ErrNotInstalled):
		if before != uninstalled {
			to.Replace(w.scope, nil)
			c.enter(w, uninstalled, object.Lookup{Presence: object.Missing, Why: "the cluster does not serve this kind"}, to)
		}
		return c.Pace
	}

	why := "the service cannot list this kind; see its log"
	if errors.Is(err, cluster.ErrForbidden) {
		why = "the service is not allowed to watch this kind"
	} else if errors.Is(err, errNotScalable) {
		why = "this kind has no scale subresource, so the service does not watch it"
	}
	if absent.Why != why {
		log.Warn("Not watching")
	}
	// In this order, so that nothing is called missing for having been dropped.
	c.enter(w, blind, object.Lookup{Why: why}, to)
	to.Forget(w.scope)
	return 10 * c.Pace
}

// believes counts a failure, and reports whether it is how things stand rather than a passing fault.
// A watch that held for as long as steady starts its count afresh.
func (w *watch) believes(err error, outage bool, steady time.Duration) bool {
	nothingToWatch := errors.Is(err, cluster.ErrNotInstalled) || errors.Is(err, errNotScalable)
	if !nothingToWatch {
		w.errors++
	}
	if w.phase == following && time.Since(w.entered) > steady {
		w.failures = 0
	}
	w.failures++
	switch {
	case outage:
		w.failures = 0
		return false
	case apierrors.IsTooManyRequests(err): // only busy, however long that lasts
		w.failures = min(w.failures, failuresBelieved)
		return false
	case !nothingToWatch && !errors.Is(err, cluster.ErrForbidden):
		return w.failures >= failuresBelieved
	}
	expected := w.phase == starting || w.phase == blind || (w.phase == uninstalled && nothingToWatch)
	if !expected && w.failures < refusalsBelieved {
		return false
	}
	w.failures = 0
	return true
}

// enter changes a watch's phase, and has the judge reconsider what relied on the old one.
func (c *Cluster) enter(w *watch, next phase, absent object.Lookup, to *judge.Judge) {
	c.mu.Lock()
	changed := w.absent != absent
	w.absent = absent
	c.mu.Unlock()
	switch {
	case !changed || w.scope.GroupKind() == object.Lease || w.scope.GroupKind() == object.APIService:
	case w.scope.Name == "":
		to.Reconsider(w.scope.Namespace)
	default:
		to.Reconsider("") // objects of any namespace read KEDA's own
	}
	// Last, so that the judge never sees a loaded feed with that work still to come.
	c.mu.Lock()
	if w.phase != next {
		w.phase, w.entered = next, time.Now()
	}
	c.mu.Unlock()
	to.Wake()
}
