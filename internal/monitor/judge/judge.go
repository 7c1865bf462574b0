// Package judge keeps the store in step with a changing set of objects. It judges a KEDA object again when
// that changes, when something that its checks read changes, and when time alone would change a finding.
package judge

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kedahealth/kedahealth/health"
	"github.com/kedahealth/kedahealth/internal/findings"
	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/monitor/cache"
	"github.com/kedahealth/kedahealth/internal/monitor/store"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/report"
)

// Feed is where the objects come from. The judge calls it with its lock held, so a feed must hold no lock of
// its own when it calls the judge.
type Feed interface {
	// Absent answers for an object that the feed has not put. A Ref without a name asks about a whole kind.
	Absent(object.Ref) object.Lookup
	// Source says how complete and current the objects are. Nothing is judged before it is Loaded.
	Source() store.Source
	// Now is the moment that the objects describe.
	Now() time.Time
	// KEDA is what is known of the installation before it is surveyed.
	KEDA() object.Installation
}

// Options says which objects are served, and how they are judged.
type Options struct {
	// Namespaces, if any, also leave out the cluster-scoped kinds, so that shards never overlap.
	Namespaces []string
	// Labels is nil to serve every object. The others are still there for checks to read.
	Labels labels.Selector
	Policy health.Policy
}

// Judge is safe for concurrent use.
type Judge struct {
	Options
	store *store.Store
	wake  chan struct{}

	mu      sync.Mutex
	world   world
	pending *agenda
	// judging turns true when the feed has loaded, and loaded when the first round of judging is over.
	judging, loaded bool
	// aboutKEDA holds the findings about the installation as a whole.
	aboutKEDA []report.Finding
}

// New returns a judge that writes to a store. It does nothing before Run.
func New(target *store.Store, feed Feed, options Options) *Judge {
	return &Judge{
		Options: options, store: target, wake: make(chan struct{}, 1),
		world: world{objects: cache.New(), feed: feed}, pending: newAgenda(),
	}
}

// Put takes an object that is new or may have changed.
func (j *Judge) Put(obj *cache.Object) {
	j.mu.Lock()
	defer j.mu.Unlock()
	previous, changed := j.world.objects.Put(obj)
	if !changed {
		return
	}
	j.touch(previous)
	j.touch(obj)
	switch _, ours := keda.KindOf(obj.GroupKind()); {
	case ours && j.loaded:
		// At once, so that no backlog delays a verdict and no short-lived state is missed.
		j.judge(obj.Ref)
	case ours:
		j.pending.add(obj.Ref)
	}
}

// Delete takes the news that an object is gone.
func (j *Judge) Delete(ref object.Ref) { j.remove(ref, j.store.Delete) }

// Replace makes objects the only ones in a scope, in which an empty namespace or name stands for any.
func (j *Judge) Replace(scope object.Ref, objects []*cache.Object) {
	listed := make(map[object.Ref]bool, len(objects))
	for _, obj := range objects {
		listed[obj.Ref] = true
		j.Put(obj)
	}
	for _, obj := range j.within(scope) {
		if !listed[obj.Ref] {
			j.Delete(obj.Ref)
		}
	}
}

// Forget drops the objects in a scope that can no longer be seen, without calling them deleted.
func (j *Judge) Forget(scope object.Ref) {
	for _, obj := range j.within(scope) {
		j.remove(obj.Ref, j.store.Forget)
	}
}

// Reconsider judges a namespace again, or all of them, because the feed's answers on absent objects have changed.
func (j *Judge) Reconsider(namespace string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pending.addNamespace(namespace)
	j.Wake()
}

// Wake makes the judge look at the feed's Source.
func (j *Judge) Wake() {
	select {
	case j.wake <- struct{}{}:
	default:
	}
}

// Chain follows the chain of a KEDA object as it is now. It is nil for one that is gone.
func (j *Judge) Chain(key store.Key) *report.Link {
	kind, _ := keda.KindNamed(key.Kind)
	j.mu.Lock()
	defer j.mu.Unlock()
	obj := j.world.objects.Get(object.NewRef(kind.GroupKind(), key.Namespace, key.Name))
	if obj == nil {
		return nil
	}
	return findings.Analyze(&j.world, obj.Unpack()).Chain()
}

func (j *Judge) within(scope object.Ref) []*cache.Object {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.world.objects.Within(scope)
}

func (j *Judge) remove(ref object.Ref, record func(store.Key)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, ours := keda.KindOf(ref.GroupKind()); ours {
		j.pending.drop(ref)
		record(keyOf(ref))
	}
	j.touch(j.world.objects.Remove(ref))
}

// touch schedules whatever read an object, which may be nil.
func (j *Judge) touch(obj *cache.Object) {
	if obj == nil {
		return
	}
	j.pending.addReadersOf(obj.Ref)
	if obj.Subject != nil {
		j.pending.addReadersOf(*obj.Subject)
	}
	if j.judging && !j.pending.empty() {
		j.Wake()
	}
}

func (j *Judge) judge(ref object.Ref) {
	u := j.world.objects.Get(ref).Unpack()
	objectLabels := labels.Set(u.GetLabels())
	inNamespace := len(j.Namespaces) == 0 || slices.Contains(j.Namespaces, ref.Namespace)
	if !inNamespace || (j.Labels != nil && !j.Labels.Matches(objectLabels)) {
		j.pending.drop(ref)
		j.store.Forget(keyOf(ref))
		return
	}
	analysis := findings.Analyze(&j.world, u)
	j.pending.done(ref, analysis.Reads, analysis.Recheck)
	item := analysis.Item(j.Policy)
	item.Namespace = ref.Namespace // a file may give one to a cluster-scoped object
	j.store.Put(store.Observation{Item: item, UID: string(u.GetUID()), Labels: objectLabels, Created: u.GetCreationTimestamp().Time})
}

func keyOf(ref object.Ref) store.Key {
	return store.Key{Namespace: ref.Namespace, Kind: ref.Kind, Name: ref.Name}
}
