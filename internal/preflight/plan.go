package preflight

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kedahealth/kedahealth/adapters/argocd"
	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/object"
)

// batch is a part of a deploy. Its steps run in the order of its fields, and the next batch waits for all of them.
type batch struct {
	dryRun []*declaration
	prune  []object.Ref
	write  []*declaration
	// retried is set when a denied write holds up no other write of the batch, and is tried again.
	retried bool
}

// plan returns the order in which the tool works through the change.
func (p *pass) plan() []batch {
	var applied, changed []*declaration
	for _, m := range p.manifests {
		if p.Tool.skips(m.Object, p.existing[m.ref]) {
			continue
		}
		applied = append(applied, m)
		if !p.unchanged(m) {
			changed = append(changed, m)
		}
	}
	// Each tool writes the kinds that the webhook reads before any ScaledObject.
	slices.SortStableFunc(changed, func(a, b *declaration) int {
		if a.ofKEDA && b.ofKEDA && p.Tool != Helm {
			return a.ref.Compare(b.ref)
		}
		return cmp.Compare(btoi(a.ofKEDA), btoi(b.ofKEDA))
	})
	pruned := slices.DeleteFunc(slices.Collect(maps.Keys(p.leaving)), func(ref object.Ref) bool { return !p.pruned(p.leaving[ref]) })

	switch p.Tool {
	case ArgoCD:
		var diffed []*declaration
		if p.serverSideDiff() {
			diffed = slices.DeleteFunc(applied, func(m *declaration) bool { return p.existing[m.ref] == nil })
		}
		return append([]batch{{dryRun: diffed}}, p.inSlots(changed, p.pruneWaves(pruned))...)
	case Helm:
		slots := map[object.Ref]slot{}
		for _, ref := range pruned {
			slots[ref] = slot{mainPhase, 1} // after the manifests, before the post hooks
		}
		return p.inSlots(changed, slots)
	default:
		// Flux's earlier stages hold only CRDs, Namespaces and classes, which no rule reads.
		return []batch{{dryRun: applied, write: changed}, {prune: pruned}}
	}
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

// unchanged reports whether the tool has nothing to write for a ScaledObject, so that the webhook is not asked.
func (p *pass) unchanged(m *declaration) bool {
	old := p.existing[m.ref]
	return old != nil && m.is(keda.ScaledObject) && (equality.Semantic.DeepEqual(old.Object, m.Object.Object) ||
		p.live() && equality.Semantic.DeepEqual(old.Object["spec"], m.Object.Object["spec"]))
}

func (p *pass) serverSideDiff() bool {
	return p.ServerSideDiff || slices.ContainsFunc(p.manifests, func(m *declaration) bool {
		return m.ref.Group == argocd.Application.Group && m.ref.Kind == argocd.Application.Kind &&
			lists(annotation(m.Object, "argocd.argoproj.io/compare-options"), "ServerSideDiff=true")
	})
}

// pruneWaves gives each object that Argo CD prunes its turn. It takes their waves in reverse.
func (p *pass) pruneWaves(pruned []object.Ref) map[object.Ref]slot {
	var waves []int
	for _, ref := range pruned {
		waves = append(waves, ArgoCD.slotOf(p.leaving[ref]).wave)
	}
	slices.Sort(waves)
	waves = slices.Compact(waves)
	slots := map[object.Ref]slot{}
	for _, ref := range pruned {
		i, _ := slices.BinarySearch(waves, ArgoCD.slotOf(p.leaving[ref]).wave)
		slots[ref] = slot{mainPhase, waves[len(waves)-1-i]}
		if lists(annotation(p.leaving[ref], syncOptions), "PruneLast=true") {
			slots[ref] = slot{mainPhase, math.MaxInt}
		}
	}
	return slots
}

func (p *pass) inSlots(written []*declaration, pruned map[object.Ref]slot) []batch {
	bySlot := map[slot]*batch{}
	at := func(s slot) *batch {
		if bySlot[s] == nil {
			bySlot[s] = &batch{retried: p.Tool == ArgoCD}
		}
		return bySlot[s]
	}
	for _, m := range written {
		b := at(p.Tool.slotOf(m.Object))
		b.write = append(b.write, m)
	}
	for ref, s := range pruned {
		b := at(s)
		b.prune = append(b.prune, ref)
	}
	var batches []batch
	for _, s := range slices.SortedFunc(maps.Keys(bySlot), slot.compare) {
		batches = append(batches, *bySlot[s])
	}
	return batches
}
