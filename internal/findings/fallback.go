package findings

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/keda/scalers"
	"github.com/kedahealth/kedahealth/internal/report"
)

var fallbackBlocked = Check{
	Doc: Doc{
		ID:      idFallbackBlocked,
		Summary: "A trigger is failing, and the configured fallback cannot engage",
		Cause: "Fallback counts failed *queries*. A scaler that cannot be built is never queried, so nothing is counted and " +
			"`status.health` stays Happy. That happens after an operator restart or a spec edit, and at once for scalers that connect " +
			"while being built (RabbitMQ, Redis, Kafka, SQL databases). On 2.17 and 2.18 it also never engages at zero replicas.",
		Fix: "Restore the source. Until then, set the replica count yourself with the command in the finding.",
	},
	Run: func(a *Analysis) {
		fallback := a.obj.At("spec", "fallback")
		if !fallback.Exists() || a.failure.stage == working || a.has(idInvalidSpec, idUnknownScaler, idTriggerConfig, idRetryPending) {
			return
		}
		why := a.whyNoFallback()
		if why == "" {
			return
		}
		want := fallback.At("replicas").IntegerOr(0)
		n := note{
			message: fmt.Sprintf("fallback to %s cannot engage, because %s", replicas(want), why),
			fix: fmt.Sprintf("Until the trigger works again, hold the count yourself: %s. Remove the annotation afterwards.",
				kubectl("annotate", a.ref, "--overwrite", keda.PausedReplicasAnnotation+"="+strconv.FormatInt(want, 10))),
			field: []string{"spec", "fallback"},
		}
		if a.failure.stage == building && a.target != nil {
			// Nothing undoes this while no scaler is built, and older releases cannot even pause then.
			n.fix = fmt.Sprintf("Until the trigger works again, set the count yourself: %s.",
				kubectl("scale", a.target.to, "--replicas="+strconv.FormatInt(want, 10)))
		}
		if count, known := a.replicaCount(); known {
			n.message += fmt.Sprintf("; %s is stuck at %s", a.target.to, replicas(count))
		}
		if a.failure.text != "" {
			n.evidence = []string{"the scaler's error: " + oneLine(a.failure.text)}
		}
		if len(a.obj.At("status", "health").Fields()) > 0 && len(a.failingMetrics()) == 0 {
			n.evidence = append(n.evidence, "status.health is still Happy")
		}
		a.report(errorIf(a.failure.certain() && a.has(idTriggerFailing)), n)
	},
}

// whyNoFallback completes "fallback cannot engage, because", or is empty if it can.
func (a *Analysis) whyNoFallback() string {
	switch {
	case a.failure.stage == building:
		return "KEDA counts failures only on a scaler that it has built"
	case conditionOf(a.obj, "Fallback").isTrue():
		return ""
	case a.fallbackFlaw().message != "":
		return a.fallbackFlaw().message
	case len(a.failingMetrics()) > 0:
		return "" // it is counting up to the threshold
	case slices.ContainsFunc(a.triggers, (*trigger).connectsWhenBuilt):
		return "the scaler needs its source to be rebuilt, and KEDA counts no failure until it is"
	case a.scalingActive().reason == "ScalingDisabled" && !a.countsFailures():
		return "before 2.19 only the HPA's queries are counted, and it makes none at zero replicas"
	}
	return ""
}

var fallbackActive = Check{
	Doc: Doc{
		ID:      "fallback-active",
		Summary: "The workload runs on its fallback count",
		Cause:   "A trigger has failed more often than `failureThreshold` allows, so the replica count no longer follows the load. Ready stays True.",
		Fix:     "Mend the trigger. One successful query ends the fallback.",
	},
	Run: func(a *Analysis) {
		fallback := conditionOf(a.obj, "Fallback")
		if !fallback.isTrue() || a.failure.stage != polling {
			return
		}
		n := note{
			message:  "fallback is active, so the replica count does not follow the load",
			fix:      "Mend the trigger; one successful query ends the fallback.",
			evidence: []string{fallback.String()},
			field:    []string{"spec", "fallback"},
		}
		if count, known := a.replicaCount(); known {
			n.message += fmt.Sprintf("; %s has %s", a.target.to, replicas(count))
		}
		a.report(report.Warning, n)
	},
}

var fallbackIneffective = Check{
	Doc: Doc{
		ID:      "fallback-ineffective",
		Summary: "Fallback is configured in a way that can never engage",
		Cause: "cpu and memory triggers never fall back. Before 2.18 neither does a trigger with `metricType: Value`. " +
			"Since 2.14, a `scalingModifiers.target` that is not a positive whole number switches fallback off without a word.",
		Fix: "Change the trigger or the target as the finding says, or remove `spec.fallback` so that nobody relies on it.",
	},
	Static: true,
	Run: func(a *Analysis) {
		if flaw := a.fallbackFlaw(); flaw.message != "" && !a.has(idFallbackBlocked) {
			flaw.message = "fallback can never engage, because " + flaw.message
			a.report(report.Warning, flaw)
		}
	},
}

// fallbackFlaw finds what in the spec rules fallback out. The zero value means nothing does.
func (a *Analysis) fallbackFlaw() note {
	if !a.ref.Is(keda.ScaledObject) || !a.obj.At("spec", "fallback").Exists() || len(a.triggers) == 0 {
		return note{}
	}
	if !slices.ContainsFunc(a.triggers, func(t *trigger) bool { return !t.isResource() }) {
		return note{
			message: "cpu and memory triggers never fall back",
			fix:     "Remove spec.fallback, or add a trigger of another type.",
			field:   []string{"spec", "fallback"},
		}
	}
	if target := a.obj.At("spec", "advanced", "scalingModifiers", "target").Text(); target != "" {
		if n, err := strconv.ParseInt(target, 10, 64); (err == nil && n > 0) || scalers.IsPlaceholder(target) || a.before(14, 0) {
			return note{}
		}
		return note{
			message: fmt.Sprintf("the scalingModifiers target %q is not a positive whole number", target),
			fix:     "Scale the formula so that the target is a whole number.",
			field:   []string{"spec", "advanced", "scalingModifiers", "target"},
		}
	}
	for _, t := range a.triggers {
		if !t.isResource() && t.metricType == "Value" && a.before(18, 0) {
			return note{
				message: fmt.Sprintf("%s has metricType Value, for which KEDA %s has no fallback", t, a.release()),
				fix:     "Use metricType AverageValue, or upgrade KEDA to 2.18 or later.",
				field:   t.field("metricType"),
				trigger: t,
			}
		}
	}
	return note{}
}
