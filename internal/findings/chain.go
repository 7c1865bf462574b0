package findings

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/keda/scalers"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/tree"
)

// reference is a field that names another object, and what was found under that name.
type reference struct {
	object.Lookup
	to    object.Ref
	from  object.Ref
	field []string
	// use says what needs it, such as "variable API_KEY" or "parameter password".
	use string
	// key is set when one key of a Secret or ConfigMap is read.
	key string
	// variable is set for an env entry, and prefix for an envFrom one.
	variable, prefix string
	optional         bool
}

func (r *reference) found() bool   { return r != nil && r.Presence == object.Found }
func (r *reference) missing() bool { return r != nil && r.Presence == object.Missing }

// value reads as empty unless the object was found.
func (r *reference) value() tree.Value {
	if r == nil {
		return tree.Value{}
	}
	return tree.Of(r.Object)
}

func (r *reference) hasKey(key string) bool {
	_, inData := r.value().At("data").Fields()[key]
	_, inStringData := r.value().At("stringData").Fields()[key]
	return inData || inStringData
}

// trigger is one entry of spec.triggers.
type trigger struct {
	index                  int
	kind, name, metricType string
	metadata               map[string]string
	auth                   *authentication
}

func (t *trigger) isResource() bool { return t.kind == "cpu" || t.kind == "memory" }

func (t *trigger) field(path ...string) []string {
	return append([]string{"spec", "triggers", strconv.Itoa(t.index)}, path...)
}

func (t *trigger) String() string { return "trigger " + t.label() }

func (t *trigger) label() string {
	return cmp.Or(t.name, "#"+strconv.Itoa(t.index)) + " (" + t.kind + ")"
}

// authentication is an authenticationRef, and the Secrets and ConfigMaps behind it.
type authentication struct {
	*reference
	sources []*reference
}

// environment is that of the one container which KEDA resolves, for every trigger.
type environment struct {
	// known is set when the container could be read.
	known     bool
	container string
	variables []string
	sources   []*reference
}

// chain is everything that an object depends on. Links that its kind lacks are nil.
type chain struct {
	target, hpa, service, child *reference
	// below is the analysis of an HTTPScaledObject's child.
	below    *Analysis
	env      environment
	triggers []*trigger
	// auth is that of an event source, or an authentication's view of itself.
	auth *authentication
	// rivals holds the live objects that a webhook's denial was judged against.
	rivals []*reference
	events history
}

func (a *Analysis) resolve() {
	spec := a.obj.At("spec")
	switch {
	case a.ref.Is(keda.ScaledObject):
		a.target = a.follow(a.ref, object.TargetOf(a.subject), "spec", "scaleTargetRef", "name")
		if a.target.found() {
			a.resolveEnv(a.target.to, a.target.value(), spec.At("scaleTargetRef", "envSourceContainerName").Text(), "spec")
		}
		a.resolveTriggers()
		if a.live {
			name := cmp.Or(spec.At("advanced", "horizontalPodAutoscalerConfig", "name").Text(), "keda-hpa-"+a.ref.Name)
			a.hpa = a.follow(a.ref, object.NewRef(object.HPA, a.ref.Namespace, cmp.Or(a.obj.At("status", "hpaName").Text(), name)))
		}
	case a.ref.Is(keda.ScaledJob):
		a.resolveEnv(a.ref, a.obj, spec.At("envSourceContainerName").Text(), "spec", "jobTargetRef")
		a.resolveTriggers()
	case a.ref.Is(keda.HTTPScaledObject):
		a.resolveChild()
		if a.below == nil {
			a.target = a.follow(a.ref, object.TargetOf(a.subject), "spec", "scaleTargetRef", "name")
		}
		a.service = a.followField(object.Service.Kind, "spec", "scaleTargetRef", "service")
	case a.ref.Is(keda.InterceptorRoute):
		a.service = a.followField(object.Service.Kind, "spec", "target", "service")
	case a.ref.Is(keda.CloudEventSource), a.ref.Is(keda.ClusterCloudEventSource):
		a.auth = a.resolveAuth(spec.At("authenticationRef"), "spec", "authenticationRef", "name")
	case a.isAuthentication():
		self := &reference{Lookup: object.Lookup{Presence: object.Found, Object: a.subject}, to: a.ref}
		a.auth = &authentication{self, a.authSources(self)}
	}
	if a.live && (a.hasTriggers() || a.ref.Is(keda.HTTPScaledObject)) {
		a.events = a.historyOf(a.ref, string(a.subject.GetUID()))
	}
}

