// Package findings says why a KEDA object does not work, from the objects around it.
//
// [Analyze] explains a live object and [Review] a manifest. Both follow the object's
// chain through a World, then run the list in [Checks], root causes first. Nothing
// here contacts a cluster or prints.
package findings

import "slices"

// Doc describes one finding id. The pages in docs/findings are made from it.
type Doc struct {
	ID string
	// Summary is one line without a full stop, for tables.
	Summary string
	// Cause and Fix are Markdown paragraphs.
	Cause, Fix string
}

// Check is the one source of findings with its id.
type Check struct {
	Doc
	// Static is set when it needs no status, so that [Review] runs it too.
	Static bool
	// Run is nil for an id that [Survey] or the review of a whole change reports.
	Run func(*Analysis)
}

// The ids that checks ask each other about.
const (
	idRetryPending    = "retry-pending"
	idTriggerFailing  = "trigger-failing"
	idFallbackBlocked = "fallback-blocked"
	idStaleCondition  = "stale-condition"
	idUnknownScaler   = "unknown-scaler"
	idInvalidSpec     = "invalid-spec"
	idTriggerConfig   = "trigger-config"
)

// checks runs in this order: that in which KEDA meets the faults, so causes come before symptoms.
var checks = []Check{
	operatorDown, metricsAPIDown,
	applyDeadlock, admissionDenied,
	deletionStuck,
	invalidSpec, unknownScaler,
	childMissing, childFailing,
	targetMissing, targetNotScalable, containerMissing, serviceMissing,
	staleScalerCache, optionalRefRejected,
	authMissing, secretMissing, secretKeyMissing, configMapMissing, configMapKeyMissing,
	retryPending, hpaRejected, triggerConfig, triggerFailing,
	fallbackBlocked, fallbackActive, fallbackIneffective,
	scalingRefused, notReconciled, staleCondition,
	autoscalerConflict, hpaMissing, hpaDrift, hpaNoMetrics,
	belowMinimum, offPausedCount, replicasInGit,
	pauseValue, recreateCycle, unrecognizedFault,
	requestsMissing, pauseBlocksWave, waveBeforeTarget, healthExprsMissing,
}

// Checks lists every check, in the order in which they run.
func Checks() []Check { return slices.Clone(checks) }
