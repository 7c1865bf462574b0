package judge

import (
	"context"
	"time"

	"github.com/kedahealth/kedahealth/internal/findings"
	"github.com/kedahealth/kedahealth/internal/monitor/store"
)

const (
	// tick is how often the clock and KEDA itself are looked at.
	tick = time.Second
	// batch is how many objects are judged between two looks at the feed.
	batch = 500
)

// Run works off the agenda and reports on the source, until the context ends.
func (j *Judge) Run(ctx context.Context) {
	ticks := time.Tick(tick)
	for looked := (time.Time{}); ctx.Err() == nil; {
		// A busy cluster wakes the judge all the time, so the timed work keeps its own pace.
		if (!j.loaded || time.Since(looked) >= tick/2) && j.lookAround() {
			looked = time.Now()
		}
		for judged := 0; judged < batch && j.judgeNext(); judged++ {
			continue
		}
		if j.publish() {
			continue
		}
		select {
		case <-ctx.Done():
		case <-j.wake:
		case <-ticks:
		}
	}
}

// lookAround schedules what the clock or the state of KEDA has changed. It reports false while the feed is loading.
func (j *Judge) lookAround() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.judging = j.judging || j.world.feed.Source().Loaded; !j.judging {
		return false
	}
	j.survey()
	j.pending.addDue(j.world.Now())
	return true
}

// judgeNext takes the lock for one object only, so that a change from the feed never waits for long.
func (j *Judge) judgeNext() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.judging {
		return false
	}
	ref, ok := j.pending.next()
	if ok {
		j.judge(ref)
	}
	return ok
}

// publish tells the store about the source, and reports whether there is more to judge.
func (j *Judge) publish() (busy bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	source := j.world.feed.Source()
	busy = j.judging && !j.pending.empty()
	j.loaded = j.loaded || (j.judging && source.Loaded && !busy)
	source.Loaded, source.Findings = j.loaded, j.aboutKEDA
	switch {
	case source.Stale():
	case !j.loaded:
		source.StaleReason = store.StillLoading
	case busy:
		// After an outage the records are current only once the judge has caught up too.
		source.StaleReason = j.store.Source().StaleReason
	}
	j.store.SetSource(source)
	return busy
}

// survey looks at KEDA itself. It runs by the clock rather than on changes: the operator renews its Lease
// every few seconds, and the fault to catch is that it stops.
func (j *Judge) survey() {
	asTold := j.world
	asTold.installation = j.world.feed.KEDA()
	installation, faults := findings.Survey(&asTold)
	j.aboutKEDA = nil
	for _, fault := range faults {
		j.aboutKEDA = append(j.aboutKEDA, fault.Item(j.Policy).Findings...)
	}
	if installation != j.world.installation {
		j.world.installation = installation
		j.pending.addNamespace("")
	}
}
