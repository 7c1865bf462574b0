// Package store keeps the latest judgement of each object, when its state began, a short history and the
// recently deleted objects, and tells subscribers what changes.
package store

import (
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/google/btree"
)

// Deleted objects are remembered up to a number and an age.
const (
	deletedLimit     = 1000
	deletedRetention = 24 * time.Hour
)

// Store is safe for concurrent use.
type Store struct {
	mu          sync.RWMutex
	live        *btree.BTreeG[*Record]
	deleted     []*Record // oldest first
	source      Source
	subscribers map[*Subscription]struct{}
}

// New returns a store that is empty, and stale until SetSource says otherwise.
func New(origin Origin) *Store {
	const degree = 32
	return &Store{
		live:        btree.NewG(degree, func(a, b *Record) bool { return a.Key().Compare(b.Key()) < 0 }),
		source:      Source{Origin: origin, StaleReason: StillLoading, StaleSince: now()},
		subscribers: map[*Subscription]struct{}{},
	}
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

func pivot(key Key) *Record {
	r := &Record{}
	r.Namespace, r.Kind, r.Name = key.Namespace, key.Kind, key.Name
	return r
}

// Put records an observation. One under a new UID also records that the previous object is gone.
func (s *Store) Put(seen Observation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before, _ := s.live.Get(pivot(seen.Key()))
	if before != nil && before.equal(&seen) {
		return
	}
	if before != nil && before.UID != seen.UID {
		s.bury(before)
		before = nil
	}
	previous := before
	if previous == nil {
		previous = s.exhume(seen.Key())
	}
	after := succeed(previous, seen, now())
	s.live.ReplaceOrInsert(after)
	s.publish(Change{before, after})
}

// Delete records that an object is gone.
func (s *Store) Delete(key Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if before, ok := s.live.Delete(pivot(key)); ok {
		s.bury(before)
	}
}

// Forget drops an object that still exists, but is no longer one of those served.
func (s *Store) Forget(key Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if before, ok := s.live.Delete(pivot(key)); ok {
		s.publish(Change{Before: before})
	}
}

func (s *Store) bury(before *Record) {
	gone := before.deletedAt(now())
	if len(s.deleted) == deletedLimit {
		s.deleted = slices.Delete(s.deleted, 0, 1)
	}
	s.deleted = append(s.deleted, gone)
	s.publish(Change{before, gone})
}

// exhume takes a name off the deleted list, and returns its record if that is recent.
func (s *Store) exhume(key Key) *Record {
	i := slices.IndexFunc(s.deleted, func(r *Record) bool { return r.Key() == key })
	if i < 0 {
		return nil
	}
	gone := s.deleted[i]
	s.deleted = slices.Delete(s.deleted, i, i+1)
	if expired(gone) {
		return nil
	}
	return gone
}

func expired(r *Record) bool { return time.Since(r.Deleted) > deletedRetention }

// SetSource records how far the records can be trusted. The origin stays as it is.
func (s *Store) SetSource(source Source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	source.Origin, source.StaleSince = s.source.Origin, time.Time{}
	switch {
	case source.Stale() && s.source.Stale():
		source.StaleSince = s.source.StaleSince
	case source.Stale():
		source.StaleSince = now()
	}
	if reflect.DeepEqual(source, s.source) {
		return
	}
	s.source = source
	for subscription := range s.subscribers {
		subscription.wake()
	}
}

// Source says how far the records can be trusted.
func (s *Store) Source() Source {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.source
}

// Snapshot is a selection of the store at one moment. Its slices belong to the caller.
type Snapshot struct {
	Source Source
	// Live is in key order, and Deleted oldest first.
	Live, Deleted []*Record
}

// Select returns what a filter selects.
func (s *Store) Select(filter Filter) Snapshot {
	s.mu.RLock()
	snapshot := s.candidates(filter)
	s.mu.RUnlock()
	return snapshot.narrow(filter)
}

// candidates only copies pointers, so that no selector runs under the lock.
func (s *Store) candidates(filter Filter) Snapshot {
	snapshot := Snapshot{Source: s.source, Deleted: slices.Clone(s.deleted)}
	collect := func(r *Record) bool {
		snapshot.Live = append(snapshot.Live, r)
		return true
	}
	if len(filter.Namespaces) != 1 {
		snapshot.Live = make([]*Record, 0, s.live.Len())
		s.live.Ascend(collect)
		return snapshot
	}
	namespace := filter.Namespaces[0]
	from, to := Key{Namespace: namespace}, Key{Namespace: namespace + "\x00"}
	if filter.Name != "" && len(filter.Kinds) == 1 {
		from, to = Key{namespace, filter.Kinds[0], filter.Name}, Key{namespace, filter.Kinds[0], filter.Name + "\x00"}
	}
	s.live.AscendRange(pivot(from), pivot(to), collect)
	return snapshot
}

func (s Snapshot) narrow(filter Filter) Snapshot {
	if !reflect.ValueOf(filter).IsZero() {
		s.Live = slices.DeleteFunc(s.Live, func(r *Record) bool { return !filter.Matches(r) })
	}
	s.Deleted = slices.DeleteFunc(s.Deleted, func(r *Record) bool { return expired(r) || !filter.Matches(r) })
	return s
}
