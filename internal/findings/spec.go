package findings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kedahealth/kedahealth/health"
	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/keda/scalers"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/report"
)

var invalidSpec = Check{
	Doc: Doc{
		ID:      idInvalidSpec,
		Summary: "The object cannot work until someone edits it",
		Cause: "Its replica bounds contradict each other, two triggers share a name, `paused-replicas` is no number, " +
			"an HTTPScaledObject sets both scaling metrics, an event source has no destination, or the like. " +
			"Older releases admit most of these, and then fail with a generic message or none.",
		Fix: "Edit the field that the finding names. Waiting or restarting KEDA changes nothing.",
	},
	Static: true,
	Run: func(a *Analysis) {
		for _, fault := range a.specFaults() {
			// KEDA validates nothing while paused, so the fault only waits for the pause to end.
			a.report(errorIf(a.counts(fault.trigger == nil || a.validatesTriggers())), fault)
		}
		if text, set := a.pausedReplicasText(); set && !scalers.IsPlaceholder(text) {
			if _, valid := a.pausedReplicas(); !valid {
				a.report(report.Error, note{
					message: fmt.Sprintf("the annotation %s is %q, which is no replica count", keda.PausedReplicasAnnotation, text),
					fix:     `Set it to a whole number such as "0", or remove it to resume scaling.`,
					field:   annotationField(keda.PausedReplicasAnnotation),
				})
			}
		}
		if !a.explained() && a.specRejected() {
			a.report(report.Error, note{
				message:  "KEDA rejects the spec: " + oneLine(a.Mask(a.ready.message)),
				fix:      "Correct the field that KEDA names. If it names none, see " + a.operatorLog() + ".",
				evidence: []string{a.ready.String()},
			})
		}
	},
}

// validatesTriggers reports whether KEDA minds a fault in a trigger: it has since 2.9,
// and in a ScaledJob since 2.14.
func (a *Analysis) validatesTriggers() bool {
	switch {
	case a.live && a.ready.isFalse():
		return a.failure.stage == working
	case a.release().Known():
		return !a.before(9, 0) && (a.ref.Is(keda.ScaledObject) || !a.before(14, 0))
	}
	return !a.ready.isTrue() || a.obj.At("status", "triggersTypes").Exists() // else it runs, on a release that may be that old
}

// specRejected recognises KEDA's own verdict on a fault that specFaults does not know.
func (a *Analysis) specRejected() bool {
	return a.readySays("Replica Counts specification") || a.readySays("correct triggers specification") ||
		a.readySays("ScalingModifiers")
}

func (a *Analysis) specFaults() []note {
	spec := a.obj.At("spec")
	switch {
	case a.ref.Is(keda.ScaledObject):
		faults := slices.Concat(a.boundsFaults(), a.triggerFaults(), a.nameFaults())
		if object.TargetOf(a.subject).Name == "" {
			faults = append(faults, note{
				message: "scaleTargetRef names no workload", fix: "Set spec.scaleTargetRef.name.", field: []string{"spec", "scaleTargetRef"},
			})
		}
		return faults
	case a.ref.Is(keda.ScaledJob):
		faults := a.triggerFaults()
		if !spec.At("jobTargetRef").Exists() {
			faults = append(faults, note{
				message: "there is no jobTargetRef to make Jobs from", fix: "Set spec.jobTargetRef.", field: []string{"spec"},
			})
		}
		return faults
	case a.ref.Is(keda.HTTPScaledObject):
		return a.httpFaults()
	case a.ref.Is(keda.CloudEventSource), a.ref.Is(keda.ClusterCloudEventSource):
		if len(spec.At("destination").Fields()) == 0 {
			return []note{{
				message: "there is no destination to send events to",
				fix:     "Set spec.destination.http.uri or spec.destination.azureEventGridTopic.endpoint.",
				field:   []string{"spec", "destination"},
			}}
		}
	}
	return nil
}

// defaultMaxReplicas is what KEDA and the add-on use when no maximum is set.
const defaultMaxReplicas = 100

