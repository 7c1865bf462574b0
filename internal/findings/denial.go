package findings

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kedahealth/kedahealth/adapters/argocd"
	"github.com/kedahealth/kedahealth/adapters/flux"
	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/redact"
	"github.com/kedahealth/kedahealth/internal/report"
)

var (
	takenByHPA    = regexp.MustCompile(`managed by the hpa '([^']+)'|the existing hpa '([^']+)'|the hpa '([^']+)' already exists`)
	takenByRival  = regexp.MustCompile(`is already managed by the ScaledObject '([^']+)'`)
	hpaNameTaken  = regexp.MustCompile(`^the (?:HPA '[^']+' is already managed|hpa '[^']+' already exists)`)
	lacksRequest  = regexp.MustCompile(`the container (\S+) doesn't have the (\w+) request defined`)
	lacksWorkload = regexp.MustCompile(`(?i)(deployment|statefulset)s?\.apps "([^"]+)" not found`)
)

// submatch returns the first group that matched, or "".
func submatch(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return cmp.Or(match[1:]...)
	}
	return ""
}

var applyDeadlock = Check{
	Doc: Doc{
		ID:      ApplyDeadlock,
		Summary: "KEDA's webhook judges a change against the objects that it would replace",
		Cause: "Flux dry-runs a whole commit before it writes or prunes anything, and Helm creates before it deletes. The webhook " +
			"therefore sees the old cluster, and every retry meets the same denial. It happens when a ScaledObject replaces an HPA, " +
			"when one is renamed, and (up to KEDA 2.12) when a cpu or memory trigger arrives together with its requests or its workload.",
		Fix: "Make two changes: first remove the old HPA or ScaledObject, or add the requests; then add the ScaledObject. " +
			"To adopt an HPA without a gap, set the annotation `scaledobject.keda.sh/transfer-hpa-ownership: \"true\"` and " +
			"`spec.advanced.horizontalPodAutoscalerConfig.name`, and keep the tool from pruning that HPA. " +
			"Forcing the apply or a longer timeout does not help.",
	},
	Run: func(a *Analysis) {
		d := denialOf(a.subject)
		if d.reason == "" {
			return
		}
		rival, fix := a.obstacle(d)
		if fix == "" {
			return
		}
		n := note{
			message:  fmt.Sprintf("KEDA's webhook judges %s against what is live, so every retry is denied: %s", d.subject(), a.Mask(d.reason)),
			fix:      fix,
			evidence: []string{d.record},
			ref:      rival,
		}
		if rival != nil {
			a.rivals = append(a.rivals, rival)
			n.evidence = append(n.evidence, describeRival(rival))
		}
		switch awaited := lacksWorkload.MatchString(d.reason); {
		case rival.missing() && !awaited:
			n.fix = fmt.Sprintf("%s is gone by now, so the next attempt should pass.", rival.to)
		case rival.found() && awaited:
			n.fix = fmt.Sprintf("%s exists by now, so the next attempt should pass.", rival.to)
		case hpaNameTaken.MatchString(d.reason):
			n.fix = "If the two scale different workloads, set spec.advanced.horizontalPodAutoscalerConfig.name to a name that is free. " + fix
		}
		n.fix += a.tryAgain()
		a.report(report.Error, n)
	},
}

// obstacle finds the live object behind a denial, and the ways around it. There are
// none when the denial is about the manifest itself.
func (a *Analysis) obstacle(d denial) (*reference, string) {
	look := func(kind schema.GroupKind, name string) *reference {
		to := object.NewRef(kind, d.of.Namespace, name)
		if d.remote {
			return &reference{Lookup: object.Lookup{Why: "it is in another cluster"}, to: to, from: a.ref}
		}
		return a.follow(a.ref, to)
	}
	if name := submatch(takenByHPA, d.reason); name != "" {
		return withUse(look(object.HPA, name), scalesNote), fmt.Sprintf("Remove the HPA in a change of its own first, or by hand with %s; "+
			"either leaves a gap with no autoscaler. Or adopt it: give the ScaledObject the annotation "+
			`scaledobject.keda.sh/transfer-hpa-ownership: "true" and spec.advanced.horizontalPodAutoscalerConfig.name: %s, and %s.%s`,
			kubectl("delete", object.NewRef(object.HPA, d.of.Namespace, name)), name, a.keepFromPruning(), a.skipOnce())
	}
	if name := submatch(takenByRival, d.reason); name != "" {
		old := object.NewRef(keda.ScaledObject.GroupKind(), d.of.Namespace, name)
		return withUse(look(old.GroupKind(), name), scalesNote), fmt.Sprintf("If this is a rename, remove the old ScaledObject in a change of its own first, "+
			"or by hand with %s; either leaves a gap with no autoscaler. If both are meant to stay, merge their triggers into one.%s",
			kubectl("delete", old), a.skipOnce())
	}
	if !d.dryRun {
		return nil, "" // a real write comes after that of the workload
	}
	const prepare = "Deploy %s in a change of its own, and add the ScaledObject in the next. Or upgrade KEDA to 2.13 or later, which skips this rule on a dry-run.%s"
	if m := lacksWorkload.FindStringSubmatch(d.reason); m != nil {
		kind := object.Deployment
		if strings.EqualFold(m[1], "statefulset") {
			kind.Kind = "StatefulSet"
		}
		return look(kind, m[2]), fmt.Sprintf(prepare, "the workload", a.skipOnce())
	}
	m := lacksRequest.FindStringSubmatch(d.reason)
	if m == nil {
		return nil, ""
	}
	fix := fmt.Sprintf(prepare, "the workload with its "+m[2]+" request", a.skipOnce())
	// The denial names the container only. The workload is that of the live ScaledObject, or else likely a namesake.
	candidates := []object.Ref{object.NewRef(object.Deployment, "", d.of.Name), object.NewRef(object.Deployment, "", m[1])}
	if live := look(d.of.GroupKind(), d.of.Name); live.found() {
		candidates = []object.Ref{object.TargetOf(live.Object)}
	}
	for _, candidate := range candidates {
		workload := look(candidate.GroupKind(), candidate.Name)
		for _, container := range workload.value().At("spec", "template", "spec", "containers").List() {
			if container.At("name").Text() == m[1] && !container.At("resources", "requests", m[2]).Exists() {
				workload.use = fmt.Sprintf("container %s has no %s request", m[1], m[2])
				return workload, fix
			}
		}
	}
	return nil, fix
}

