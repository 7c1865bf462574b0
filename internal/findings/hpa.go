package findings

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kedahealth/kedahealth/health"
	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/report"
	"github.com/kedahealth/kedahealth/internal/tree"
)

// scalingActive is the HPA's condition of that name, or KEDA's copy when the HPA is out of sight.
func (a *Analysis) scalingActive() condition {
	if a.hpa == nil || a.hpa.Presence != object.Unchecked {
		return conditionOf(a.hpa.value(), "ScalingActive")
	}
	if a.ready.reason == "HPAMetricsUnavailable" {
		_, reason, _ := strings.Cut(a.ready.message, ": ")
		return condition{kind: a.ready.kind, status: a.ready.status, reason: reason, message: a.ready.message}
	}
	return conditionOf(a.obj, "HPAActive")
}

var hpaRefusal = regexp.MustCompile(`already exists|[Hh]orizontal[Pp]od[Aa]utoscalers?\.autoscaling|admission webhook`)

var hpaRejected = Check{
	Doc: Doc{
		ID:      "hpa-rejected",
		Summary: "KEDA is not allowed to write the HPA",
		Cause:   "Another HPA has its name, a policy or quota refuses it, or `horizontalPodAutoscalerConfig` is not valid for an HPA.",
		Fix:     "Remove the obstacle that the error names, or set `spec.advanced.horizontalPodAutoscalerConfig.name` to a free name.",
	},
	Run: func(a *Analysis) {
		if a.hpa != nil && a.buildFailed() && !a.explained() && hpaRefusal.MatchString(a.ready.message) {
			a.report(report.Error, note{
				message:  "KEDA cannot write its HPA: " + oneLine(a.Mask(a.failure.text)),
				fix:      "Remove the obstacle that the error names, or correct spec.advanced.horizontalPodAutoscalerConfig.",
				evidence: a.failure.evidence,
				ref:      a.hpa,
			})
		}
	},
}

var hpaMissing = Check{
	Doc: Doc{
		ID:      "hpa-missing",
		Summary: "The ScaledObject is Ready, but has no HPA",
		Cause: "KEDA makes a deleted HPA again at once, so either no operator handles the object or something keeps deleting the HPA. " +
			"KEDA copies the ScaledObject's labels to it, and a tool that prunes by label takes it for a stray.",
		Fix: "Check the operator. Keep a pruner's label off the HPA with the annotation `scaledobject.keda.sh/hpa-excluded-labels` (2.18 and later).",
	},
	Run: func(a *Analysis) {
		if a.hpa.missing() && a.shouldBeScaling() {
			a.report(errorIf(!a.within(settling, a.created())), note{
				message: fmt.Sprintf("%s does not exist, so nothing scales the workload beyond its first replica", a.hpa.to),
				fix: "Check " + a.operatorLog() + ". If a tool prunes the HPA by a copied label, list that label in the annotation " +
					"scaledobject.keda.sh/hpa-excluded-labels.",
				evidence: []string{a.ready.String()},
				ref:      a.hpa,
			})
		}
	},
}