// follow looks up what a field names. An empty name, or one that a tool fills in
// later, leads nowhere.
func (a *Analysis) follow(from, to object.Ref, field ...string) *reference {
	if to.Name == "" || scalers.IsPlaceholder(to.Name) {
		return nil
	}
	return &reference{Lookup: a.get(to), to: to, from: from, field: field}
}

func (a *Analysis) followField(kind string, field ...string) *reference {
	return a.follow(a.ref, object.Ref{Kind: kind, Namespace: a.ref.Namespace, Name: a.obj.At(field...).Text()}, field...)
}

func (a *Analysis) resolveChild() {
	if !a.live {
		return
	}
	child := a.follow(a.ref, object.NewRef(keda.ScaledObject.GroupKind(), a.ref.Namespace, a.ref.Name))
	if a.skipsChild() && !child.found() {
		return // the user's own ScaledObject may have any name
	}
	a.child = child
	if child.found() {
		a.below = Analyze(a.world, child.Object)
		a.Reads = append(a.Reads, a.below.Reads...)
		a.recheckAt(a.below.Recheck)
	}
}

func (a *Analysis) skipsChild() bool {
	return a.annotation(keda.SkipChildAnnotation) == "true"
}

func (a *Analysis) resolveTriggers() {
	for i, v := range a.obj.At("spec", "triggers").List() {
		t := &trigger{
			index: i, kind: v.At("type").Text(), name: v.At("name").Text(), metricType: v.At("metricType").Text(),
			metadata: make(map[string]string, len(v.At("metadata").Fields())),
		}
		for key, raw := range v.At("metadata").Fields() {
			t.metadata[key] = tree.From(raw).Text()
		}
		if ref := v.At("authenticationRef"); ref.Exists() {
			t.auth = a.resolveAuth(ref, t.field("authenticationRef", "name")...)
		}
		a.triggers = append(a.triggers, t)
	}
}

func (a *Analysis) resolveAuth(ref tree.Value, field ...string) *authentication {
	to := object.NewRef(keda.TriggerAuthentication.GroupKind(), cmp.Or(a.ref.Namespace, a.clusterNamespace()), ref.At("name").Text())
	if a.ref.Namespace == "" && !a.ref.Is(keda.ClusterCloudEventSource) {
		to.Namespace = "" // a manifest that leaves its namespace to the tool
	}
	if ref.At("kind").Text() == keda.ClusterTriggerAuthentication.Kind {
		to = object.NewRef(keda.ClusterTriggerAuthentication.GroupKind(), "", to.Name)
	}
	r := a.follow(a.ref, to, field...)
	if r == nil {
		return nil
	}
	return &authentication{r, a.authSources(r)}
}

func (a *Analysis) clusterNamespace() string {
	return cmp.Or(a.installation.Namespace, defaultNamespace)
}

func (a *Analysis) authSources(auth *reference) []*reference {
	namespace := auth.to.Namespace
	if auth.to.Is(keda.ClusterTriggerAuthentication) {
		namespace = a.clusterNamespace()
	}
	var sources []*reference
	add := func(kind string, selector tree.Value, use string, field ...string) {
		to := object.Ref{Kind: kind, Namespace: namespace, Name: selector.At("name").Text()}
		if r := a.follow(auth.to, to, append(slices.Clone(field), "name")...); r != nil {
			r.key, r.use = selector.At("key").Text(), use
			sources = append(sources, r)
		}
	}
	spec := auth.value().At("spec")
	for i, entry := range spec.At("secretTargetRef").List() {
		add(object.Secret.Kind, entry, "parameter "+entry.At("parameter").Text(), "spec", "secretTargetRef", strconv.Itoa(i))
	}
	for i, entry := range spec.At("configMapTargetRef").List() {
		add(object.ConfigMap.Kind, entry, "parameter "+entry.At("parameter").Text(), "spec", "configMapTargetRef", strconv.Itoa(i))
	}
	// Each provider nests its own credentials differently, but all end in a secretKeyRef.
	var walk func(v tree.Value, path []string)
	walk = func(v tree.Value, path []string) {
		for _, key := range slices.Sorted(maps.Keys(v.Fields())) {
			if key == "secretKeyRef" && len(path) > 1 {
				add(object.Secret.Kind, v.At(key), "the credentials of "+path[1], append(path, key)...)
			} else {
				walk(v.At(key), append(path, key))
			}
		}
	}
	walk(spec, []string{"spec"})
	return sources
}

