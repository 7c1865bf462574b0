package findings

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kedahealth/kedahealth/health"
	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/report"
	"github.com/kedahealth/kedahealth/internal/tree"
)

// controller names what should act on the object.
func (a *Analysis) controller() string {
	if a.ref.Group == keda.HTTPGroup {
		return "the HTTP add-on's operator"
	}
	return "KEDA's operator"
}

// controllerDown reports whether the object's controller is known not to run.
func (a *Analysis) controllerDown() bool {
	return a.installation.OperatorDown && a.ref.Group != keda.HTTPGroup
}

var deletionStuck = Check{
	Doc: Doc{
		ID:      "deletion-stuck",
		Summary: "A finalizer holds up the object's deletion",
		Cause: "The controller that should remove the finalizer is gone, is backing off, or (before 2.10.1) is refused by KEDA's own webhook. " +
			"The namespace cannot be deleted either. For the first two minutes this is only information.",
		Fix: "Bring the controller back. If it is gone for good, remove the finalizer with the command in the finding; " +
			"the workload then keeps its present replica count.",
	},
	Run: func(a *Analysis) {
		finalizers := a.obj.At("metadata", "finalizers").List()
		if !a.terminating() || len(finalizers) == 0 {
			return
		}
		since := a.obj.At("metadata", "deletionTimestamp").Time()
		names := make([]string, len(finalizers))
		for i, finalizer := range finalizers {
			names[i] = finalizer.Text()
		}
		n := note{
			message: fmt.Sprintf("it was deleted at %s, and waits for the finalizer %s", stamp(since), strings.Join(names, ", ")),
			fix:     "Check the controller that owns the finalizer.",
			field:   []string{"metadata", "finalizers"},
		}
		if i := slices.IndexFunc(names, func(name string) bool { return strings.HasSuffix(name, ".keda.sh") }); i >= 0 {
			// The test keeps the patch from removing another finalizer if the list has changed.
			patch := fmt.Sprintf(`[{"op":"test","path":"/metadata/finalizers/%d","value":%q},{"op":"remove","path":"/metadata/finalizers/%[1]d"}]`, i, names[i])
			n.fix = fmt.Sprintf("Check that %s runs. If it is gone for good, release the object: %s.",
				a.controller(), kubectl("patch", a.ref, "--type=json", "-p", patch))
		}
		if a.within(settling, since) {
			a.report(report.Info, n)
		} else {
			a.report(errorIf(!a.controllerDown()), n)
		}
	},
}

var notReconciled = Check{
	Doc: Doc{
		ID:      "not-reconciled",
		Summary: "No controller has handled the object",
		Cause: "It still has no status, or only the first empty one, two minutes after it was created. The operator is down or hangs, does not watch its namespace or labels " +
			"(`WATCH_NAMESPACE`, `WATCH_LABEL_SELECTOR`), or is refused by the webhook when it adds its finalizer.",
		Fix: "Check that the operator runs, what it watches, and its log.",
	},
	Run: func(a *Analysis) {
		// KEDA's first write holds conditions without a reason, before it has looked at anything.
		judged := slices.ContainsFunc(a.obj.At("status", "conditions").List(), func(c tree.Value) bool {
			return c.At("reason").Text() != "" && c.At("reason").Text() != "PendingCreation"
		})
		if a.verdict.State != health.Progressing || judged || a.explained() || a.controllerDown() {
			return
		}
		if created := a.created(); !created.IsZero() && !a.within(settling, created) {
			a.report(report.Error, note{
				message: fmt.Sprintf("it was created at %s, and %s has not said whether it works", stamp(created), a.controller()),
				fix:     fmt.Sprintf("Check that %s runs and watches this namespace, then look for the object in its log.", a.controller()),
			})
		}
	},
}

var childMissing = Check{
	Doc: Doc{
		ID:      "child-missing",
		Summary: "An HTTPScaledObject has no ScaledObject",
		Cause: "The add-on scales through a ScaledObject of the same name. Either the API server refuses to create it, and the finding quotes why, " +
			"or something deleted it. The add-on stays Ready after a deletion.",
		Fix: "Mend what the refusal names. Otherwise check that the add-on's operator runs, and find the deleter in the audit log.",
	},
	Run: func(a *Analysis) {
		if a.child == nil || a.child.found() || a.terminating() || a.explained() {
			return
		}
		if refusal, refused := a.childRefusal(); refused {
			a.report(report.Error, note{
				message:  "the add-on cannot create its ScaledObject: " + oneLine(a.Mask(refusal.message)),
				fix:      "Correct the field of this object that the error is about (maxReplicaCount comes from spec.replicas.max), or remove what it conflicts with.",
				evidence: []string{refusal.String()},
				ref:      a.child,
			})
		} else if a.child.missing() && a.verdict.State == health.Healthy {
			n := a.absence(a.child, "so nothing scales the workload, although the add-on says Ready")
			n.fix = "Check that the add-on's operator runs, which makes it again. The API server's audit log shows who deleted it."
			a.report(report.Error, n)
		}
	},
}

// childRefusal returns the add-on's error, if the verdict says that it is current.
func (a *Analysis) childRefusal() (condition, bool) {
	if a.verdict.State != health.Degraded && a.verdict.State != health.Failed {
		return condition{}, false
	}
	for _, v := range slices.Backward(a.obj.At("status", "conditions").List()) {
		if c := conditionFrom(v); c.reason == "CreateError" || c.reason == "ErrorCreatingAppScaledObject" {
			return c, true
		}
	}
	return condition{}, false
}

