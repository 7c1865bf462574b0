package findings

import (
	"fmt"
	"strings"
	"time"

	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/report"
)

var staleCondition = Check{
	Doc: Doc{
		ID:      idStaleCondition,
		Summary: "A condition no longer tells the truth",
		Cause: "KEDA can leave Paused=True behind after a pause, Fallback=True after the source has recovered (before 2.20), " +
			"a trigger error on a ScaledJob (2.14.1 to 2.16.0), Ready=Unknown on a ScaledJob that runs (seen on 2.11), or Ready=False with the success message (2.7). " +
			"Tools that read the condition, such as Argo CD's bundled check, then hold up deploys.",
		Fix: "Make KEDA write the condition again: pause and resume the object, or edit its spec. The finding says which.",
	},
	Run: func(a *Analysis) {
		if !a.hasTriggers() || a.terminating() {
			return
		}
		a.checkPausedCondition()
		switch {
		case a.staleFallback():
			proof := "no entry of status.health is Failing"
			if a.restsDespiteFallback() {
				proof = "the workload is at zero, not at its fallback count"
			}
			a.report(report.Warning, note{
				message:  "it says that fallback is active, but no trigger is failing",
				fix:      "Upgrade KEDA to 2.20 or later. Until then the condition clears when the workload is next active.",
				evidence: []string{conditionOf(a.obj, "Fallback").String(), proof},
			})
		case a.stalePartialError():
			a.report(report.Warning, note{
				message:  "it says that a trigger is failing, but the triggers have recovered",
				fix:      "Upgrade KEDA to 2.16.1 or later. Until then, edit the spec or run " + a.restartOperator() + ".",
				evidence: []string{a.ready.String(), conditionOf(a.obj, "Active").String()},
			})
		case a.ref.Is(keda.ScaledJob) && a.unseen() && strings.HasPrefix(conditionOf(a.obj, "Active").reason, "Scaler") && !a.explained():
			a.report(report.Warning, note{
				message:  "it says that KEDA has not checked it, but its triggers are being polled: the first poll has overwritten Ready",
				fix:      "Edit the spec or run " + a.restartOperator() + ".",
				evidence: []string{a.ready.String(), conditionOf(a.obj, "Active").String()},
			})
		case a.ready.isFalse() && a.ready.reason == "ScaledObjectReady" && !a.explained():
			a.report(report.Warning, note{
				message:  "the triggers have recovered, but KEDA 2.7 writes Ready=False when they do",
				fix:      "Upgrade KEDA to 2.8 or later. Until then, edit the spec or run " + a.restartOperator() + ".",
				evidence: []string{a.ready.String()},
			})
		}
	},
}

func (a *Analysis) checkPausedCondition() {
	condition := conditionOf(a.obj, "Paused")
	oneWay := a.ref.Is(keda.ScaledObject) && (a.switchedOn(keda.PausedScaleInAnnotation) || a.switchedOn(keda.PausedScaleOutAnnotation))
	if !condition.isTrue() || a.paused() || oneWay {
		return
	}
	n := note{
		message: "it says that it is paused, but no annotation asks for a pause",
		fix: fmt.Sprintf("Pause and resume it: %s, then %s.",
			kubectl("annotate", a.ref, "--overwrite", keda.PausedAnnotation+"=true"), kubectl("annotate", a.ref, keda.PausedAnnotation+"-")),
		evidence: []string{condition.String()},
	}
	switch present := a.obj.At(annotationField(keda.PausedAnnotation)...).Exists(); {
	case present && (a.hpa.missing() || a.before(13, 0)):
		n.message = fmt.Sprintf("it is still paused although %s is %q: before 2.13, KEDA pauses on the annotation's mere presence",
			keda.PausedAnnotation, a.annotation(keda.PausedAnnotation))
		n.fix = "Remove the annotation: " + kubectl("annotate", a.ref, keda.PausedAnnotation+"-") + "."
	case a.hpa.found():
		n.evidence = append(n.evidence, a.hpa.to.String()+" exists, which a pause would have deleted")
	}
	a.report(report.Warning, n)
}

// staleFallback reports a Fallback=True that the failure counts contradict.
func (a *Analysis) staleFallback() bool {
	if !conditionOf(a.obj, "Fallback").isTrue() || a.paused() || a.buildFailed() {
		return false
	}
	if !a.obj.At("spec", "fallback").Exists() {
		return a.ready.isTrue() && len(a.failingMetrics()) == 0
	}
	if a.restsDespiteFallback() {
		return true // the counts froze when the HPA came to rest
	}
	if len(a.obj.At("status", "health").Fields()) == 0 || len(a.failingMetrics()) > 0 {
		return false
	}
	// Before 2.17 the loop engages fallback on the first error, ahead of the counts.
	last := a.lastScalerError()
	return !a.within(eventGap, last.last) || a.activeSince(last.last)
}

// stalePartialError reports the PartialTriggerError that 2.14.1 to 2.16.0 never clear from a ScaledJob.
func (a *Analysis) stalePartialError() bool {
	if !a.ref.Is(keda.ScaledJob) || a.ready.reason != "PartialTriggerError" || a.release().AtLeast(16, 1) {
		return false
	}
	if !conditionOf(a.obj, "Active").isTrue() || a.obj.At("spec", "minReplicaCount").IntegerOr(0) > 0 {
		return false
	}
	if len(a.triggers) == 1 {
		return true // one trigger cannot both fail and find work
	}
	// A poll that fails records that before its Jobs, so Jobs alone mean polls that passed.
	last := a.lastScalerError()
	return last.exists() && !a.obj.At("status", "triggersTypes").Exists() &&
		a.events.newest("KEDAJobsCreated").last.Sub(last.last) > 3*a.pollingInterval()+10*time.Second
}

var retryPending = Check{
	Doc: Doc{
		ID:      idRetryPending,
		Summary: "The cause is gone, but KEDA has not tried again yet",
		Cause: "KEDA's error names a workload, Secret or ConfigMap that exists by now. KEDA watches none of these, and retries " +
			"with a delay that grows to about 17 minutes. After a custom resource changes version, the operator may never notice.",
		Fix: "Wait, edit the object's spec, or restart the operator.",
	},
	Run: func(a *Analysis) {
		r := a.complaint().among(a.env.sources)
		if a.failure.unreadable() {
			r = nil
		}
		if (a.targetRejected() || a.targetUnread() && notFound.MatchString(a.ready.message)) && !a.targetUnscalable() {
			r = a.target
		}
		if !r.found() || a.explained() {
			return
		}
		fix := "Wait for the next retry, at most about 17 minutes. To force one, edit the spec or run " + a.restartOperator() + "."
		if r == a.target && r.to.Group != object.Deployment.Group {
			fix += " If the error stays, check that the kind has a scale subresource."
		}
		a.report(report.Warning, note{
			message:  fmt.Sprintf("KEDA could not find %s, but it exists now", r.to),
			fix:      fix,
			evidence: append([]string{a.ready.String()}, a.failure.evidence...),
			ref:      r,
		})
	},
}

// unreadable reports an error that is about the operator's rights, not about what exists.
func (f failure) unreadable() bool { return strings.Contains(f.text, "forbidden") }
