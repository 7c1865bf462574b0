package metrics

import (
	"slices"
	"sort"

	"github.com/kedahealth/kedahealth/health"
	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/monitor"
	"github.com/kedahealth/kedahealth/internal/report"
)

const (
	stateFamily       = "kedahealth_object_state"
	sinceFamily       = "kedahealth_object_state_start_time_seconds"
	findingFamily     = "kedahealth_object_finding"
	recreationsFamily = "kedahealth_object_recreations_total"
	totalsFamily      = "kedahealth_objects"
)

// block is the series of one scope's objects. Records never change, so while the scope holds the
// same ones, a scrape only copies the block's text.
type block struct {
	records                              []*monitor.Record
	states, since, findings, recreations text
	totals                               map[health.State]int64
}

// newBlock puts only names and fixed words in labels: a reason names a rule, and an id a check.
func newBlock(records []*monitor.Record) *block {
	const usualLine = 128
	b := &block{
		records: slices.Clone(records), totals: map[health.State]int64{},
		states: make(text, 0, usualLine*len(records)), since: make(text, 0, usualLine*len(records)),
	}
	for _, r := range records {
		b.totals[r.State]++
		b.states.sample(stateFamily, 1, "kind", r.Kind, "namespace", r.Namespace, "name", r.Name, "state", string(r.State), "reason", r.Reason)
		b.since.sample(sinceFamily, r.Since.Unix(), "kind", r.Kind, "namespace", r.Namespace, "name", r.Name)
		b.recreations.recreationsOf(r)
		for i, f := range r.Findings {
			repeated := slices.ContainsFunc(r.Findings[:i], func(earlier report.Finding) bool { return earlier.ID == f.ID && earlier.Severity == f.Severity })
			if !repeated {
				b.findings.sample(findingFamily, 1, "kind", r.Kind, "namespace", r.Namespace, "name", r.Name, "id", f.ID, "severity", string(f.Severity))
			}
		}
	}
	return b
}

func (t *text) recreationsOf(r *monitor.Record) {
	if r.Recreations > 0 {
		t.sample(recreationsFamily, int64(r.Recreations), "kind", r.Kind, "namespace", r.Namespace, "name", r.Name)
	}
}

// blocksOf reuses what it can of the previous scrape. The records must be in key order.
func (m *Metrics) blocksOf(records []*monitor.Record) []*block {
	m.mu.Lock()
	defer m.mu.Unlock()
	var blocks []*block
	byScope := make(map[monitor.Scope]*block, len(m.previous))
	for len(records) > 0 {
		scope := records[0].Scope()
		size := sort.Search(len(records), func(i int) bool { return records[i].Scope() != scope })
		b := m.previous[scope]
		if b == nil || !slices.Equal(b.records, records[:size]) {
			b = newBlock(records[:size])
		}
		blocks, byScope[scope], records = append(blocks, b), b, records[size:]
	}
	m.previous = byScope
	return blocks
}

// objectSeries returns the pieces of the families about objects, in order.
func (m *Metrics) objectSeries(snapshot monitor.Snapshot) []text {
	blocks := m.blocksOf(snapshot.Live)
	var pieces []text
	family := func(name, kind, help string, part func(*block) text) {
		var header text
		header.family(name, kind, help)
		pieces = append(pieces, header)
		for _, b := range blocks {
			pieces = append(pieces, part(b))
		}
	}
	family(stateFamily, "gauge", "The state of a KEDA object, and the rule that decided it; always 1.", func(b *block) text { return b.states })
	family(sinceFamily, "gauge", "Unix time at which the object entered its state, or was first seen if that was later.", func(b *block) text { return b.since })
	family(findingFamily, "gauge", "A finding about a KEDA object; always 1.", func(b *block) text { return b.findings })
	family(recreationsFamily, "counter", "How often a name came back under a new UID; absent until it does.", func(b *block) text { return b.recreations })

	var rest text
	for _, r := range snapshot.Deleted {
		rest.recreationsOf(r)
	}
	rest.family(totalsFamily, "gauge", "KEDA objects by kind and state.")
	for _, kind := range keda.Kinds() {
		for _, state := range health.States() {
			var total int64
			for _, b := range blocks {
				if b.records[0].Kind == kind.Kind {
					total += b.totals[state]
				}
			}
			rest.sample(totalsFamily, total, "kind", kind.Kind, "state", string(state))
		}
	}
	return append(pieces, rest)
}
