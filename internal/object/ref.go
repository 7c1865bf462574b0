package object

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/tree"
)

// Ref names an object. It is comparable, to serve as a map key.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// The kinds beside KEDA's own that checks look up. A scale target may be of any kind.
var (
	Secret     = schema.GroupKind{Kind: "Secret"}
	ConfigMap  = schema.GroupKind{Kind: "ConfigMap"}
	Service    = schema.GroupKind{Kind: "Service"}
	Event      = schema.GroupKind{Kind: "Event"}
	Deployment = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	HPA        = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	Lease      = schema.GroupKind{Group: "coordination.k8s.io", Kind: "Lease"}
	APIService = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
)

// NewRef names an object of a kind.
func NewRef(kind schema.GroupKind, namespace, name string) Ref {
	return Ref{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
}

// RefOf names an object. Both API shapes of an Event have the kind [Event].
func RefOf(u *unstructured.Unstructured) Ref {
	kind := u.GroupVersionKind().GroupKind()
	if kind == (schema.GroupKind{Group: "events.k8s.io", Kind: "Event"}) {
		kind = Event
	}
	if k, ok := keda.KindOf(kind); ok && !k.Namespaced {
		return NewRef(kind, "", u.GetName()) // kustomize stamps a namespace on kinds that it does not know
	}
	return NewRef(kind, u.GetNamespace(), u.GetName())
}

// GroupKind is the kind of the object.
func (r Ref) GroupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// Is reports whether the object is of one of KEDA's kinds.
func (r Ref) Is(kind keda.Kind) bool { return r.Group == kind.Group && r.Kind == kind.Kind }

// Subject is the key under which [World.About] finds an object: what an Event is
// about, or what an HPA scales. Other kinds have none.
func Subject(u *unstructured.Unstructured) (Ref, bool) {
	switch RefOf(u).GroupKind() {
	case Event:
		about := Regarding(u)
		return Ref{
			Group: GroupOf(about.At("apiVersion").Text()), Kind: about.At("kind").Text(),
			Namespace: u.GetNamespace(), Name: about.At("name").Text(),
		}, true
	case HPA:
		return TargetOf(u), true
	}
	return Ref{}, false
}

// Regarding returns what an Event, in either API shape, says of the object that it is about.
func Regarding(event *unstructured.Unstructured) tree.Value {
	if about := tree.Of(event).At("regarding"); about.Exists() {
		return about
	}
	return tree.Of(event).At("involvedObject")
}

// TargetOf names the workload that a ScaledObject, HTTPScaledObject or HPA scales.
func TargetOf(u *unstructured.Unstructured) Ref {
	target := tree.Of(u).At("spec", "scaleTargetRef")
	return Ref{
		Group:     GroupOf(cmp.Or(target.At("apiVersion").Text(), "apps/v1")),
		Kind:      cmp.Or(target.At("kind").Text(), Deployment.Kind),
		Namespace: u.GetNamespace(),
		Name:      cmp.Or(target.At("name").Text(), target.At("deployment").Text()),
	}
}

// GroupOf returns the group of an apiVersion, which is empty for the core one.
func GroupOf(apiVersion string) string {
	if group, _, found := strings.Cut(apiVersion, "/"); found {
		return group
	}
	return ""
}
