package findings

import (
	"fmt"
	"strconv"
	"time"

	"github.com/kedahealth/kedahealth/health"
	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/keda/scalers"
	"github.com/kedahealth/kedahealth/internal/report"
)

func annotationField(key string) []string { return []string{"metadata", "annotations", key} }

func (a *Analysis) switchedOn(key string) bool {
	v := a.obj.At("metadata", "annotations", key)
	return v.Exists() && keda.SwitchedOn(v.Text())
}

func (a *Analysis) pausedReplicasText() (string, bool) {
	v := a.obj.At("metadata", "annotations", keda.PausedReplicasAnnotation)
	return v.Text(), v.Exists() && a.ref.Is(keda.ScaledObject)
}

func (a *Analysis) pausedReplicas() (int64, bool) {
	text, set := a.pausedReplicasText()
	if !set {
		return 0, false
	}
	count, err := strconv.ParseInt(text, 10, 32)
	return count, err == nil && count >= 0
}

// paused reports whether KEDA has stopped scaling on purpose.
func (a *Analysis) paused() bool {
	if a.verdict.State == health.Degraded && a.buildFailed() {
		return false // before 2.18, KEDA needs working scalers to reach a paused count
	}
	_, pinned := a.pausedReplicasText()
	return a.verdict.State == health.Paused || pinned || a.switchedOn(keda.PausedAnnotation) && conditionOf(a.obj, "Paused").isTrue()
}

var pauseValue = Check{
	Doc: Doc{
		ID:      "pause-value",
		Summary: "A pause annotation does not do what it seems to say",
		Cause: "KEDA reads `false`, `False`, `FALSE`, `f`, `F` and `0` as off, and every other value as on: `no`, `off` and an empty " +
			"value all pause. The first releases to have `autoscaling.keda.sh/paused` pause on its mere presence, " +
			"and a release ignores an annotation that is newer than itself.",
		Fix: "Write `\"true\"` to pause, and remove the annotation to resume.",
	},
	Static: true,
	Run: func(a *Analysis) {
		switch {
		case a.ref.Is(keda.ScaledJob):
			a.checkSwitch(keda.PausedAnnotation, 11)
		case a.ref.Is(keda.ScaledObject):
			a.checkSwitch(keda.PausedAnnotation, 12)
			a.checkSwitch(keda.PausedScaleInAnnotation, 18)
			a.checkSwitch(keda.PausedScaleOutAnnotation, 18)
			a.checkSwitch(keda.ForceActivationAnnotation, 18)
		}
	},
}

// checkSwitch judges a boolean annotation that KEDA has read since 2.minor.
func (a *Analysis) checkSwitch(key string, minor int) {
	v := a.obj.At("metadata", "annotations", key)
	if !v.Exists() || scalers.IsPlaceholder(v.Text()) {
		return
	}
	n := note{field: annotationField(key), fix: `Remove the annotation, or write "true" if you mean it.`}
	on, err := strconv.ParseBool(v.Text())
	switch {
	case a.before(minor, 0), a.ready.reason != "" && conditionOf(a.obj, "Paused").kind == "": // that condition came with 2.11
		if !a.switchedOn(key) {
			return
		}
		n.message = "this release of KEDA ignores the annotation " + key
		n.fix = fmt.Sprintf("Upgrade KEDA to 2.%d or later, or remove the annotation.", minor)
	case err != nil:
		n.message = fmt.Sprintf("the annotation %s is %q, which KEDA reads as true", key, v.Text())
	case !on && key == keda.PausedAnnotation && a.before(13, 0) && !a.has(idStaleCondition):
		n.message = fmt.Sprintf("KEDA %s pauses whenever the annotation %s is present, even as %q", a.release(), key, v.Text())
	default:
		return
	}
	a.report(report.Warning, n)
}

var offPausedCount = Check{
	Doc: Doc{
		ID:      "off-paused-count",
		Summary: "The workload does not have the replica count that it is paused at",
		Cause: "KEDA sets the count once, when the pause begins. A later deploy that sets `spec.replicas` is not undone, " +
			"and before 2.18.2 a race can end the pause's work early. For the first minute of a pause this is a warning.",
		Fix: "Scale the workload by hand, and keep `spec.replicas` out of its manifest.",
	},
	Run: func(a *Analysis) {
		want, pinned := a.pausedReplicas()
		have, known := a.target.value().At("spec", "replicas").Integer()
		if !pinned || !known || have == want || a.verdict.State != health.Paused || a.explained() || a.installation.OperatorDown {
			return
		}
		began := latest(a.created(), a.events.newest("ScaledObjectPaused", "KEDAScalersStopped").last)
		a.report(errorIf(!a.within(time.Minute, began)), note{
			message: fmt.Sprintf("it is paused at %s, but %s has %d", replicas(want), a.target.to, have),
			fix: fmt.Sprintf("Run %s, and keep spec.replicas out of the workload's manifest.",
				kubectl("scale", a.target.to, "--replicas="+strconv.FormatInt(want, 10))),
			evidence: []string{fmt.Sprintf("%s: %q", keda.PausedReplicasAnnotation, a.annotation(keda.PausedReplicasAnnotation))},
			ref:      a.target,
		})
	},
}
