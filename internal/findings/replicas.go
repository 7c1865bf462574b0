package findings

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kedahealth/kedahealth/internal/report"
	"github.com/kedahealth/kedahealth/internal/tree"
)

const argoCD = "Argo CD"

// deliveryTool names the tool behind a field manager, or is empty.
func deliveryTool(manager string) string {
	switch {
	case manager == "kustomize-controller", manager == "helm-controller", manager == "flux-operator":
		return "Flux"
	case strings.HasPrefix(manager, "argocd"):
		return argoCD
	case manager == "helm":
		return "Helm"
	}
	return ""
}

var replicasInGit = Check{
	Doc: Doc{
		ID:      ReplicasConflict,
		Summary: "A delivery tool sets spec.replicas on the scaled workload",
		Cause: "Each sync puts the count back to the one in Git, and the HPA then changes it again. The sign is in the workload's " +
			"`managedFields` (save them with `kubectl get --show-managed-fields`), or in what Argo CD last applied. " +
			"The HPA takes the field over each time that it scales, so another sign is an HPA that sets the same count again and again.",
		Fix: "Remove `spec.replicas` from the manifest or chart. Under Argo CD, `ignoreDifferences` on `/spec/replicas` together with " +
			"the sync option `RespectIgnoreDifferences=true` also works, though the warning may remain.",
	},
	Run: func(a *Analysis) {
		if !a.target.found() || a.terminating() {
			return
		}
		var tool string
		var evidence []string
		for _, entry := range replicaManagers(a.target.value()) {
			manager := entry.At("manager").Text()
			// With client-side writes, a manager also owns the defaults that the server filled in.
			count, _ := a.replicaCount()
			if name := deliveryTool(manager); name != "" && (entry.At("operation").Text() == "Apply" || count != 1) {
				tool, evidence = name, append(evidence, fmt.Sprintf("managedFields: %s owns spec.replicas", manager))
			}
		}
		if count, applied := appliedReplicas(a.target.value()); applied {
			tool, evidence = argoCD, append(evidence, fmt.Sprintf("the last applied configuration has replicas: %d", count))
		}
		n := note{
			message: fmt.Sprintf("%s sets spec.replicas on %s, so each sync undoes the autoscaler's work", tool, a.target.to),
			fix:     "Remove spec.replicas from the workload's manifest or chart.",
			ref:     a.target,
		}
		if tool == "" {
			n.message = fmt.Sprintf("the HPA keeps scaling %s to the same count, so something else keeps resetting it", a.target.to)
		}
		if rescale := a.repeatedRescale(); rescale.exists() {
			evidence = append(evidence, rescale.String())
		}
		if n.evidence = evidence; len(evidence) > 0 {
			a.report(report.Warning, n)
		}
	},
}

// repeatedRescale returns the Event of an HPA that has set one count several times,
// with no other change by itself or by KEDA in between.
func (a *Analysis) repeatedRescale() event {
	const often = 3
	if !a.hpa.found() {
		return event{}
	}
	history := a.historyOf(a.hpa.to, string(a.hpa.Object.GetUID()))
	last := history.newest("SuccessfulRescale")
	if last.count < often {
		return event{}
	}
	size, _, _ := strings.Cut(last.message, ";")
	otherSize := func(e event) bool {
		return e.reason == last.reason && !strings.HasPrefix(e.message, size+";") && !e.last.Before(last.first)
	}
	byKEDA := a.events.newest("KEDAScaleTargetActivated", "KEDAScaleTargetDeactivated").last.After(last.first)
	// Before 2.17 KEDA's loop also sets the fallback count on every failed poll, and records no Event of that.
	byKEDA = byKEDA || a.obj.At("spec", "fallback").Exists() && (a.failure.certain() || a.lastScalerError().last.After(last.first))
	if byKEDA || slices.ContainsFunc(history.own, otherSize) || !a.within(time.Hour, last.last) {
		return event{}
	}
	return last
}

const argoTracking = "argocd.argoproj.io/tracking-id"

// replicaManagers returns the managedFields entries that own spec.replicas on the object itself.
func replicaManagers(workload tree.Value) []tree.Value {
	var entries []tree.Value
	for _, entry := range workload.At("metadata", "managedFields").List() {
		if entry.At("fieldsV1", "f:spec", "f:replicas").Exists() && entry.At("subresource").Text() == "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

// appliedReplicas returns the spec.replicas that Argo CD last applied on the client side.
// That record outlives the HPA's taking the field over.
func appliedReplicas(workload tree.Value) (int64, bool) {
	metadata := workload.At("metadata")
	text := metadata.At("annotations", lastApplied).Text()
	byArgo := metadata.At("annotations", argoTracking).Exists()
	for _, entry := range metadata.At("managedFields").List() {
		byArgo = byArgo || deliveryTool(entry.At("manager").Text()) == argoCD
	}
	var applied struct{ Spec struct{ Replicas *int64 } }
	if !byArgo || json.Unmarshal([]byte(text), &applied) != nil || applied.Spec.Replicas == nil {
		return 0, false
	}
	return *applied.Spec.Replicas, true
}
