package findings

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/keda/scalers"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/report"
)

// settling is how long controllers get to act before their silence is a fault.
const settling = 2 * time.Minute

var targetMissing = Check{
	Doc: Doc{
		ID:      TargetMissing,
		Summary: "The workload to scale does not exist",
		Cause: "It has not been deployed yet, has another name or kind, or was deleted. Before 2.20 a ScaledObject stays Ready " +
			"after its workload is deleted. Without `kind`, the reference means a Deployment.",
		Fix: "Deploy the workload, or correct `spec.scaleTargetRef`. If it is gone for good, delete the ScaledObject too.",
	},
	Static: true,
	Run: func(a *Analysis) {
		if a.target == nil || a.terminating() || a.target.found() {
			return
		}
		var evidence []string
		if a.targetRejected() || a.targetUnread() || a.readySays("paused replica count") {
			evidence = append(evidence, a.ready.String())
			if e := a.targetEvent("Target resource doesn't exist"); e.exists() {
				evidence = append(evidence, e.String())
			}
		}
		if able := conditionOf(a.hpa.value(), "AbleToScale"); able.isFalse() {
			evidence = append(evidence, "the HPA has "+able.String())
		}
		if !a.absent(a.target) && !slices.ContainsFunc(evidence, notFound.MatchString) {
			return
		}
		n := a.absence(a.target, "so there is nothing to scale")
		n.fix = "Deploy it, or correct spec.scaleTargetRef. If it is gone for good, delete this object too."
		n.evidence = append(n.evidence, evidence...)
		if a.live {
			a.report(errorIf(!a.paused() || a.ready.isFalse()), n)
		} else {
			a.report(errorIf(a.target.missing()), n)
		}
	},
}

var notFound = regexp.MustCompile(`" not found|resource doesn't exist|no matches for kind`)

func (a *Analysis) targetRejected() bool { return a.readySays("correct scaleTargetRef specification") }

// targetUnread reports that a poll could not read the workload, which KEDA tells since 2.20.
func (a *Analysis) targetUnread() bool {
	return a.ready.isFalse() && a.ready.reason == "ErrorGettingCurrentReplicas"
}

// targetEvent returns the newest Event on why the target was rejected, if it has this text.
func (a *Analysis) targetEvent(text string) event {
	for _, e := range a.events.own {
		if strings.HasPrefix(e.message, "Target resource") {
			if strings.HasPrefix(e.message, text) {
				return e
			}
			break
		}
	}
	return event{}
}

func (a *Analysis) targetUnscalable() bool {
	if a.target == nil || !a.targetRejected() && !a.targetUnread() {
		return false
	}
	return a.targetEvent("Target resource doesn't expose").exists() || a.readySays("/scale") ||
		a.readySays("could not find the requested resource") || a.readySays("forbidden") || LacksScale(a.target.to)
}

// LacksScale knows the kinds of Kubernetes itself that have no replica count.
func LacksScale(target object.Ref) bool {
	return slices.Contains([]string{"DaemonSet.apps", "Job.batch", "CronJob.batch", "Pod", "Service", "ConfigMap"}, target.GroupKind().String())
}

var targetNotScalable = Check{
	Doc: Doc{
		ID:      TargetNotScalable,
		Summary: "KEDA cannot use the workload's scale subresource",
		Cause:   "The kind has no `/scale` subresource, or KEDA's operator is not allowed to use it.",
		Fix:     "Scale a kind that has one, enable it in the CustomResourceDefinition, or grant the operator `get`, `update` and `patch` on it.",
	},
	Run: func(a *Analysis) {
		if a.targetUnscalable() && !a.explained() {
			a.report(report.Error, note{
				message:  fmt.Sprintf("KEDA cannot use the scale subresource of %s", a.target.to),
				fix:      "Scale a kind that has one, enable it in the kind's CustomResourceDefinition, or let KEDA's operator use it.",
				evidence: []string{a.ready.String()},
				ref:      a.target,
			})
		}
	},
}

var containerMissing = Check{
	Doc: Doc{
		ID:      "container-missing",
		Summary: "envSourceContainerName names no container",
		Cause:   "KEDA resolves that container's environment for every trigger, so no scaler can be built.",
		Fix:     "Correct the name, or remove the field to use the first container.",
	},
	Static: true,
	Run: func(a *Analysis) {
		field, pod := []string{"spec", "scaleTargetRef", "envSourceContainerName"}, a.target.value().At("spec")
		if a.ref.Is(keda.ScaledJob) {
			field, pod = []string{"spec", "envSourceContainerName"}, a.obj.At("spec", "jobTargetRef")
		}
		name := a.obj.At(field...).Text()
		if name == "" || scalers.IsPlaceholder(name) {
			return
		}
		var names []string
		for _, container := range pod.At("template", "spec", "containers").List() {
			names = append(names, container.At("name").Text())
		}
		n := note{
			message:  fmt.Sprintf("the workload has no container %q to take the environment from", name),
			fix:      fmt.Sprintf("Set %s to one of %q, or remove it.", strings.Join(field, "."), names),
			evidence: a.failure.evidence,
			field:    field,
		}
		switch {
		case len(names) > 0 && !slices.Contains(names, name):
			a.report(errorIf(!a.live || a.unseen() || a.failure.certain()), n)
		case len(names) == 0 && !a.explained() && strings.Contains(a.failure.text, "couldn't find container with name "+name+" "):
			n.message, n.fix = "KEDA reports that "+n.message, fmt.Sprintf("Correct %s, or remove it.", strings.Join(field, "."))
			a.report(errorIf(a.failure.certain()), n)
		}
	},
}

