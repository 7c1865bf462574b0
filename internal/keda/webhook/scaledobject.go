package webhook

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/internal/keda/scalers"
	"github.com/kedahealth/kedahealth/internal/tree"
)

const (
	defaultMaxReplicas = 100
	// maxNameLength is that of a label's value, which KEDA makes of both names.
	maxNameLength = 63

	fixBounds = "Lower minReplicaCount, or raise maxReplicaCount, which is 100 unless set."
)

type scaledObject struct {
	obj      *unstructured.Unstructured
	name     string
	spec     tree.Value
	target   Target
	triggers []trigger
}

type trigger struct {
	tree.Value
	kind, name string
}

func (t trigger) resource() bool { return t.kind == "cpu" || t.kind == "memory" }

func parseScaledObject(obj *unstructured.Unstructured) scaledObject {
	spec := tree.Of(obj).At("spec")
	return scaledObject{obj, obj.GetName(), spec, TargetOf(obj), parseTriggers(spec)}
}

func parseTriggers(spec tree.Value) []trigger {
	var triggers []trigger
	for _, t := range spec.At("triggers").List() {
		triggers = append(triggers, trigger{t, t.At("type").Text(), t.At("name").Text()})
	}
	return triggers
}

func (so scaledObject) onlyResourceTriggers() bool {
	return !slices.ContainsFunc(so.triggers, func(t trigger) bool { return !t.resource() })
}

func configuredHPAName(obj *unstructured.Unstructured) string {
	return tree.Of(obj).At("spec", "advanced", "horizontalPodAutoscalerConfig", "name").Text()
}

func hpaNameOf(obj *unstructured.Unstructured) string {
	return cmp.Or(configuredHPAName(obj), "keda-hpa-"+obj.GetName())
}

// checkScaledObject holds the rules that read the object alone.
func (r *Reviewer) checkScaledObject(so scaledObject) []Denial {
	var denials []Denial
	for _, rule := range []struct {
		since int
		check func(scaledObject) []Denial
	}{
		{11, r.checkScaleToZero},
		{11, func(so scaledObject) []Denial { return r.checkTriggers(so.triggers) }},
		{12, r.checkModifiers},
		{17, r.checkFallback},
		{20, checkFallbackBehavior},
		{20, checkBounds},
		{20, checkNames},
	} {
		if r.since(rule.since) {
			denials = append(denials, rule.check(so)...)
		}
	}
	return denials
}

func (r *Reviewer) checkScaleToZero(so scaledObject) []Denial {
	minimum := so.spec.At("minReplicaCount")
	if len(so.triggers) == 0 || !so.onlyResourceTriggers() || !so.target.inspected() || placeholder(minimum) || minimum.IntegerOr(0) != 0 {
		return nil
	}
	denial := deny("spec.minReplicaCount",
		"scaledobject has only cpu/memory triggers AND minReplica is 0 (scale to zero doesn't work in this case)",
		"Set minReplicaCount to 1 or more, or add a trigger that can wake the workload from zero.")
	denial.SkippedOnDryRun = r.since(13)
	return []Denial{denial}
}

func (r *Reviewer) checkTriggers(triggers []trigger) []Denial {
	owner := "ScaledObject"
	if r.since(14) {
		owner = "ScaledObject/ScaledJob"
		if len(triggers) == 0 {
			return []Denial{deny("spec.triggers", "no triggers defined in the "+owner, "Add a trigger.")}
		}
	}
	var denials []Denial
	named := map[string]bool{}
	for i, t := range triggers {
		if t.At("useCachedMetrics").IsTrue() && (t.resource() || t.kind == "cron") {
			denials = append(denials, deny(fmt.Sprintf("spec.triggers.%d.useCachedMetrics", i),
				fmt.Sprintf(`property "useCachedMetrics" is not supported for %q scaler`, t.kind), "Remove useCachedMetrics from this trigger."))
		}
		if t.name != "" && named[t.name] {
			denials = append(denials, deny(fmt.Sprintf("spec.triggers.%d.name", i),
				fmt.Sprintf("triggerName %q is defined multiple times in the %s, but it must be unique", t.name, owner), "Give each trigger its own name."))
		}
		named[t.name] = true
	}
	return denials
}

