package checks

import "slices"

// all is grouped by area. A check's place in it changes nothing.
var all = []Check{
	operatorDown, metricsAPIDown,
	applyDeadlock, admissionDenied,
	deletionStuck, notReconciled, recreateCycle,
	invalidSpec, unrecognizedFault,
	childMissing, childFailing, serviceMissing, servicePortMissing,
	targetMissing, targetNotScalable, scalingRefused, belowMinimum, replicasConflict,
	containerMissing, staleScalerCache, optionalRefRejected,
	authMissing, secretMissing, secretKeyMissing, configMapMissing, configMapKeyMissing,
	unknownScaler, triggerConfig, jobTemplateInvalid, ineffectiveSetting,
	triggerFailing,
	fallbackBlocked, fallbackActive, fallbackIneffective,
	retryPending, staleCondition,
	hpaRejected, autoscalerConflict, hpaMissing, hpaDrift, hpaNoMetrics,
	heldAtMaximum, withinTolerance, partitionCap,
	pauseValue, offPausedCount,
	requestsMissing, pauseBlocksWave, waveBeforeTarget, healthExprsMissing,
}

// All lists every check.
func All() []Check { return slices.Clone(all) }
