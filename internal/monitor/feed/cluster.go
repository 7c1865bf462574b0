package feed

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kedahealth/kedahealth/internal/cluster"
	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/monitor/judge"
	"github.com/kedahealth/kedahealth/internal/monitor/store"
	"github.com/kedahealth/kedahealth/internal/object"
)

const (
	defaultPace  = 2 * time.Second
	aliveTimeout = 5 * time.Second
	// onDemandLimit bounds, for each namespace given, the watches that objects can cause by naming kinds.
	onDemandLimit = 128
)

// ClusterOptions says what to watch.
type ClusterOptions struct {
	// Namespaces is empty for the whole cluster.
	Namespaces []string
	// ReadSecrets allows a watch on Secrets.
	ReadSecrets bool
	// Installation is what the user said of KEDA.
	Installation object.Installation
	// Pace is how often the API server and absent CRDs are looked for; every retry is a multiple of it.
	// The default is two seconds.
	Pace time.Duration
	Log  *slog.Logger
}

// Cluster watches the KEDA kinds, HPAs, Deployments and their Events from the start, and any other kind
// from the moment that a check first asks for it.
type Cluster struct {
	ClusterOptions
	client  *cluster.Client
	catalog *catalog
	running sync.WaitGroup

	mu sync.Mutex
	// watches is keyed by scope: a Ref in which an empty namespace or name stands for any.
	watches  map[object.Ref]*watch
	onDemand int
	// start runs a watch. It is nil before and after Run.
	start func(*watch)
	// outage is why the API server does not answer, and connection ends when that has gone on for a while.
	outage     error
	connection context.Context
	// current is the last moment at which nothing was behind.
	current time.Time
}

// NewCluster does not contact the cluster.
func NewCluster(client *cluster.Client, options ClusterOptions) *Cluster {
	options.Pace = cmp.Or(options.Pace, defaultPace)
	return &Cluster{
		ClusterOptions: options, client: client, catalog: newCatalog(client, options.Pace),
		watches: map[object.Ref]*watch{}, current: time.Now(),
	}
}

// Origin implements Feed.
func (*Cluster) Origin() store.Origin { return store.Cluster }

// KEDA implements Feed.
func (c *Cluster) KEDA() object.Installation { return c.Installation }

// Run implements Feed.
func (c *Cluster) Run(ctx context.Context, to *judge.Judge) {
	connection, disconnect := context.WithCancel(ctx)
	c.mu.Lock()
	c.connection = connection
	c.start = func(w *watch) { c.running.Go(func() { c.maintain(ctx, w, to) }) }
	c.startEssentials()
	c.mu.Unlock()

	for misses := 0; ctx.Err() == nil; sleep(ctx, c.Pace) {
		if misses++; c.probe(ctx) {
			misses = 0
		}
		// Requests to a server that hangs would never end. One miss is not worth listing everything again.
		if misses >= 2 {
			disconnect()
			connection, disconnect = context.WithCancel(ctx)
			c.mu.Lock()
			c.connection = connection
			c.mu.Unlock()
		}
		to.Wake()
	}
	disconnect()
	c.mu.Lock()
	c.start = nil
	c.mu.Unlock()
	c.running.Wait()
}

func (c *Cluster) startEssentials() {
	namespaces := c.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	for _, namespace := range namespaces {
		for _, kind := range keda.Kinds() {
			if kind.Namespaced || namespace == "" {
				c.add(&watch{scope: object.NewRef(kind.GroupKind(), namespace, ""), served: true})
			}
		}
		for _, kind := range []schema.GroupKind{object.HPA, object.Deployment, object.Event} {
			c.add(&watch{scope: object.NewRef(kind, namespace, "")})
		}
	}
}

func (c *Cluster) add(w *watch) {
	w.absent.Why = "the service is still listing this kind"
	c.watches[w.scope] = w
	c.start(w)
}

// probe reports whether the API server answers.
func (c *Cluster) probe(ctx context.Context) bool {
	asking, cancel := context.WithTimeout(ctx, aliveTimeout)
	defer cancel()
	err := c.client.Alive(asking)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return true
	case err != nil && c.outage == nil:
		c.Log.Warn("The data is stale", "error", err)
	case err == nil && c.outage != nil:
		c.Log.Info("The API server answers again")
	}
	c.outage = err
	return err == nil
}

// Absent implements Feed.
func (c *Cluster) Absent(ref object.Ref) object.Lookup {
	if ref.GroupKind() == object.Secret && !c.ReadSecrets {
		return object.Lookup{Why: "the service reads no Secrets without --read-secrets"}
	}
	scope := c.scopeOf(ref)
	c.mu.Lock()
	defer c.mu.Unlock()
	w, watched := c.watches[scope]
	if !watched {
		if c.start == nil || c.onDemand >= onDemandLimit*max(1, len(c.Namespaces)) {
			return object.Lookup{Why: "the service watches too many kinds already"}
		}
		w = &watch{scope: scope}
		c.onDemand++
		c.add(w)
	}
	return w.absent
}

// scopeOf is the least that must be watched to know of an object, without a watch for each of many.
func (c *Cluster) scopeOf(ref object.Ref) object.Ref {
	switch {
	case ref.GroupKind() == object.Lease, ref.GroupKind() == object.APIService:
		return ref
	case len(c.Namespaces) == 0, ref.Namespace == "":
		return object.NewRef(ref.GroupKind(), "", "")
	case slices.Contains(c.Namespaces, ref.Namespace):
		return object.NewRef(ref.GroupKind(), ref.Namespace, "")
	default:
		return ref // one of the few objects in KEDA's own namespace
	}
}

// Now implements Feed. The clock stands still while the data is stale, or every Lease would seem to run out.
func (c *Cluster) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current
}

// Source implements Feed.
func (c *Cluster) Source() store.Source {
	c.mu.Lock()
	defer c.mu.Unlock()
	source := summarize(c.watches)
	switch {
	case errors.Is(c.outage, cluster.ErrCredentials):
		source.StaleReason = "the API server rejects the service's credentials"
	case c.outage != nil:
		source.StaleReason = "the API server cannot be reached"
	case !source.Stale():
		c.current = time.Now()
	}
	return source
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