// replicaCount is the target's, from the HPA if the target cannot be read or keeps it elsewhere.
func (a *Analysis) replicaCount() (int64, bool) {
	if count, known := a.target.value().At("spec", "replicas").Integer(); known {
		return count, true
	}
	if a.target == nil || a.target.missing() {
		return 0, false
	}
	return a.hpa.value().At("status", "currentReplicas").Integer()
}

var scalingRefused = Check{
	Doc: Doc{
		ID:      "scaling-refused",
		Summary: "The API server refuses to scale the workload or to create a Job",
		Cause:   "A quota, an admission policy, missing rights or an invalid Job template stops the write. The triggers are fine.",
		Fix:     "Remove the obstacle that the error names. KEDA and the HPA retry by themselves.",
	},
	Run: func(a *Analysis) {
		if a.explained() || a.paused() || a.terminating() {
			return
		}
		n := note{fix: "Remove the obstacle that the error names; the write is retried."}
		able, refusal := conditionOf(a.hpa.value(), "AbleToScale"), a.events.newest("KEDAJobCreateFailed")
		switch {
		case a.ready.isFalse() && slices.Contains([]string{"KEDAJobCreateFailed", "ErrorScalingTarget"}, a.ready.reason):
			n.message, n.evidence = "KEDA's write is refused: "+oneLine(a.Mask(a.ready.message)), []string{a.ready.String()}
			a.report(report.Error, n)
		case a.activationRefusal().exists():
			n.message, n.evidence = "KEDA recently could not scale the workload up from zero", []string{a.activationRefusal().String()}
			n.fix, n.ref = "Remove the obstacle that "+a.operatorLog()+" names; the write is retried.", a.target
			a.report(report.Warning, n)
		case able.isFalse():
			n.message, n.evidence = "the HPA cannot scale the workload: "+oneLine(a.Mask(able.message)), []string{able.String()}
			n.ref = a.hpa
			a.report(errorIf(!a.within(settling, able.since)), n)
		case refusal.count > 1 && conditionOf(a.obj, "Active").isTrue() && a.within(eventGap, refusal.last):
			n.message, n.evidence = "KEDA recently could not create Jobs: "+oneLine(a.Mask(refusal.message)), []string{refusal.String()}
			a.report(report.Warning, n)
		}
	},
}

// activationRefusal returns the Event that is, before 2.21, the only sign of a workload which KEDA cannot wake.
func (a *Analysis) activationRefusal() event {
	last := a.events.newest("KEDAScaleTargetActivationFailed", "KEDAScaleTargetActivated")
	if count, known := a.replicaCount(); !known || count > 0 || last.reason != "KEDAScaleTargetActivationFailed" || !a.within(eventGap, last.last) {
		return event{}
	}
	return last
}

var belowMinimum = Check{
	Doc: Doc{
		ID:      "below-minimum",
		Summary: "The workload is set to fewer replicas than its minimum",
		Cause: "An HPA does nothing at zero replicas, so only KEDA's loop can lift the workload, and that loop is not running or " +
			"something keeps undoing its work. For the first two minutes this is a warning. Pods that are not ready never count.",
		Fix: "Scale the workload up by hand, and restart the operator if the count does not hold.",
	},
	Run: func(a *Analysis) {
		spec := a.obj.At("spec")
		least := spec.At("minReplicaCount").IntegerOr(0)
		if idle, set := spec.At("idleReplicaCount").Integer(); set && !conditionOf(a.obj, "Active").isTrue() {
			least = idle
		}
		count, known := a.target.value().At("spec", "replicas").Integer()
		if !known || count >= least || !a.shouldBeScaling() {
			return
		}
		since := latest(a.created(), a.scalingActive().since, a.hpa.value().At("metadata", "creationTimestamp").Time())
		a.report(errorIf(!a.within(max(settling, 2*a.pollingInterval()), since)), note{
			message: fmt.Sprintf("%s is set to %s, below the minimum of %d", a.target.to, replicas(count), least),
			fix: fmt.Sprintf("Run %s. If the count does not hold, find what resets it, or run %s.",
				kubectl("scale", a.target.to, "--replicas="+strconv.FormatInt(least, 10)), a.restartOperator()),
			evidence: []string{a.ready.String()},
			ref:      a.target,
		})
	},
}

// shouldBeScaling reports whether a ScaledObject claims to work and nothing known stands in its way.
func (a *Analysis) shouldBeScaling() bool {
	stopped := a.paused() || a.terminating() || conditionOf(a.obj, "Paused").isTrue() && !a.hpa.found()
	return a.ref.Is(keda.ScaledObject) && a.ready.isTrue() && !stopped && !a.explained() && !a.installation.OperatorDown
}
