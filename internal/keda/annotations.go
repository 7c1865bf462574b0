package keda

import "strconv"

// The annotations through which people steer KEDA and its HTTP add-on.
const (
	PausedAnnotation          = "autoscaling.keda.sh/paused"
	PausedReplicasAnnotation  = "autoscaling.keda.sh/paused-replicas"
	PausedScaleInAnnotation   = "autoscaling.keda.sh/paused-scale-in"
	PausedScaleOutAnnotation  = "autoscaling.keda.sh/paused-scale-out"
	ForceActivationAnnotation = "autoscaling.keda.sh/force-activation"
	// SkipChildAnnotation, when exactly "true", keeps the add-on from making a ScaledObject.
	SkipChildAnnotation = "httpscaledobject.keda.sh/skip-scaledobject-creation"
	// OrphanChildAnnotation, when "true", lets that ScaledObject outlive its parent, from add-on 0.14 on.
	OrphanChildAnnotation = "httpscaledobject.keda.sh/orphan-scaledobject"
)

// SwitchedOn reads the value of a boolean annotation as KEDA does: whatever is not plainly false is true.
func SwitchedOn(value string) bool {
	on, err := strconv.ParseBool(value)
	return on || err != nil
}
