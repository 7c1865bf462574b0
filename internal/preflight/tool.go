package preflight

import (
	"cmp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Tool is what deploys the manifests.
type Tool string

// The tools whose order of work is modelled. Helm stands for Flux's HelmRelease too.
const (
	Flux   Tool = "flux"
	ArgoCD Tool = "argocd"
	Helm   Tool = "helm"
)

// Tools lists the tools.
func Tools() []Tool { return []Tool{Flux, ArgoCD, Helm} }

const (
	fluxPrefix  = "kustomize.toolkit.fluxcd.io/"
	syncOptions = "argocd.argoproj.io/sync-options"
	syncWave    = "argocd.argoproj.io/sync-wave"
	argoHook    = "argocd.argoproj.io/hook"
	helmHook    = "helm.sh/hook"
)

// fluxSays reads a setting that Flux takes from a label or an annotation, in any case.
func fluxSays(obj *unstructured.Unstructured, name, value string) bool {
	return strings.EqualFold(annotation(obj, fluxPrefix+name), value) || strings.EqualFold(label(obj, fluxPrefix+name), value)
}

// keeps reports whether the tool leaves an object in the cluster after its manifest is gone.
func (t Tool) keeps(obj *unstructured.Unstructured) bool {
	switch t {
	case ArgoCD:
		return lists(annotation(obj, syncOptions), "Prune=false")
	case Helm:
		return annotation(obj, "helm.sh/resource-policy") == "keep" || annotation(obj, helmHook) != ""
	default:
		return fluxSays(obj, "prune", "disabled") || t.skips(obj, nil)
	}
}

// skips reports whether the tool does not apply a manifest. existing is its live object, or nil.
func (t Tool) skips(obj, existing *unstructured.Unstructured) bool {
	if t != Flux {
		_, applied := t.phaseOf(obj)
		return !applied
	}
	return fluxSays(obj, "reconcile", "disabled") || fluxSays(obj, "ssa", "Ignore") ||
		existing != nil && (fluxSays(obj, "ssa", "IfNotPresent") || t.skips(existing, nil))
}

// deployOf returns the mark by which the tool knows a live object as part of one deploy, or "".
func (t Tool) deployOf(obj *unstructured.Unstructured) string {
	switch t {
	case ArgoCD:
		application, _, _ := strings.Cut(annotation(obj, "argocd.argoproj.io/tracking-id"), ":")
		return cmp.Or(application, label(obj, "argocd.argoproj.io/instance"), label(obj, "app.kubernetes.io/instance"))
	case Helm:
		return annotation(obj, "meta.helm.sh/release-name")
	default:
		return strings.Trim(label(obj, fluxPrefix+"namespace")+"/"+label(obj, fluxPrefix+"name"), "/")
	}
}

// The phases of a deploy.
const (
	preHooks = iota - 1
	mainPhase
	postHooks
)

// slot is a turn in a deploy by Argo CD or Helm.
type slot struct{ phase, wave int }

func (s slot) compare(other slot) int {
	return cmp.Or(cmp.Compare(s.phase, other.phase), cmp.Compare(s.wave, other.wave))
}

func (s slot) String() string {
	return map[int]string{preHooks: "PreSync ", postHooks: "PostSync "}[s.phase] + "wave " + strconv.Itoa(s.wave)
}

// phaseOf reports false for a hook that a successful deploy does not run.
func (t Tool) phaseOf(obj *unstructured.Unstructured) (phase int, applied bool) {
	hooks := annotation(obj, helmHook)
	if t == ArgoCD {
		hooks = cmp.Or(annotation(obj, argoHook), hooks)
	}
	switch {
	case lists(hooks, "PreSync"), lists(hooks, "pre-install"), lists(hooks, "pre-upgrade"):
		return preHooks, true
	case hooks == "", lists(hooks, "Sync"):
		return mainPhase, true
	case lists(hooks, "PostSync"), lists(hooks, "post-install"), lists(hooks, "post-upgrade"):
		return postHooks, true
	}
	return mainPhase, false
}

func (t Tool) slotOf(obj *unstructured.Unstructured) slot {
	phase, _ := t.phaseOf(obj)
	wave, err := strconv.Atoi(annotation(obj, syncWave))
	if err != nil || t != ArgoCD {
		wave, _ = strconv.Atoi(annotation(obj, "helm.sh/hook-weight")) // both tools read anything else as 0
	}
	if t == Helm && phase == mainPhase {
		wave = 0
	}
	return slot{phase, wave}
}