var autoscalerConflict = Check{
	Doc: Doc{
		ID:      AutoscalerConflict,
		Summary: "Another autoscaler has the workload, or the name of the HPA",
		Cause: "KEDA's webhook allows one ScaledObject or HPA for a workload, and an HTTPScaledObject counts as the ScaledObject that it makes. " +
			"Since 2.16 two ScaledObjects cannot share an HPA's name either. `preflight` reports a rival that is still there when the change " +
			"is complete, so that no order of applying helps. In a cluster the rival came later, or past the webhook (there is none before 2.10). " +
			"Two HPAs undo each other's work, which is a warning, until Kubernetes stops both, which is an error. " +
			"The webhook also gives up at an autoscaler whose target is of a kind that the cluster lacks: before 2.21, at any in the namespace.",
		Fix: "Keep one autoscaler and give it all the triggers. To adopt an HPA, set the annotation " +
			"`scaledobject.keda.sh/transfer-hpa-ownership: \"true\"` and `spec.advanced.horizontalPodAutoscalerConfig.name`.",
	},
	Run: func(a *Analysis) {
		if !a.hpa.found() || a.target == nil || a.terminating() {
			return
		}
		others, _ := a.about(object.HPA, a.target.to) // the gap shows as that of the object's own HPA
		var rivals []object.Ref
		for _, other := range others {
			if ref := object.RefOf(other); ref != a.hpa.to {
				rivals = append(rivals, ref)
			}
		}
		if len(rivals) == 0 {
			return
		}
		slices.SortFunc(rivals, func(x, y object.Ref) int { return cmp.Compare(x.Name, y.Name) })
		active := a.scalingActive()
		n := note{
			message: fmt.Sprintf("%s is also scaled by %s", a.target.to, joined(rivals)),
			fix:     "Keep one autoscaler: remove the other from Git, or its ScaledObject, and move its metrics into this one as triggers.",
			ref:     a.hpa,
		}
		if active.isFalse() {
			n.evidence = []string{"the HPA has " + active.String()}
		}
		a.report(errorIf(active.reason == "AmbiguousSelector"), n)
	},
}

var hpaDrift = Check{
	Doc: Doc{
		ID:      "hpa-drift",
		Summary: "The HPA differs from its ScaledObject",
		Cause: "Its bounds, workload or metrics are not those in the spec. KEDA has not handled the last edit, an adopted HPA has kept " +
			"its old settings, or something else writes to it. ScaledObjects have no `observedGeneration`, so no condition shows this.",
		Fix: "Check that the operator runs. Deleting the HPA makes KEDA write a new one.",
	},
	Run: func(a *Analysis) {
		if !a.hpa.found() || !a.shouldBeScaling() {
			return
		}
		if differences := a.hpaDifferences(); len(differences) > 0 {
			a.report(errorIf(a.verdict.State != health.Progressing), note{
				message: fmt.Sprintf("%s differs from the spec: %s", a.hpa.to, strings.Join(differences, "; ")),
				fix:     "Check that KEDA's operator runs and watches this namespace. Then have it write a new HPA: " + kubectl("delete", a.hpa.to) + ".",
				ref:     a.hpa,
			})
		}
	},
}

func (a *Analysis) hpaDifferences() []string {
	spec, hpa := a.obj.At("spec"), a.hpa.value().At("spec")
	var differences []string
	compare := func(field string, have, want int64) {
		if have != want {
			differences = append(differences, fmt.Sprintf("%s is %d, not %d", field, have, want))
		}
	}
	compare("minReplicas", hpa.At("minReplicas").IntegerOr(1), max(1, spec.At("minReplicaCount").IntegerOr(0)))
	compare("maxReplicas", hpa.At("maxReplicas").IntegerOr(0), spec.At("maxReplicaCount").IntegerOr(defaultMaxReplicas))
	if scaled := object.TargetOf(a.hpa.Object); a.target != nil && scaled != a.target.to {
		differences = append(differences, fmt.Sprintf("it scales %s, not %s", scaled, a.target.to))
	}
	if hpa.At("metrics").Exists() { // autoscaling/v1 has none
		differences = append(differences, a.metricDifferences(hpa.At("metrics").List())...)
	}
	return differences
}

func (a *Analysis) metricDifferences(metrics []tree.Value) []string {
	var differences []string
	served := map[*trigger]bool{}
	// With a formula, or a scaler that does not number its metrics, names say nothing of triggers.
	opaque := a.obj.At("spec", "advanced", "scalingModifiers", "formula").Text() != ""
	for _, metric := range metrics {
		name := cmp.Or(metric.At("resource", "name").Text(), metric.At("containerResource", "name").Text())
		var owners []*trigger
		if name != "" {
			owners = slices.DeleteFunc(slices.Clone(a.triggers), func(t *trigger) bool { return t.kind != name })
		} else {
			name = metric.At("external", "metric", "name").Text()
			i, numbered := triggerIndex(name)
			if !numbered {
				opaque = true
				continue
			}
			if i < len(a.triggers) && !a.triggers[i].isResource() {
				owners = a.triggers[i : i+1]
			}
		}
		if len(owners) == 0 {
			differences = append(differences, fmt.Sprintf("no trigger defines its metric %s", a.Mask(name)))
		}
		for _, t := range owners {
			served[t] = true
		}
		if len(owners) == 1 {
			differences = append(differences, thresholdDifference(owners[0], metric)...)
		}
	}
	for _, t := range a.triggers {
		if !served[t] && (t.isResource() || !opaque) {
			differences = append(differences, fmt.Sprintf("it has no metric for %s", t))
		}
	}
	return differences
}

