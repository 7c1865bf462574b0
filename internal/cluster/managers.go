package cluster

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kedahealth/kedahealth/adapters/argocd"
	"github.com/kedahealth/kedahealth/adapters/flux"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/tree"
)

// manager is a kind through which Flux or Argo CD manages other objects.
type manager struct {
	kind    schema.GroupKind
	version string
	names   []string
	read    func(*unstructured.Unstructured) inventory
}

func managers() []manager {
	return []manager{
		{flux.Kustomization, "v1", []string{"kustomization", "kustomizations", "ks"}, kustomizationInventory},
		{flux.HelmRelease, "v2", []string{"helmrelease", "helmreleases", "hr"}, fluxInventory},
		{argocd.Application, "v1alpha1", []string{"application", "applications", "app", "apps"}, applicationInventory},
	}
}

func managerOf(kind schema.GroupKind) (manager, bool) {
	for _, m := range managers() {
		if m.kind == kind {
			return m, true
		}
	}
	return manager{}, false
}

// inventory is what a manager says about the objects that it manages.
type inventory struct {
	objects []object.Ref
	// labels selects further objects, which are most likely in namespace.
	labels    labels.Set
	namespace string
	// incomplete is set while the controller has yet to act on the spec.
	incomplete bool
	// remote is set when the objects are in another cluster.
	remote bool
}

// Managed lists the objects of every kind that the status of a Kustomization,
// HelmRelease or Application names. Older HelmReleases name none.
func Managed(obj *unstructured.Unstructured) []object.Ref {
	m, ok := managerOf(object.RefOf(obj).GroupKind())
	if !ok {
		return nil
	}
	return m.read(obj).objects
}

func kustomizationInventory(obj *unstructured.Unstructured) inventory {
	result := fluxInventory(obj)
	// A first apply that fails partway records nothing. Otherwise the list is
	// better than labels, which children inherit.
	if len(result.objects) > 0 {
		result.labels = nil
	}
	return result
}

// fluxInventory adds Flux's labels to its list, which for a HelmRelease is new
// in Flux 2.8 and is not written while Helm waits.
func fluxInventory(obj *unstructured.Unstructured) inventory {
	ref := object.RefOf(obj)
	result := inventory{
		labels:    labels.Set{ref.Group + "/name": ref.Name, ref.Group + "/namespace": ref.Namespace},
		namespace: cmp.Or(tree.Of(obj).At("spec", "targetNamespace").Text(), ref.Namespace),
		remote:    tree.Of(obj).At("spec", "kubeConfig").Exists(),
	}
	for _, entry := range tree.Of(obj).At("status", "inventory", "entries").List() {
		// An id is namespace_name_group_kind. Only RBAC names add underscores.
		if id := strings.Split(entry.At("id").Text(), "_"); len(id) == 4 {
			result.objects = append(result.objects, object.NewRef(schema.GroupKind{Group: id[2], Kind: id[3]}, id[0], id[1]))
		}
	}
	result.incomplete = !tree.Of(obj).At("spec", "suspend").IsTrue() && !fluxHasApplied(obj)
	return result
}

// fluxHasApplied reports whether Flux has got as far as it can with the present
// spec, or as far as the health check, which a KEDA object may be holding up.
func fluxHasApplied(obj *unstructured.Unstructured) bool {
	for _, condition := range tree.Of(obj).At("status", "conditions").List() {
		seen, stamped := condition.At("observedGeneration").Integer()
		if stamped && seen < obj.GetGeneration() {
			continue
		}
		waiting := condition.At("status").Text() == "Unknown" || condition.At("reason").Text() == "DependencyNotReady"
		if condition.At("type").Text() == "Ready" && !waiting || condition.At("type").Text() == "Healthy" && condition.At("status").Text() == "Unknown" {
			return true
		}
	}
	return false
}

func applicationInventory(obj *unstructured.Unstructured) inventory {
	server, name := tree.Of(obj).At("spec", "destination", "server").Text(), tree.Of(obj).At("spec", "destination", "name").Text()
	result := inventory{
		remote:     server != "" && !strings.HasPrefix(server, "https://kubernetes.default.svc") || name != "" && name != "in-cluster",
		incomplete: tree.Of(obj).At("status", "sync", "status").Text() == "",
	}
	for _, entry := range tree.Of(obj).At("status", "resources").List() {
		if !entry.At("requiresPruning").IsTrue() && !entry.At("hook").IsTrue() {
			result.objects = append(result.objects, object.NewRef(schema.GroupKind{Group: entry.At("group").Text(), Kind: entry.At("kind").Text()}, entry.At("namespace").Text(), entry.At("name").Text()))
		}
	}
	return result
}

func remoteError(ref object.Ref) error {
	return fmt.Errorf("%s deploys to another cluster; select its objects there with --context", ref)
}
