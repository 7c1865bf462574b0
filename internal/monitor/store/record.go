package store

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kedahealth/kedahealth/health"
	"github.com/kedahealth/kedahealth/internal/report"
)

// historyLimit is how many entries an object's history keeps.
const historyLimit = 20

// Scope is the unit of access: one kind in one namespace. The namespace is empty for a cluster-scoped kind.
type Scope struct{ Namespace, Kind string }

// Key names an object. It outlives a UID, which is how a recreation is noticed.
type Key struct{ Namespace, Kind, Name string }

// Compare orders keys by namespace, kind and name.
func (k Key) Compare(other Key) int {
	if k.Namespace != other.Namespace {
		return cmp.Compare(k.Namespace, other.Namespace)
	}
	if k.Kind != other.Kind {
		return cmp.Compare(k.Kind, other.Kind)
	}
	return cmp.Compare(k.Name, other.Name)
}

// Observation is one judgement of an object.
type Observation struct {
	report.Item
	UID     string
	Labels  labels.Set
	Created time.Time
}

// Key names the observed object.
func (o *Observation) Key() Key { return Key{o.Namespace, o.Kind, o.Name} }

// Scope is what a caller must be allowed to list to see the object.
func (o *Observation) Scope() Scope { return Scope{o.Namespace, o.Kind} }

func (o *Observation) equal(other *Observation) bool {
	return o.UID == other.UID && maps.Equal(o.Labels, other.Labels) && reflect.DeepEqual(&o.Item, &other.Item)
}

// Record is an object's latest observation and its past. It never changes once stored, so readers need no lock.
type Record struct {
	Observation
	// Since is when the state began, or when the service first saw the object if that was later.
	Since time.Time
	// Recreations counts how often the name came back under a new UID.
	Recreations int
	// History is oldest first, and spans recreations.
	History []Entry
	// Deleted is zero while the object exists.
	Deleted time.Time
}

// Lifetime is how long a deleted object existed.
func (r *Record) Lifetime() time.Duration { return max(0, r.Deleted.Sub(r.Created)) }

// Event says why a history entry was made.
type Event string

// The events of a history.
const (
	FirstSeen Event = "FirstSeen"
	Changed   Event = "Changed"
	Deleted   Event = "Deleted"
	Recreated Event = "Recreated"
)

// Entry is one step in an object's history.
type Entry struct {
	Time     time.Time    `json:"time"`
	Event    Event        `json:"event"`
	State    health.State `json:"state"`
	Reason   string       `json:"reason"`
	Message  string       `json:"message,omitempty"`
	Findings []string     `json:"findings,omitempty"`
}

// succeed makes the record that follows previous, which is nil for a name not seen before.
func succeed(previous *Record, seen Observation, now time.Time) *Record {
	next := &Record{Observation: seen, Since: now}
	if seen.Created.IsZero() {
		next.Created = now
	}
	if previous == nil {
		next.log(FirstSeen, now)
		return next
	}
	next.History, next.Recreations = previous.History, previous.Recreations
	if !previous.Deleted.IsZero() {
		next.Recreations++
		next.log(Recreated, now)
		return next
	}
	next.Created = previous.Created
	if seen.State == previous.State {
		next.Since = previous.Since
	}
	// A message alone can change with every poll, and would push the real steps out.
	if seen.State != previous.State || seen.Reason != previous.Reason || !slices.Equal(next.findingIDs(), previous.findingIDs()) {
		next.log(Changed, now)
	}
	return next
}

func (r *Record) deletedAt(now time.Time) *Record {
	gone := *r
	gone.Deleted = now
	gone.log(Deleted, now)
	return &gone
}

// log copies the history, because earlier records share it.
func (r *Record) log(event Event, now time.Time) {
	kept := r.History[max(0, len(r.History)-historyLimit+1):]
	r.History = slices.Concat(kept, []Entry{{now, event, r.State, r.Reason, r.Message, r.findingIDs()}})
}

func (r *Record) findingIDs() []string {
	var ids []string
	for _, finding := range r.Findings {
		if !slices.Contains(ids, finding.ID) {
			ids = append(ids, finding.ID)
		}
	}
	return ids
}
