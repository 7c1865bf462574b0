package cluster

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/tree"
)

// Members returns those of the objects that a Kustomization, HelmRelease or Application
// manages itself, rather than through another of its kind.
func Members(owner *unstructured.Unstructured, objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	m, ok := managerOf(object.RefOf(owner).GroupKind())
	if !ok {
		return nil
	}
	inventory := m.read(owner)
	if inventory.remote {
		return nil
	}
	listed := make(map[object.Ref]bool, len(inventory.objects))
	for _, ref := range inventory.objects {
		listed[ref] = true
	}
	return slices.DeleteFunc(slices.Clone(objects), func(obj *unstructured.Unstructured) bool {
		labelled := len(inventory.labels) > 0
		for key, value := range inventory.labels {
			labelled = labelled && tree.Of(obj).At("metadata", "labels", key).Text() == value
		}
		// A child inherits its parent's labels.
		return !listed[object.RefOf(obj)] && (!labelled || len(obj.GetOwnerReferences()) > 0)
	})
}
