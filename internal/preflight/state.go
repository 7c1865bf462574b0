package preflight

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/keda/webhook"
	"github.com/kedahealth/kedahealth/internal/manifest"
	"github.com/kedahealth/kedahealth/internal/object"
)

// Before is the state that a change starts from.
type Before struct {
	// objects are the previous manifests, or the cluster's autoscalers and LimitRanges.
	objects []*unstructured.Unstructured
	live    *liveCluster
}

// From takes the previous manifests to be deployed. None at all stand for a first install.
func From(previous []manifest.Document) *Before {
	before := &Before{}
	for _, document := range previous {
		before.objects = append(before.objects, document.Object)
	}
	return before
}

// survey works out what exists before the deploy, what leaves, and what is there in the end.
func (p *pass) survey() {
	p.existing, p.leaving = map[object.Ref]*unstructured.Unstructured{}, map[object.Ref]*unstructured.Unstructured{}
	if p.Before != nil {
		for _, obj := range p.Before.objects {
			if p.live() || !p.Tool.skips(obj, nil) {
				p.existing[object.RefOf(obj)] = obj
			}
		}
		if p.live() {
			p.surveyCluster()
		} else {
			p.surveyManifests()
		}
	}

	// What exists goes in first, so that of two rivals it is the newcomer that is denied.
	p.end = p.start()
	for ref := range p.leaving {
		p.remove(p.end, ref)
	}
	p.generated = map[object.Ref]bool{}
	for _, keeps := range []bool{true, false} {
		for _, m := range p.manifests {
			if p.incumbent(m.ref) == keeps {
				p.write(p.end, m.Object)
				p.generated[generatedSecret(m)] = true
			}
		}
	}
	world := object.NewSnapshot(nil)
	for _, m := range p.manifests {
		if !p.generated[m.ref] {
			world.Add(m.Object)
		}
	}
	world.Absent = p.outside
	world.Installation = object.Installation{Release: p.Release, Namespace: p.KEDANamespace}
	p.world = world
}

func (p *pass) live() bool { return p.Before != nil && p.Before.live != nil }

// incumbent reports whether an autoscaler already has the workload that the change gives it.
func (p *pass) incumbent(ref object.Ref) bool {
	old, m := p.existing[ref], p.byRef[ref]
	return old != nil && (m == nil || keda.TargetOf(old) == keda.TargetOf(m.Object))
}

func (p *pass) surveyManifests() {
	dropsScaledObject := false
	for ref, obj := range p.existing {
		if p.byRef[ref] == nil {
			p.leaving[ref] = obj
			dropsScaledObject = dropsScaledObject || ref.GroupKind() == keda.ScaledObject.GroupKind()
		}
	}
	if dropsScaledObject {
		p.forgetNeverAdmitted()
	}
}

// forgetNeverAdmitted spares a repair: two rivals cannot both have got a workload, so the one that is dropped may never have existed.
func (p *pass) forgetNeverAdmitted() {
	start := p.start()
	for _, obj := range p.Before.objects {
		ref := object.RefOf(obj)
		if p.leaving[ref] != nil && slices.ContainsFunc(p.reviewer.ReviewSurroundings(obj, start), func(d webhook.Denial) bool {
			return d.Cause == webhook.Conflict && !d.Bystander && (d.Against.Kind == ref.Kind || p.byRef[d.Against] != nil)
		}) {
			start.Delete(ref)
			delete(p.existing, ref)
			delete(p.leaving, ref)
		}
	}
}

// surveyCluster tells the objects of this deploy from others by the marks that the tool leaves.
func (p *pass) surveyCluster() {
	for _, m := range p.manifests {
		if m.is(keda.ScaledObject) || m.is(keda.HTTPScaledObject) {
			target := object.TargetOf(m.Object)
			if found := p.Before.live.Get(target); found.Presence == object.Found {
				p.existing[target] = found.Object
			} else if d := p.byRef[target]; d != nil && found.Presence == object.Unchecked {
				p.existing[target] = d.Object // what cannot be seen is not held against the change
			}
		}
	}
	p.deploys = map[string]bool{}
	for ref, obj := range p.existing {
		if p.byRef[ref] != nil {
			p.deploys[p.Tool.deployOf(obj)] = true
		}
	}
	var children []object.Ref
	for ref, obj := range p.existing {
		switch {
		case p.byRef[ref] != nil:
		case p.madeByOperator(obj):
			children = append(children, ref)
		case !p.deploys[p.Tool.deployOf(obj)] || metav1.GetControllerOfNoCopy(obj) != nil:
		case isAutoscaler(ref), p.Complete && p.Tool.deployOf(obj) != "":
			p.leaving[ref] = obj
		}
	}
	for _, ref := range children {
		delete(p.existing, ref)
	}
}

// madeByOperator recognises a child that its parent stands for in a review, and that goes when the parent does.
func (p *pass) madeByOperator(obj *unstructured.Unstructured) bool {
	return slices.ContainsFunc(obj.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		kind, _ := keda.KindOf(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind())
		return p.existing[object.NewRef(kind.GroupKind(), obj.GetNamespace(), owner.Name)] != nil
	})
}

