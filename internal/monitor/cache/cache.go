// Package cache holds the objects that checks look at, in a form that costs little memory.
//
// An object is trimmed and kept as JSON text. As nested maps it would take about ten times
// the space, and the garbage collector would walk all of it.
package cache

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kedahealth/kedahealth/internal/findings"
	"github.com/kedahealth/kedahealth/internal/object"
)

// Object is a trimmed object. It never changes.
type Object struct {
	object.Ref
	// Subject is what an Event is about or an HPA scales, and nil for other kinds.
	Subject *object.Ref
	text    []byte
}

// Pack keeps what verdicts and checks read of an object. The values of a Secret are not among that.
func Pack(u *unstructured.Unstructured) (*Object, error) {
	trimmed := findings.Trim(u)
	// Without it, an update of fields that nobody reads changes nothing here.
	trimmed.SetResourceVersion("")
	text, err := json.Marshal(trimmed.Object, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", object.RefOf(u), err)
	}
	obj := &Object{Ref: object.RefOf(trimmed), text: text}
	if subjects := object.Subjects(trimmed); len(subjects) > 0 {
		obj.Subject = &subjects[0]
	}
	return obj, nil
}

// Unpack returns a fresh copy, in which every number is a float64.
func (o *Object) Unpack() *unstructured.Unstructured {
	var fields any // the library decodes this faster than a map
	if err := json.Unmarshal(o.text, &fields); err != nil {
		panic(fmt.Sprintf("cache: %s was packed as %v", o.Ref, err))
	}
	return &unstructured.Unstructured{Object: fields.(map[string]any)}
}

// Cache indexes objects. It is not safe for concurrent use.
type Cache struct {
	byPlace map[place]map[string]*Object
	about   map[object.Ref][]*Object
}

type place struct {
	kind      schema.GroupKind
	namespace string
}

func placeOf(ref object.Ref) place { return place{ref.GroupKind(), ref.Namespace} }

// New returns an empty cache.
func New() *Cache {
	return &Cache{byPlace: map[place]map[string]*Object{}, about: map[object.Ref][]*Object{}}
}

// Get returns an object, or nil.
func (c *Cache) Get(ref object.Ref) *Object { return c.byPlace[placeOf(ref)][ref.Name] }

// About returns the objects of every kind that have a subject.
func (c *Cache) About(subject object.Ref) []*Object { return c.about[subject] }

// Within returns the objects of a kind. An empty namespace or name stands for any.
func (c *Cache) Within(scope object.Ref) []*Object {
	var objects []*Object
	for place, named := range c.byPlace {
		if place.kind != scope.GroupKind() || (scope.Namespace != "" && place.namespace != scope.Namespace) {
			continue
		}
		for name, obj := range named {
			if scope.Name == "" || name == scope.Name {
				objects = append(objects, obj)
			}
		}
	}
	return objects
}

// Put stores an object. It returns the one replaced, if any, and whether the two differ.
func (c *Cache) Put(obj *Object) (previous *Object, changed bool) {
	if previous = c.Get(obj.Ref); previous != nil && bytes.Equal(previous.text, obj.text) {
		return previous, false
	}
	c.Remove(obj.Ref)
	place := placeOf(obj.Ref)
	if c.byPlace[place] == nil {
		c.byPlace[place] = map[string]*Object{}
	}
	c.byPlace[place][obj.Name] = obj
	if obj.Subject != nil {
		c.about[*obj.Subject] = append(c.about[*obj.Subject], obj)
	}
	return previous, true
}

// Remove returns the object that it removed, or nil.
func (c *Cache) Remove(ref object.Ref) *Object {
	obj, place := c.Get(ref), placeOf(ref)
	if obj == nil {
		return nil
	}
	if delete(c.byPlace[place], ref.Name); len(c.byPlace[place]) == 0 {
		delete(c.byPlace, place)
	}
	if subject := obj.Subject; subject != nil {
		c.about[*subject] = slices.DeleteFunc(c.about[*subject], func(other *Object) bool { return other == obj })
		if len(c.about[*subject]) == 0 {
			delete(c.about, *subject)
		}
	}
	return obj
}
