package webhook

import (
	"maps"
	"slices"
	"strings"
)

// rightPlace names where the schema has a field that was written elsewhere, or returns "".
func (c *schemaCheck) rightPlace(path []string) string {
	const inTrigger = 4 // spec, triggers, an index and the name
	name := path[len(path)-1]
	places := c.spec.placesOf(name, "spec")
	if len(places) == 0 && len(path) == inTrigger && path[1] == "triggers" {
		return "the trigger's metadata"
	}
	const mostPlaces = 2 // scaleUp and scaleDown; a name such as "name" is everywhere
	if len(places) > mostPlaces {
		return ""
	}
	return strings.Join(places, " or ")
}

func (f *field) placesOf(name, path string) []string {
	var places []string
	if f.children[name] != nil {
		places = append(places, strings.ReplaceAll(path, "."+anyItem, anyItem))
	}
	for _, child := range slices.Sorted(maps.Keys(f.children)) {
		places = append(places, f.children[child].placesOf(name, path+"."+child)...)
	}
	return places
}
