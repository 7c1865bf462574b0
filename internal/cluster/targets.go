package cluster

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/spelling"
)

// ParseTargets reads kubectl's arguments: "TYPE[,TYPE] [NAME...]" or
// "TYPE/NAME...". A type is a KEDA kind or a Flux or Argo CD one.
func ParseTargets(args []string) ([]object.Ref, error) {
	if len(args) > 1 && !strings.Contains(strings.Join(args, ""), "/") {
		types, names := args[0], args[1:]
		args = nil
		for _, name := range names {
			args = append(args, types+"/"+name)
		}
	}
	var targets []object.Ref
	for _, arg := range args {
		types, name, named := strings.Cut(arg, "/")
		if named && (name == "" || !addressable(object.Ref{Name: name})) {
			return nil, fmt.Errorf("%q is not TYPE/NAME; a namespace is given with -n", arg)
		}
		for typeName := range strings.SplitSeq(types, ",") {
			kind, err := KindNamed(typeName)
			if err != nil {
				return nil, err
			}
			targets = append(targets, object.NewRef(kind, "", name))
		}
	}
	return targets, nil
}

// KindNamed finds a kind that can be selected by any name that kubectl has for it.
func KindNamed(name string) (schema.GroupKind, error) {
	if kind, ok := keda.KindNamed(name); ok {
		return kind.GroupKind(), nil
	}
	word, qualifier, _ := strings.Cut(strings.ToLower(name), ".")
	for _, m := range managers() {
		_, group, _ := strings.Cut(qualifier, ".") // after a version
		if slices.Contains(m.names, word) && (qualifier == "" || qualifier == m.kind.Group || group == m.kind.Group) {
			return m.kind, nil
		}
	}
	if closest := spelling.Closest(word, TypeNames()); closest != "" && closest != word {
		return schema.GroupKind{}, fmt.Errorf("unknown type %q; did you mean %q?", name, closest)
	}
	return schema.GroupKind{}, fmt.Errorf("unknown type %q; use one of %s", name, strings.Join(TypeNames(), ", "))
}

// TypeNames lists the kinds that can be selected, as they are typed.
func TypeNames() []string {
	var names []string
	for _, kind := range keda.Kinds() {
		names = append(names, strings.ToLower(kind.Kind))
	}
	for _, m := range managers() {
		names = append(names, strings.ToLower(m.kind.Kind))
	}
	return names
}

// Selectable reports whether a kind can be the target of a [Selection].
func Selectable(kind schema.GroupKind) bool {
	_, isKEDA := keda.KindOf(kind)
	_, isManager := managerOf(kind)
	return isKEDA || isManager
}