func isAutoscaler(ref object.Ref) bool {
	kind := ref.GroupKind()
	return kind == object.HPA || kind == keda.ScaledObject.GroupKind() || kind == keda.HTTPScaledObject.GroupKind()
}

// pruned reports whether the tool deletes an object that the manifests dropped.
func (p *pass) pruned(obj *unstructured.Unstructured) bool {
	return !p.Tool.keeps(obj) && (!p.live() || p.Tool.deployOf(obj) != "")
}

// start returns the cluster as the deploy finds it.
func (p *pass) start() *webhook.Cluster {
	cluster := &webhook.Cluster{}
	if p.live() {
		defined := map[schema.GroupKind]bool{}
		for _, m := range p.manifests {
			if m.ref.Kind == "CustomResourceDefinition" {
				defined[schema.GroupKind{Group: text(m.Object, "spec", "group"), Kind: text(m.Object, "spec", "names", "kind")}] = true
			}
		}
		cluster.Serves = func(kind schema.GroupVersionKind) bool {
			return defined[kind.GroupKind()] || p.Before.live.serves(kind)
		}
	}
	refs := slices.SortedFunc(maps.Keys(p.existing), object.Ref.Compare)
	for _, ref := range refs {
		p.write(cluster, p.existing[ref])
	}
	for _, ref := range refs {
		if ref.GroupKind() == keda.ScaledObject.GroupKind() && !p.live() {
			p.reviewer.Adopt(p.existing[ref], cluster)
		}
	}
	return cluster
}

// write stores an object, with what the controllers then do about it.
func (p *pass) write(cluster *webhook.Cluster, obj *unstructured.Unstructured) {
	switch ref := object.RefOf(obj); ref.GroupKind() {
	case object.HPA:
		if old := cluster.Get(ref); old != nil && webhook.OwnerOf(old) != "" { // an apply leaves the owner in place
			obj = obj.DeepCopy()
			obj.SetOwnerReferences(old.GetOwnerReferences())
		}
	case keda.HTTPScaledObject.GroupKind():
		if child := childOf(obj); child != nil && p.byRef[object.RefOf(child)] == nil {
			cluster.Put(child)
		}
	}
	cluster.Put(obj)
}

func (p *pass) remove(cluster *webhook.Cluster, ref object.Ref) {
	cluster.Delete(ref)
	if ref.GroupKind() == keda.HTTPScaledObject.GroupKind() {
		if child := childOf(p.existing[ref]); child != nil && p.byRef[object.RefOf(child)] == nil {
			cluster.Delete(object.RefOf(child))
		}
	}
}

// childOf returns as much of the ScaledObject that the HTTP add-on makes as can conflict with another, or nil.
func childOf(parent *unstructured.Unstructured) *unstructured.Unstructured {
	if annotation(parent, keda.SkipChildAnnotation) == "true" {
		return nil
	}
	target := keda.TargetOf(parent)
	child := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"scaleTargetRef": map[string]any{
		"apiVersion": target.GroupVersion().String(), "kind": target.Kind, "name": target.Name,
	}}}}
	child.SetGroupVersionKind(keda.ScaledObject.GroupVersionKind)
	child.SetNamespace(parent.GetNamespace())
	child.SetName(parent.GetName())
	return child
}

// madeLater is why a Secret that a manifest has a controller make cannot be looked into.
const madeLater = "a controller fills it in"

// outside answers for an object that is not among the manifests.
func (p *pass) outside(ref object.Ref) object.Lookup {
	old := p.leaving[ref]
	switch {
	case p.generated[ref]:
		return object.Lookup{Why: madeLater}
	case old != nil && p.pruned(old):
		return object.Lookup{Presence: object.Missing, Why: "this change removes it"}
	case old != nil:
		return object.Lookup{Presence: object.Found, Object: old}
	case p.live():
		return p.outsideLive(ref)
	case p.Complete:
		return object.Lookup{Presence: object.Missing}
	}
	return object.Lookup{Why: object.NotInFiles}
}

// outsideLive looks in the cluster. An object of this very deploy is on its way out, provided that the manifests are all of it.
func (p *pass) outsideLive(ref object.Ref) object.Lookup {
	found := p.Before.live.Get(ref)
	if found.Presence == object.Found && p.Complete && p.deploys[p.Tool.deployOf(found.Object)] &&
		p.pruned(found.Object) && len(found.Object.GetOwnerReferences()) == 0 {
		return object.Lookup{Presence: object.Missing, Why: "this change removes it"}
	}
	return found
}

// generatedSecret names the Secret that a manifest asks a well-known controller for.
func generatedSecret(m *declaration) object.Ref {
	var name string
	switch m.ref.Kind {
	case "Secret":
		if text(m.Object, "type") == string(corev1.SecretTypeServiceAccountToken) {
			name = m.ref.Name
		}
	case "SealedSecret", "OnePasswordItem":
		name = m.ref.Name
	case "ExternalSecret":
		name = cmp.Or(text(m.Object, "spec", "target", "name"), m.ref.Name)
	case "Certificate":
		name = text(m.Object, "spec", "secretName")
	case "VaultStaticSecret", "VaultDynamicSecret":
		name = text(m.Object, "spec", "destination", "name")
	default:
		return object.Ref{}
	}
	return object.NewRef(object.Secret, m.ref.Namespace, name)
}