func (a *Analysis) boundsFaults() []note {
	spec := a.obj.At("spec")
	least, most := spec.At("minReplicaCount").IntegerOr(0), spec.At("maxReplicaCount").IntegerOr(defaultMaxReplicas)
	if scalers.IsPlaceholder(spec.At("minReplicaCount").Text()) || scalers.IsPlaceholder(spec.At("maxReplicaCount").Text()) {
		return nil
	}
	var faults []note
	switch {
	case most < 1:
		faults = append(faults, note{
			message: fmt.Sprintf("maxReplicaCount is %d, and an HPA needs at least 1", most),
			fix:     `Raise it. To switch the workload off, set the annotation ` + keda.PausedReplicasAnnotation + `: "0".`,
			field:   []string{"spec", "maxReplicaCount"},
		})
	case least > most:
		faults = append(faults, note{
			message: fmt.Sprintf("minReplicaCount (%d) is above maxReplicaCount (%d)", least, most),
			fix:     "Lower spec.minReplicaCount or raise spec.maxReplicaCount.",
			field:   []string{"spec", "minReplicaCount"},
		})
	}
	if spec.At("minReplicaCount").Exists() {
		least = max(least, 1) // as KEDA counts an explicit 0
	}
	if idle, set := spec.At("idleReplicaCount").Integer(); set && idle >= least {
		faults = append(faults, note{
			message: fmt.Sprintf("idleReplicaCount (%d) is not below minReplicaCount (%d)", idle, spec.At("minReplicaCount").IntegerOr(0)),
			fix:     "Remove spec.idleReplicaCount, or set it to 0 with a minReplicaCount of at least 1.",
			field:   []string{"spec", "idleReplicaCount"},
		})
	}
	return faults
}

func (a *Analysis) triggerFaults() []note {
	if len(a.triggers) == 0 {
		return []note{{message: "there are no triggers", fix: "Add one to spec.triggers.", field: []string{"spec", "triggers"}}}
	}
	var faults []note
	for i, raw := range a.obj.At("spec", "triggers").List() {
		t := a.triggers[i]
		add := func(field, message, fix string) {
			faults = append(faults, note{message: message, fix: fix, field: t.field(field), trigger: t})
		}
		if t.name != "" && slices.ContainsFunc(a.triggers[:i], func(other *trigger) bool { return other.name == t.name }) {
			add("name", fmt.Sprintf("more than one trigger is named %q", t.name), "Give each trigger a name of its own.")
		}
		if raw.At("useCachedMetrics").Text() == "true" && (t.isResource() || t.kind == "cron") {
			add("useCachedMetrics", fmt.Sprintf("a %s trigger cannot use cached metrics", t.kind), "Remove useCachedMetrics from the trigger.")
		}
		if a.ref.Is(keda.ScaledJob) && t.metricType != "" {
			add("metricType", "a ScaledJob's trigger cannot have a metricType", "Remove metricType from the trigger.")
		}
	}
	return faults
}

// nameFaults finds a name that does not fit the label which KEDA puts it in.
func (a *Analysis) nameFaults() []note {
	const longestLabel = 63
	if len(a.ref.Name) <= longestLabel || scalers.IsPlaceholder(a.ref.Name) {
		return nil
	}
	return []note{{
		message: fmt.Sprintf("the name has %d characters, and KEDA uses it as a label value, which may have %d", len(a.ref.Name), longestLabel),
		fix:     "Shorten the name to 54 characters, which leaves room for the HPA's prefix.",
		field:   []string{"metadata", "name"},
	}}
}

func (a *Analysis) httpFaults() []note {
	spec := a.obj.At("spec")
	var faults []note
	if metric := spec.At("scalingMetric"); metric.At("concurrency").Exists() && metric.At("requestRate").Exists() {
		faults = append(faults, note{
			message: "both concurrency and requestRate are set; the add-on refuses that, and writes no status to say so",
			fix:     "Keep one of the two under spec.scalingMetric.",
			field:   []string{"spec", "scalingMetric"},
		})
	}
	// In a cluster, the child or its refusal tells this.
	bounds := spec.At("replicas")
	least, most := bounds.At("min").IntegerOr(0), bounds.At("max").IntegerOr(defaultMaxReplicas)
	if !a.live && !a.skipsChild() && !scalers.IsPlaceholder(bounds.At("max").Text()) && max(least, 1) > most {
		faults = append(faults, note{
			message: fmt.Sprintf("KEDA cannot scale between replicas.min (%d) and replicas.max (%d)", least, most),
			fix:     "Set spec.replicas.max to at least 1, and no lower than spec.replicas.min.",
			field:   []string{"spec", "replicas"},
		})
	}
	return faults
}

var unrecognizedFault = Check{
	Doc: Doc{
		ID:      "unrecognized-fault",
		Summary: "KEDA reports a fault that no other check explains",
		Cause: "The verdict is Degraded or Failed, and the chain shows no cause. It may be a passing API error, " +
			"a message from a newer KEDA, or lie in something that could not be checked.",
		Fix: "Read the evidence, then the operator's log. `kedahealth explain --dump FILE` saves what a bug report needs.",
	},
	Run: func(a *Analysis) {
		if a.verdict.State != health.Degraded && a.verdict.State != health.Failed || a.explained() || a.has(idStaleCondition) {
			return
		}
		n := note{
			message: strings.TrimSuffix(oneLine(a.Mask(a.verdict.Message)), "."),
			fix:     fmt.Sprintf("Look for this object in %s.", a.operatorLog()),
		}
		if a.ready.kind != "" {
			n.evidence = []string{a.ready.String()}
		}
		a.report(report.Error, n)
	},
}
