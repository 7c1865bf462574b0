package judge

import (
	"hash/maphash"
	"slices"
	"time"

	"github.com/kedahealth/kedahealth/internal/object"
)

// agenda knows which KEDA objects need judging, and what would make each need it again.
type agenda struct {
	dockets map[object.Ref]*docket
	queue   []*docket
	// readers is keyed by the hash of a Ref, an eighth of its size. A collision only costs a needless judging.
	readers map[uint64][]*docket
	seed    maphash.Seed
	due     map[*docket]time.Time
}

// docket is the agenda's entry for one KEDA object.
type docket struct {
	ref    object.Ref
	reads  []uint64
	queued bool
}

func newAgenda() *agenda {
	return &agenda{dockets: map[object.Ref]*docket{}, readers: map[uint64][]*docket{}, seed: maphash.MakeSeed(), due: map[*docket]time.Time{}}
}

func (a *agenda) docketOf(ref object.Ref) *docket {
	d := a.dockets[ref]
	if d == nil {
		d = &docket{ref: ref}
		a.dockets[ref] = d
	}
	return d
}

func (a *agenda) enqueue(d *docket) {
	if !d.queued {
		d.queued = true
		a.queue = append(a.queue, d)
	}
}

func (a *agenda) add(ref object.Ref) { a.enqueue(a.docketOf(ref)) }

func (a *agenda) addReadersOf(ref object.Ref) {
	for _, d := range a.readers[maphash.Comparable(a.seed, ref)] {
		a.enqueue(d)
	}
}

// addNamespace takes an empty name for every namespace.
func (a *agenda) addNamespace(namespace string) {
	for ref, d := range a.dockets {
		if namespace == "" || ref.Namespace == namespace {
			a.enqueue(d)
		}
	}
}

func (a *agenda) addDue(now time.Time) {
	for d, due := range a.due {
		if !now.Before(due) {
			a.enqueue(d)
		}
	}
}

// empty may report false when all that is queued has been judged out of turn.
func (a *agenda) empty() bool { return len(a.queue) == 0 }

func (a *agenda) next() (object.Ref, bool) {
	for len(a.queue) > 0 {
		d := a.queue[0]
		a.queue = a.queue[1:]
		if d.queued {
			return d.ref, true
		}
	}
	a.queue = nil
	return object.Ref{}, false
}

// done records what a judgement read, and when time alone would change it.
func (a *agenda) done(ref object.Ref, reads []object.Ref, recheck time.Time) {
	d := a.docketOf(ref)
	d.queued = false
	if delete(a.due, d); !recheck.IsZero() {
		a.due[d] = recheck
	}

	hashes := make([]uint64, len(reads))
	for i, read := range reads {
		hashes[i] = maphash.Comparable(a.seed, read)
	}
	slices.Sort(hashes)
	hashes = slices.Compact(hashes)
	for _, hash := range d.reads {
		if _, kept := slices.BinarySearch(hashes, hash); kept {
			continue
		}
		if a.readers[hash] = slices.DeleteFunc(a.readers[hash], func(other *docket) bool { return other == d }); len(a.readers[hash]) == 0 {
			delete(a.readers, hash)
		}
	}
	for _, hash := range hashes {
		if _, known := slices.BinarySearch(d.reads, hash); !known {
			a.readers[hash] = append(a.readers[hash], d)
		}
	}
	d.reads = hashes
}

func (a *agenda) drop(ref object.Ref) {
	a.done(ref, nil, time.Time{})
	delete(a.dockets, ref)
}
