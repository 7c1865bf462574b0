package preflight

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/health"
	"github.com/kedahealth/kedahealth/internal/findings"
	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/report"
)

// checkTraps warns of what deploys today and goes wrong later.
func (p *pass) checkTraps() {
	var last *declaration
	for _, m := range p.manifests {
		if p.Tool == ArgoCD && !ArgoCD.skips(m.Object, nil) && (last == nil || ArgoCD.slotOf(m.Object).compare(ArgoCD.slotOf(last.Object)) > 0) {
			last = m
		}
	}
	for _, m := range p.manifests {
		if m.is(keda.ScaledObject) || m.is(keda.HTTPScaledObject) {
			if target := p.byRef[object.TargetOf(m.Object)]; target != nil {
				p.checkReplicas(m, target)
				p.checkWaveOrder(m, target)
			}
		}
		if m.ofKEDA && last != nil {
			p.checkPause(m, last)
		}
	}
	p.checkKustomizations()
}

func (p *pass) checkReplicas(m, target *declaration) {
	replicas, _, _ := unstructured.NestedFieldNoCopy(target.Object.Object, "spec", "replicas")
	if replicas == nil || p.Tool.skips(target.Object, target.Object) {
		return
	}
	when := map[Tool]string{Flux: "at every reconcile", ArgoCD: "at every sync", Helm: "at every upgrade"}[p.Tool]
	f := finding(findings.ReplicasConflict, report.Warning, []string{"spec", "replicas"},
		fmt.Sprintf("%s sets spec.replicas, so %s undoes the scaling %s", target.ref, p.Tool.title(), when),
		"Remove spec.replicas from the workload's manifest.")
	f.Object = target.ref
	p.report(m, f)
}

func (p *pass) checkWaveOrder(m, target *declaration) {
	own, targets := ArgoCD.slotOf(m.Object), ArgoCD.slotOf(target.Object)
	if p.Tool != ArgoCD || m.deadlocked || own.compare(targets) >= 0 {
		return
	}
	p.report(m, finding(findings.WaveBeforeTarget, report.Warning, []string{"metadata", "annotations", syncWave},
		fmt.Sprintf("it is in %s and %s is in %s; on a first sync it cannot become healthy, so the target's wave never starts", own, target.ref, targets),
		"Give it the wave of its target, or a later one."))
}

func (p *pass) checkPause(m, last *declaration) {
	own, latest := ArgoCD.slotOf(m.Object), ArgoCD.slotOf(last.Object)
	if own.compare(latest) >= 0 {
		return
	}
	name, paused := p.pauseOf(m)
	if !paused || annotation(m.Object, health.PausedAnnotation) == string(health.PausedPass) {
		return
	}
	p.report(m, finding(findings.PauseBlocksWave, report.Warning, []string{"metadata", "annotations", name},
		fmt.Sprintf("it is paused in %s, and Argo CD waits without end for a Suspended object, so %s in %s is never synced", own, last.ref, latest),
		fmt.Sprintf("Annotate it with %s: pass, or move it to the last wave.", health.PausedAnnotation)))
}

// pauseOf returns the annotation that stops an object fully.
func (p *pass) pauseOf(m *declaration) (name string, paused bool) {
	annotations := m.Object.GetAnnotations()
	if _, set := annotations[keda.PausedReplicasAnnotation]; set && m.is(keda.ScaledObject) {
		return keda.PausedReplicasAnnotation, true
	}
	value, set := annotations[keda.PausedAnnotation]
	on := set && (keda.SwitchedOn(value) || !p.Release.AtLeast(13, 0))
	return keda.PausedAnnotation, on && (m.is(keda.ScaledObject) || m.is(keda.ScaledJob))
}