// resolveEnv follows the environment of a container in the pod template under path.
func (a *Analysis) resolveEnv(owner object.Ref, obj tree.Value, name string, path ...string) {
	path = append(path, "template", "spec", "containers")
	containers := obj.At(path...).List()
	i := slices.IndexFunc(containers, func(c tree.Value) bool { return name == "" || c.At("name").Text() == name })
	if i < 0 {
		return
	}
	container := containers[i]
	a.env = environment{known: true, container: container.At("name").Text()}
	add := func(kind string, selector tree.Value, field ...string) *reference {
		to := object.Ref{Kind: kind, Namespace: a.ref.Namespace, Name: selector.At("name").Text()}
		r := a.follow(owner, to, slices.Concat(path, []string{strconv.Itoa(i)}, field, []string{"name"})...)
		if r == nil {
			return &reference{}
		}
		r.key, r.optional = selector.At("key").Text(), selector.At("optional").Text() == "true"
		a.env.sources = append(a.env.sources, r)
		return r
	}
	for j, entry := range container.At("envFrom").List() {
		for _, source := range [...]struct{ kind, field string }{{object.ConfigMap.Kind, "configMapRef"}, {object.Secret.Kind, "secretRef"}} {
			if selector := entry.At(source.field); selector.Exists() {
				r := add(source.kind, selector, "envFrom", strconv.Itoa(j), source.field)
				r.use, r.prefix = "envFrom", entry.At("prefix").Text()
				a.env.known = a.env.known && r.to.Name != ""
			}
		}
	}
	for j, entry := range container.At("env").List() {
		variable := entry.At("name").Text()
		a.env.variables = append(a.env.variables, variable)
		for _, source := range [...]struct{ kind, field string }{{object.ConfigMap.Kind, "configMapKeyRef"}, {object.Secret.Kind, "secretKeyRef"}} {
			if selector := entry.At("valueFrom", source.field); selector.Exists() {
				r := add(source.kind, selector, "env", strconv.Itoa(j), "valueFrom", source.field)
				r.use, r.variable = "variable "+variable, variable
			}
		}
	}
}

// mayDefine reports false only when the container is sure to lack a variable.
func (e environment) mayDefine(variable string) bool {
	if !e.known || slices.Contains(e.variables, variable) {
		return true
	}
	return slices.ContainsFunc(e.sources, func(r *reference) bool {
		// KEDA ignores the prefix before 2.18, so either spelling may work.
		return r.variable == "" && (!r.found() || r.hasKey(variable) || r.hasKey(strings.TrimPrefix(variable, r.prefix)))
	})
}

// authentications returns each distinct authentication in the chain.
func (c *chain) authentications() []*authentication {
	var all []*authentication
	if c.auth != nil {
		all = append(all, c.auth)
	}
	for _, t := range c.triggers {
		if t.auth != nil && !slices.ContainsFunc(all, func(other *authentication) bool { return other.to == t.auth.to }) {
			all = append(all, t.auth)
		}
	}
	return all
}

// references returns every link of the chain that names an object.
func (c *chain) references() []*reference {
	all := append([]*reference{c.child, c.target, c.hpa, c.service}, c.env.sources...)
	for _, auth := range c.authentications() {
		all = append(append(all, auth.reference), auth.sources...)
	}
	return slices.DeleteFunc(append(all, c.rivals...), func(r *reference) bool { return r == nil })
}
