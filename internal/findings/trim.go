package findings

import (
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/tree"
)

// shape lists the fields to keep. A nil shape keeps the whole value, and a shape
// applies to each item of a list.
type shape map[string]shape

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// What the checks read of each kind.
var (
	conditionsShape = shape{"type": nil, "status": nil, "reason": nil, "message": nil, "lastTransitionTime": nil, "lastUpdateTime": nil}
	ownersShape     = shape{"apiVersion": nil, "kind": nil, "name": nil, "uid": nil}
	involvedShape   = shape{"apiVersion": nil, "kind": nil, "name": nil, "namespace": nil, "uid": nil}
	podShape        = shape{"spec": {"containers": {
		"name": nil, "envFrom": nil, "env": {"name": nil, "valueFrom": nil}, "resources": nil,
	}}}

	identityShape = shape{"name": nil, "namespace": nil, "uid": nil, "resourceVersion": nil, "creationTimestamp": nil}
	metadataShape = with(identityShape, shape{
		"generation": nil, "deletionTimestamp": nil, "ownerReferences": ownersShape, "labels": {versionLabel: nil},
	})
	kedaShape = shape{
		"metadata": with(metadataShape, shape{"labels": nil, "annotations": nil, "finalizers": nil}),
		"spec":     nil, "status": nil,
	}
	workloadShape = shape{
		"metadata": metadataShape,
		"spec":     {"replicas": nil, "template": podShape},
	}
	hpaShape = shape{
		"metadata": metadataShape,
		"spec":     {"scaleTargetRef": nil, "minReplicas": nil, "maxReplicas": nil, "metrics": metricsShape},
		"status":   {"conditions": conditionsShape, "currentReplicas": nil, "lastScaleTime": nil},
	}
	metricsShape = shape{
		"type": nil, "resource": nil, "containerResource": nil,
		"external": {"metric": {"name": nil}, "target": nil},
	}
	eventShape = shape{
		"metadata": identityShape, "type": nil, "reason": nil, "series": nil, "eventTime": nil,
		"involvedObject": involvedShape, "message": nil, "count": nil, "firstTimestamp": nil, "lastTimestamp": nil,
		"regarding": involvedShape, "note": nil, "deprecatedCount": nil, "deprecatedFirstTimestamp": nil, "deprecatedLastTimestamp": nil,
	}
	serviceShape    = shape{"metadata": identityShape, "spec": {"type": nil, "ports": {"name": nil, "port": nil}}}
	leaseShape      = shape{"metadata": identityShape, "spec": nil}
	apiServiceShape = shape{"metadata": metadataShape, "spec": {"service": nil}, "status": {"conditions": conditionsShape}}
	deliveryShape   = shape{
		"metadata": identityShape,
		"spec":     {"kubeConfig": {}, "targetNamespace": nil, "destination": {"namespace": nil, "server": nil, "name": nil}},
		"status": {
			"conditions": conditionsShape, "sync": {"status": nil},
			"operationState": {"phase": nil, "message": nil, "syncResult": {"resources": {
				"kind": nil, "namespace": nil, "name": nil, "status": nil, "message": nil,
			}}},
		},
	}
)

// Trim returns only what verdicts and checks read of an object, for a cache or a dump.
// Secrets and ConfigMaps keep their keys and lose their values, and so do a container's
// variables. Messages and trigger metadata are not masked. The result shares memory
// with its argument, which is not changed; trimming twice changes nothing.
func Trim(u *unstructured.Unstructured) *unstructured.Unstructured {
	kind := object.RefOf(u).GroupKind()
	var kept map[string]any
	switch _, ours := keda.KindOf(kind); {
	case ours:
		kept = trimKEDA(u)
	case kind == object.Secret, kind == object.ConfigMap:
		kept = shape{"metadata": identityShape}.fieldsOf(u.Object)
		kept["data"] = keysOf(tree.Of(u))
	case kind == object.Event:
		kept = eventShape.fieldsOf(u.Object)
	case kind == object.HPA:
		kept = hpaShape.fieldsOf(u.Object)
	case kind == object.Service:
		kept = serviceShape.fieldsOf(u.Object)
	case kind == object.Lease:
		kept = leaseShape.fieldsOf(u.Object)
	case kind == object.APIService:
		kept = apiServiceShape.fieldsOf(u.Object)
	case IsDelivery(kind):
		kept = deliveryShape.fieldsOf(u.Object)
	default:
		kept = trimWorkload(u)
	}
	kept["apiVersion"], kept["kind"] = u.GetAPIVersion(), u.GetKind()
	return &unstructured.Unstructured{Object: kept}
}

func trimKEDA(u *unstructured.Unstructured) map[string]any {
	kept := kedaShape.fieldsOf(u.Object)
	metadata := tree.From(kept).At("metadata")
	if annotations := metadata.At("annotations").Fields(); annotations[lastApplied] != nil {
		annotations = maps.Clone(annotations)
		delete(annotations, lastApplied)
		metadata.Fields()["annotations"] = annotations
	}
	if job := tree.Of(u).At("spec", "jobTargetRef"); job.Exists() {
		kept["spec"] = with(tree.Of(u).At("spec").Fields(), map[string]any{"jobTargetRef": shape{"template": podShape}.of(job.Raw())})
	}
	if vault := tree.Of(u).At("spec", "hashiCorpVault"); vault.Exists() { // its credential may be a literal token
		kept["spec"] = with(tree.Of(u).At("spec").Fields(), map[string]any{"hashiCorpVault": shape{"secrets": nil}.of(vault.Raw())})
	}
	return kept
}

// trimWorkload keeps, of the two bulky records of who set what, only who set spec.replicas.
func trimWorkload(u *unstructured.Unstructured) map[string]any {
	kept := workloadShape.fieldsOf(u.Object)
	metadata := tree.From(kept).At("metadata").Fields()
	if metadata == nil {
		return kept
	}
	var managers []any
	for _, entry := range replicaManagers(tree.Of(u)) {
		managers = append(managers, shape{"manager": nil, "operation": nil, "fieldsV1": {"f:spec": {"f:replicas": nil}}}.of(entry.Raw()))
	}
	if managers != nil {
		metadata["managedFields"] = managers
	}
	if replicas, ok := appliedReplicas(tree.Of(u)); ok {
		metadata["annotations"] = map[string]any{lastApplied: fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas), argoTracking: "true"}
	}
	return kept
}

// keysOf returns the keys of a Secret or ConfigMap, with empty values.
func keysOf(obj tree.Value) map[string]any {
	keys := map[string]any{}
	for _, section := range [...]string{"data", "stringData"} {
		for key := range obj.At(section).Fields() {
			keys[key] = ""
		}
	}
	return keys
}

func (s shape) of(raw any) any {
	if s == nil {
		return raw
	}
	switch raw := raw.(type) {
	case map[string]any:
		return s.fieldsOf(raw)
	case []any:
		items := make([]any, len(raw))
		for i, item := range raw {
			items[i] = s.of(item)
		}
		return items
	}
	return nil
}

func (s shape) fieldsOf(fields map[string]any) map[string]any {
	kept := map[string]any{}
	for key, inner := range s {
		if field := inner.of(fields[key]); field != nil {
			kept[key] = field
		}
	}
	return kept
}

// with returns a copy of base with more entries.
func with[M ~map[string]V, V any](base, more M) M {
	merged := maps.Clone(base)
	maps.Copy(merged, more)
	return merged
}