func checkBounds(so scaledObject) []Denial {
	minimum, maximum := so.spec.At("minReplicaCount"), so.spec.At("maxReplicaCount")
	if placeholder(minimum) {
		return nil
	}
	var low int64
	if minimum.Exists() {
		low = max(minimum.IntegerOr(0), 1) // The HPA's minimum, which is never zero.
	}
	if high := maximum.IntegerOr(defaultMaxReplicas); low > high && !placeholder(maximum) {
		return []Denial{deny("spec.minReplicaCount", fmt.Sprintf("MinReplicaCount=%d must be less than MaxReplicaCount=%d", low, high), fixBounds)}
	}
	if idle, ok := so.spec.At("idleReplicaCount").Integer(); ok && idle >= low {
		return []Denial{deny("spec.idleReplicaCount", fmt.Sprintf("IdleReplicaCount=%d must be less than MinReplicaCount=%d", idle, low),
			"Set minReplicaCount above idleReplicaCount, or remove idleReplicaCount.")}
	}
	return nil
}

func (r *Reviewer) checkFallback(so scaledObject) []Denial {
	fallback := so.spec.At("fallback")
	if !fallback.Exists() {
		return nil
	}
	if threshold, replicas := fallback.At("failureThreshold").IntegerOr(0), fallback.At("replicas").IntegerOr(0); threshold < 0 || replicas < 0 {
		return []Denial{deny("spec.fallback", fmt.Sprintf("FailureThreshold=%d & Replicas=%d must both be greater than or equal to 0", threshold, replicas),
			"Use zero or more for both.")}
	}
	if modifiers, used := so.modifiers(); used {
		if !r.since(18) && modifiers.At("metricType").Text() == "Value" {
			return []Denial{deny("spec.fallback",
				"when using ScalingModifiers, ScaledObject.Spec.Advanced.ScalingModifiers.MetricType must be AverageValue to have fallback enabled",
				"Set scalingModifiers.metricType to AverageValue, or upgrade KEDA to 2.18.")}
		}
		return nil
	}
	fallsBack := func(t trigger) bool {
		metricType := t.At("metricType").Text()
		return !t.resource() && (r.since(18) || metricType == "AverageValue" || metricType == "" && r.release.AtLeast(17, 1))
	}
	if slices.ContainsFunc(so.triggers, fallsBack) {
		return nil
	}
	fix := "Write metricType: AverageValue on a trigger that is not cpu or memory, or upgrade KEDA to 2.18."
	if so.onlyResourceTriggers() {
		fix = "Remove spec.fallback: cpu and memory triggers never fall back."
	}
	return []Denial{deny("spec.fallback",
		"at least one trigger (that is not cpu or memory) has to have the `AverageValue` type for the fallback to be enabled", fix)}
}

func checkFallbackBehavior(so scaledObject) []Denial {
	// Modifiers that lack a formula are denied for that already.
	if _, used := so.modifiers(); used || so.spec.At("fallback", "behavior").Text() != "scalingModifiers" {
		return nil
	}
	return []Denial{deny("spec.fallback.behavior", "scalingModifiers fallback behavior requires scalingModifiers.formula to be defined",
		"Add advanced.scalingModifiers with a formula, or choose another behavior.")}
}

func checkNames(so scaledObject) []Denial {
	if len(so.name) > maxNameLength && !scalers.IsPlaceholder(so.name) {
		return []Denial{deny("metadata.name",
			fmt.Sprintf(`scaledobject name %q is %d characters long; must be no more than %d characters because it is used as the "scaledobject.keda.sh/name" label value`,
				so.name, len(so.name), maxNameLength), "Shorten the name.")}
	}
	hpa := hpaNameOf(so.obj)
	if len(hpa) <= maxNameLength || scalers.IsPlaceholder(hpa) {
		return nil
	}
	path := "metadata.name"
	if configuredHPAName(so.obj) != "" {
		path = hpaNamePath
	}
	return []Denial{deny(path,
		fmt.Sprintf("HPA name %q derived from scaledobject is %d characters long; must be no more than %d characters; set %s to a shorter name or shorten the scaledobject name",
			hpa, len(hpa), maxNameLength, hpaNamePath), "Give the HPA a shorter name. Renaming a live ScaledObject takes two commits.")}
}
