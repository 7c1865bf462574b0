package cluster

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kedahealth/kedahealth/internal/keda"
)

// Ref names an object. Without a name it stands for every object of the kind,
// and without a namespace for those of every namespace.
type Ref struct {
	Kind      schema.GroupKind
	Namespace string
	Name      string
}

// RefOf names an object.
func RefOf(obj *unstructured.Unstructured) Ref {
	return Ref{Kind: obj.GroupVersionKind().GroupKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// String gives "ScaledObject shop/worker", or "ScaledObject in namespace shop".
func (r Ref) String() string {
	switch {
	case r.Name != "" && r.Namespace != "":
		return r.Kind.Kind + " " + r.Namespace + "/" + r.Name
	case r.Name != "":
		return r.Kind.Kind + " " + r.Name
	case r.Namespace != "":
		return r.Kind.Kind + " in namespace " + r.Namespace
	default:
		return r.Kind.Kind
	}
}

// APIVersion is the usual version of a kind that can be selected, for an object
// that is not there to say. It is empty for any other kind.
func (r Ref) APIVersion() string {
	if kind, ok := keda.KindOf(r.Kind); ok {
		return kind.GroupVersion().String()
	}
	if m, ok := managerOf(r.Kind); ok {
		return r.Kind.WithVersion(m.version).GroupVersion().String()
	}
	return ""
}

// Compare orders references as output lists them: by namespace, kind and name.
func (r Ref) Compare(other Ref) int {
	if r.Namespace != other.Namespace {
		return strings.Compare(r.Namespace, other.Namespace)
	}
	if r.Kind != other.Kind {
		return cmp.Or(cmp.Compare(rank(r.Kind), rank(other.Kind)), strings.Compare(r.Kind.Kind, other.Kind.Kind))
	}
	return strings.Compare(r.Name, other.Name)
}

// Covers reports whether r names other, or a set that holds it.
func (r Ref) Covers(other Ref) bool {
	// A manifest without a namespace may be meant for any.
	return r.Kind == other.Kind &&
		(r.Namespace == "" || other.Namespace == "" || r.Namespace == other.Namespace) &&
		(r.Name == "" || r.Name == other.Name)
}

// in places r in a namespace, unless it has one or its kind takes none.
func (r Ref) in(namespace string) Ref {
	r.Namespace = cmp.Or(r.Namespace, namespace)
	if kind, ok := keda.KindOf(r.Kind); ok && !kind.Namespaced {
		r.Namespace = ""
	}
	return r
}

func rank(kind schema.GroupKind) int {
	return slices.IndexFunc(keda.Kinds(), func(k keda.Kind) bool { return k.GroupKind() == kind })
}