// thresholdParameters names the parameter that becomes the HPA's target, where a scaler has just one.
var thresholdParameters = map[string]string{
	"cpu": "value", "memory": "value", "prometheus": "threshold", "metrics-api": "targetValue", "kafka": "lagThreshold",
	"redis": "listLength", "rabbitmq": "value", "aws-sqs-queue": "queueLength", "azure-queue": "queueLength",
	"azure-servicebus": "messageCount", "kubernetes-workload": "value", "postgresql": "targetQueryValue",
}

func thresholdDifference(t *trigger, metric tree.Value) []string {
	want, err := strconv.ParseFloat(t.metadata[thresholdParameters[t.kind]], 64)
	if err != nil {
		return nil
	}
	for _, source := range [...]string{"external", "resource", "containerResource"} {
		target := metric.At(source, "target")
		quantity, err := resource.ParseQuantity(cmp.Or(target.At("averageUtilization").Text(), target.At("averageValue").Text(), target.At("value").Text()))
		const precision = 0.0011 // KEDA keeps thousandths
		if have := quantity.AsApproximateFloat64(); err == nil && math.Abs(have-want) > precision {
			return []string{fmt.Sprintf("its target for %s is %s, not %v", t, quantity.String(), want)}
		}
	}
	return nil
}

var hpaNoMetrics = Check{
	Doc: Doc{
		ID:      "hpa-no-metrics",
		Summary: "The HPA gets no metrics, so it does not scale",
		Cause: "For cpu and memory, metrics-server is absent or a container has no request; KEDA never polls these triggers, and stays Ready. " +
			"For other triggers, the way from the HPA through KEDA's metrics adapter is broken. New pods have no metrics for a while, " +
			"so for the first two minutes this is a warning, unless the cause is one that waiting cannot mend.",
		Fix: "Install metrics-server, add the request, or mend KEDA's metrics adapter, as the finding says.",
	},
	Run: func(a *Analysis) {
		active := a.scalingActive()
		if !active.isFalse() || active.reason == "ScalingDisabled" || !a.ref.Is(keda.ScaledObject) || a.paused() || a.terminating() || a.explained() {
			return
		}
		external := active.reason == "FailedGetExternalMetric"
		if external && (a.installation.MetricsDown || a.installation.OperatorDown) {
			return
		}
		n := note{message: "the HPA gets no metrics", evidence: []string{active.String()}, ref: a.hpa}
		lasting := !active.since.IsZero() && !a.within(settling, active.since)
		switch {
		case external && a.otherAdapter() != "":
			n.message, lasting = n.message+", because the external metrics API is served by "+a.otherAdapter()+", not by KEDA", true
			n.fix = "A cluster has one provider of external metrics. Switch the other one off, and apply KEDA's APIService again."
		case external:
			n.message += " from KEDA's metrics adapter"
			n.fix = "Check " + kubectl("get", metricsAPIRef) + ", then the logs of the adapter and the operator. Fallback does not cover this fault."
		case strings.Contains(active.message, "missing request for"):
			n.message, lasting = n.message+", because a container has no request to measure against", true
			n.fix = "Give every container a request for the resource, or set the trigger's containerName."
		case strings.Contains(active.message, "could not find the requested resource"):
			n.message, lasting = n.message+", because the cluster has no resource metrics API", true
			n.fix = "Install metrics-server, which cpu and memory triggers need."
		default:
			n.fix = "Check that the pods are ready, and that `kubectl top pods` shows them."
		}
		if !lasting {
			n.message += "; that is normal for a short while after a rollout"
		}
		a.report(errorIf(lasting), n)
	},
}
