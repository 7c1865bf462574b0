// Package findings gives the old names of what is now in packages diagnose and checks, until its callers have moved.
package findings

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/internal/checks"
	"github.com/kedahealth/kedahealth/internal/diagnose"
	"github.com/kedahealth/kedahealth/internal/gitops"
	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/object"
)

type (
	Analysis = checks.Analysis
	Check    = checks.Check
	Finding  = checks.Result
)

const (
	InvalidSpec        = checks.InvalidSpec
	TargetMissing      = checks.TargetMissing
	TargetNotScalable  = checks.TargetNotScalable
	ApplyDeadlock      = checks.ApplyDeadlock
	ReplicasConflict   = checks.ReplicasConflict
	AutoscalerConflict = checks.AutoscalerConflict
	RequestsMissing    = checks.RequestsMissing
	PauseBlocksWave    = checks.PauseBlocksWave
	WaveBeforeTarget   = checks.WaveBeforeTarget
	HealthExprsMissing = checks.HealthExprsMissing
)

var (
	Analyze         = checks.Analyze
	Review          = checks.Review
	Survey          = checks.Survey
	Vanished        = checks.Vanished
	Checks          = checks.All
	Trim            = diagnose.Trim
	LastFailedReads = diagnose.LastFailedReads
	DeliveryKinds   = gitops.Deployers
	IsDelivery      = gitops.IsDeployer
	DenialIn        = gitops.DenialIn
)

func Denied(u *unstructured.Unstructured) (object.Ref, bool) {
	d, denied := gitops.DenialOf(u)
	return d.Object, denied
}

func LacksScale(target object.Ref) bool {
	return keda.Target{GroupVersionKind: target.GroupKind().WithVersion("")}.LacksScale()
}