func withUse(r *reference, describe func(*unstructured.Unstructured) string) *reference {
	if r.found() {
		r.use = describe(r.Object)
	}
	return r
}

func scalesNote(u *unstructured.Unstructured) string { return "scales " + object.TargetOf(u).String() }

func describeRival(r *reference) string {
	switch {
	case r.Presence == object.Unchecked:
		return fmt.Sprintf("could not check %s: %s", r.to, r.Why)
	case r.missing():
		return r.to.String() + " does not exist"
	}
	return fmt.Sprintf("judged against the live %s: %s", r.to, cmp.Or(r.use, "it exists by now"))
}

func (a *Analysis) keepFromPruning() string {
	switch a.ref.GroupKind() {
	case flux.Kustomization:
		return "first annotate the HPA with kustomize.toolkit.fluxcd.io/prune: disabled"
	case flux.HelmRelease:
		return "first annotate the HPA with helm.sh/resource-policy: keep"
	}
	return "first annotate the HPA with argocd.argoproj.io/sync-options: Prune=false"
}

// tryAgain is a sentence for the tools that give up on a revision, or nothing.
func (a *Analysis) tryAgain() string {
	switch a.ref.GroupKind() {
	case flux.HelmRelease:
		return fmt.Sprintf(" Without a new commit, Flux may have used up its retries: run `flux reconcile helmrelease %s -n %s --reset`.",
			operand(a.ref.Name), redact.Shell(a.ref.Namespace))
	case argocd.Application:
		return " Without a new commit, sync by hand: auto-sync does not return to a revision that has failed."
	}
	return ""
}

// skipOnce is a sentence on the way out that the tool itself offers, or nothing.
func (a *Analysis) skipOnce() string {
	switch a.ref.GroupKind() {
	case flux.Kustomization:
		return " Or put kustomize.toolkit.fluxcd.io/reconcile: disabled on the new ScaledObject for one commit, so that the rest applies and prunes."
	case argocd.Application:
		return " Or sync once with pruning, and without PruneLast or server-side diff."
	}
	return ""
}

var admissionDenied = Check{
	Doc: Doc{
		ID:      "admission-denied",
		Summary: "KEDA's webhook denies the manifest",
		Cause: "The object breaks one of the webhook's rules, so it is not written and may not exist in the cluster at all. " +
			"Flux then applies nothing else from that stage of the commit either.",
		Fix: "Correct the manifest as the webhook's message says. `kedahealth preflight` finds this in the pull request.",
	},
	Run: func(a *Analysis) {
		if d := denialOf(a.subject); d.reason != "" && !a.explained() {
			n := note{
				message:  fmt.Sprintf("KEDA's webhook denies %s: %s", d.subject(), a.Mask(d.reason)),
				fix:      "Correct the manifest in Git as the webhook says; no retry can pass before that.",
				evidence: []string{d.record},
			}
			switch {
			case lacksWorkload.MatchString(d.reason):
				n.fix = "Have the workload applied before the ScaledObject. If it is, the webhook's cache was late, and a retry passes." + a.tryAgain()
			case strings.Contains(d.reason, "no matches for"):
				n.fix = "Install that kind, or correct the scaleTargetRef that names it. That may be in another ScaledObject or an HPA of the namespace."
			case strings.Contains(d.reason, "nil pointer dereference"):
				n.fix = "The webhook crashed. Before 2.18.2 it does so when a ScaledObject is to adopt an HPA, or shares one's name, " +
					"without spec.advanced.horizontalPodAutoscalerConfig.name: set that."
			}
			a.report(report.Error, n)
		}
	},
}