var childFailing = Check{
	Doc: Doc{
		ID:      "child-failing",
		Summary: "The ScaledObject of an HTTPScaledObject does not work",
		Cause:   "The add-on never reads its ScaledObject's status, so it says Ready whatever happens there. The finding carries the child's own cause.",
		Fix:     "Follow the child's fix. Make edits on the HTTPScaledObject, because the add-on overwrites its child.",
	},
	Run: func(a *Analysis) {
		if a.below == nil || a.terminating() {
			return
		}
		if refusal, refused := a.childRefusal(); refused {
			a.report(report.Error, note{
				message:  "the add-on cannot update its ScaledObject: " + oneLine(a.Mask(refusal.message)),
				fix:      "Correct the field of this object that the error is about.",
				evidence: []string{refusal.String()},
				ref:      a.child,
			})
			return
		}
		state := a.below.verdict.State
		if len(a.below.Findings) == 0 {
			if state == health.Progressing {
				a.report(report.Warning, note{
					message: fmt.Sprintf("its %s is not ready yet: %s", a.child.to, oneLine(a.Mask(a.below.verdict.Message))),
					fix:     "Wait for KEDA to handle it.",
					ref:     a.child,
				})
			}
			return
		}
		cause := a.below.Findings[0]
		broken := cause.Severity == report.Error || state == health.Degraded || state == health.Failed
		if !broken && state != health.Progressing {
			return // a warning on a child that works is the child's own
		}
		n := note{
			message:  fmt.Sprintf("its %s does not work (%s): %s", a.child.to, cause.ID, cause.Message),
			fix:      cause.Fix,
			evidence: cause.Evidence,
			ref:      a.child,
		}
		if cause.ID == idInvalidSpec {
			n.fix = "Correct the HTTPScaledObject, from which the add-on writes the child; its bounds come from spec.replicas."
		}
		a.report(errorIf(broken), n)
	},
}

// Child returns the ScaledObject whose cause an HTTPScaledObject's findings carry.
func (a *Analysis) Child() (object.Ref, bool) {
	if a.below == nil {
		return object.Ref{}, false
	}
	return a.child.to, true
}

const idRecreateCycle = "recreate-cycle"

var recreateCycle = Check{
	Doc: Doc{
		ID:      idRecreateCycle,
		Summary: "The object keeps being deleted and created again",
		Cause: "Recent Events name earlier objects of the same name. Neither KEDA nor the HTTP add-on deletes these objects unasked, so " +
			"something else does: perhaps a tool that prunes by a label which the add-on copied, or two tools that manage one object. " +
			"The finding lists what was seen, and does not guess.",
		Fix: "Find the deleter in the API server's audit log.",
	},
	Run: func(a *Analysis) {
		ref, earlier, exists := a.ref, a.events.earlier, true
		switch {
		case a.below != nil:
			ref, earlier = a.child.to, a.below.events.earlier
		case a.child.missing():
			ref, earlier, exists = a.child.to, a.historyOf(a.child.to, "").own, false
		}
		a.reportCycle(ref, earlier, exists)
	},
}

// life is the trace that one deleted object left in Events.
type life struct {
	uid         string
	first, last time.Time
	deleted     bool
}

func (a *Analysis) reportCycle(ref object.Ref, earlier []event, exists bool) {
	const (
		memory = 15 * time.Minute
		brief  = time.Minute
		listed = 5
	)
	var lives []life
	for _, e := range earlier {
		i := slices.IndexFunc(lives, func(l life) bool { return l.uid == e.uid })
		if i < 0 {
			if !a.within(memory, e.last) {
				continue
			}
			i, lives = len(lives), append(lives, life{uid: e.uid, first: e.first, last: e.last})
		}
		if e.first.Before(lives[i].first) {
			lives[i].first = e.first
		}
		lives[i].deleted = lives[i].deleted || strings.HasSuffix(e.reason, "Deleted")
	}
	// One earlier life is an ordinary redeploy, unless it was cut short and nothing followed.
	if len(lives) == 0 || len(lives) == 1 && (exists || lives[0].last.Sub(lives[0].first) > brief) {
		return
	}
	n := note{
		message: fmt.Sprintf("%s was recently created and deleted again, %d times", ref, len(lives)),
		fix:     "KEDA and the add-on do not do this. Find the deleter in the API server's audit log, by these UIDs and times.",
	}
	if len(lives) == 1 {
		n.message = fmt.Sprintf("%s was deleted soon after it was created", ref)
	}
	for _, l := range lives[:min(len(lives), listed)] {
		line := fmt.Sprintf("UID %s has Events from %s to %s", l.uid, stamp(l.first), stamp(l.last))
		if l.deleted {
			line += ", and KEDA finalized it"
		}
		n.evidence = append(n.evidence, line)
	}
	a.report(report.Warning, n)
}

// Vanished explains a ScaledObject, ScaledJob or HTTPScaledObject that does not exist,
// from the Events that it left. It has no findings if there are none to go by.
func Vanished(w object.World, kind keda.Kind, namespace, name string) *Analysis {
	a := begin(w, placeholder(kind.GroupVersion().String(), object.NewRef(kind.GroupKind(), namespace, name)))
	a.live, a.running = true, idRecreateCycle
	traced := a.ref
	if a.ref.Is(keda.HTTPScaledObject) { // the add-on records no Events
		traced = object.NewRef(keda.ScaledObject.GroupKind(), namespace, name)
	}
	if a.get(traced).Presence != object.Found {
		a.reportCycle(traced, a.historyOf(traced, "").own, false)
	}
	return a
}
