package preflight

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kedahealth/kedahealth/internal/findings"
	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/keda/webhook"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/report"
)

// checkTransition plays the tool's plan against the webhook. After a deadlock it goes on
// as if that had been resolved, so that one run shows them all.
func (p *pass) checkTransition() {
	if p.Before == nil {
		return
	}
	cluster := p.start()
	for _, b := range p.plan() {
		for _, m := range b.dryRun {
			p.checkStep(m, cluster, true)
		}
		for _, ref := range b.prune {
			p.remove(cluster, ref)
		}
		pending := b.write
		for progress := b.retried; progress; {
			count := len(pending)
			pending = slices.DeleteFunc(pending, func(m *declaration) bool {
				_, blocked := p.obstacle(m, cluster, false)
				if !blocked {
					p.write(cluster, m.Object)
				}
				return !blocked
			})
			progress = len(pending) < count
		}
		for _, m := range pending {
			p.checkStep(m, cluster, false)
			if !m.denied {
				p.write(cluster, m.Object)
			}
		}
	}
}

// obstacle returns what denies an object on the way, although the end state admits it.
func (p *pass) obstacle(m *declaration, cluster *webhook.Cluster, dryRun bool) (webhook.Denial, bool) {
	if m.denied || m.deadlocked || !m.is(keda.ScaledObject) {
		return webhook.Denial{}, false
	}
	for _, d := range p.reviewer.ReviewSurroundings(m.Object, cluster) {
		other := p.declarer(d.Against)
		switch {
		case dryRun && d.SkippedOnDryRun:
		case d.Cause == webhook.NoWorkload && (other == nil || p.Tool.skips(other.Object, nil)): // something else may have made it
		case d.Cause == webhook.Conflict && other != nil && other.denied: // told of the rival
		case d.Bystander && d.Against.GroupKind() != object.HPA && !p.live(): // which was never admitted
		default:
			return d, true
		}
	}
	return webhook.Denial{}, false
}

func (p *pass) checkStep(m *declaration, cluster *webhook.Cluster, dryRun bool) {
	d, blocked := p.obstacle(m, cluster, dryRun)
	if !blocked {
		return
	}
	m.deadlocked = true
	message := fmt.Sprintf("the change is valid once applied, but %s, and KEDA %s denies it: %s", p.sequence(d, dryRun), p.Release, d.Message)
	f := finding(findings.ApplyDeadlock, report.Error, d.Path, message, p.wayOut(m, d, dryRun))
	if dryRun {
		f.Evidence = []string{"nothing is written or pruned after a failed dry-run, so every retry meets the same state"}
	}
	p.report(m, f)
}

func (t Tool) title() string {
	return map[Tool]string{Flux: "Flux", ArgoCD: "Argo CD", Helm: "Helm"}[t]
}

// sequence says what the tool does in the wrong order.
func (p *pass) sequence(d webhook.Denial, dryRun bool) string {
	step := p.Tool.title() + " writes this object"
	if dryRun {
		step = p.Tool.title() + " dry-runs this object"
	}
	old := p.leaving[p.holder(d.Against)]
	switch {
	case old != nil && !p.pruned(old):
		return fmt.Sprintf("%s and never prunes %s", step, object.RefOf(old))
	case old != nil:
		return fmt.Sprintf("%s before it prunes %s", step, object.RefOf(old))
	case p.existing[d.Against] == nil:
		return fmt.Sprintf("%s before it creates %s", step, d.Against)
	case d.Cause == webhook.Requests && p.unsettled(d.Against):
		return step + " before it applies the resource defaults"
	}
	return fmt.Sprintf("%s before it updates %s", step, d.Against)
}

// unsettled reports whether a workload gets its requests from a LimitRange and not from a change of its own.
func (p *pass) unsettled(workload object.Ref) bool {
	m := p.byRef[workload]
	return m == nil || equality.Semantic.DeepEqual(m.Object.Object["spec"], p.existing[workload].Object["spec"])
}

// holder is the object to remove in order to be rid of a rival: the add-on would make its ScaledObject again.
func (p *pass) holder(rival object.Ref) object.Ref {
	if parent := object.NewRef(keda.HTTPScaledObject.GroupKind(), rival.Namespace, rival.Name); p.existing[rival] == nil && p.existing[parent] != nil {
		return parent
	}
	return rival
}

// wayOut gives the steps that work with the tool, the plainest first.
func (p *pass) wayOut(m *declaration, d webhook.Denial, dryRun bool) string {
	other := p.holder(d.Against)
	old := p.leaving[other]
	name := fmt.Sprintf("the %s %q", other.Kind, other.Name)
	steps := map[Tool]string{Flux: "two commits", ArgoCD: "two commits", Helm: "two upgrades"}[p.Tool]

	var fix string
	switch {
	case d.Cause != webhook.Conflict:
		fix = fmt.Sprintf("Use %s: first %s with its requests, then the cpu or memory trigger.", steps, name)
	case old != nil && !p.pruned(old):
		fix = fmt.Sprintf("Delete %s by hand once no manifest declares it.", name)
	case old != nil:
		fix = fmt.Sprintf("Use %s: first remove %s, then add this object. The workload has no autoscaler in between.", steps, name)
	default:
		fix = fmt.Sprintf("Use %s: first change or remove %s, then this object.", steps, name)
	}
	if other.GroupKind() == object.HPA && old != nil && p.Release.AtLeast(11, 0) && keda.TargetOf(old) == keda.TargetOf(m.Object) {
		fix += " Or, with no gap, " + webhook.AdoptionSteps(other.Name)
		if p.pruned(old) {
			fix += ", and keep the HPA's manifest until it is live with " + p.Tool.keepAnnotation()
		}
		fix += "."
	}
	switch {
	case old != nil && !p.pruned(old):
	case p.Tool == Flux && p.existing[m.ref] == nil:
		fix += " Or annotate this object with " + fluxPrefix + "ssa: Ignore for one commit, so that the rest is applied and pruned."
	case p.Tool == ArgoCD && dryRun:
		fix += " Or turn ServerSideDiff off for one sync."
	case p.Tool == ArgoCD && old != nil && lists(annotation(old, syncOptions), "PruneLast=true"):
		fix += " Or first take PruneLast=true off " + name + "."
	case p.Tool == ArgoCD && (old != nil || d.Cause != webhook.Conflict):
		fix += " Or give this object a later " + syncWave + " than " + name + "."
	}
	return fix
}

func (t Tool) keepAnnotation() string {
	return map[Tool]string{Flux: fluxPrefix + "prune: disabled", ArgoCD: syncOptions + ": Prune=false", Helm: "helm.sh/resource-policy: keep"}[t]
}
