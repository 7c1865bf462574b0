package health

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Where "kedahealth serve --publish" keeps a [Record].
const (
	// RecordCondition is the type of the condition on a ScaledObject or ScaledJob. Its reason
	// is the stamp. A status is no drift to Flux or Argo CD, and passes no webhook.
	RecordCondition = "kedahealth/Verified"
	// RecordAnnotation holds the stamp on the kinds that have no room for a condition.
	RecordAnnotation = "kedahealth/verified"
	// RecordMessageAnnotation holds the message beside RecordAnnotation.
	RecordMessageAnnotation = "kedahealth/verified-message"
)

// UnverifiedAnnotation lets an object through the verified checks in an emergency, when it is "pass".
const UnverifiedAnnotation = "kedahealth/unverified"

// PublisherLabel is "true" on the Lease through which publishers elect a writer.
const PublisherLabel = "kedahealth/publisher"

// Record is what verifying one generation of an object came to.
type Record struct {
	State State
	// Message is the root cause, or what is still awaited.
	Message string
}

// Stamp binds a state to an object's present generation and UID, as "Healthy/3/UID". It is
// one string because a check can build and compare one, but cannot take one apart.
func Stamp(u *unstructured.Unstructured, state State) string {
	return stamp(asMap(u.Object["metadata"]), state)
}

func stamp(metadata map[string]any, state State) string {
	generation, _ := asNumber(metadata["generation"])
	return string(state) + "/" + strconv.FormatInt(int64(generation), 10) + "/" + asString(metadata["uid"])
}

// TakesRecord reports whether a kind is verified, and so has a [Record].
func TakesRecord(gk schema.GroupKind) bool {
	table := tableOf(gk)
	return table != nil && table.Verified != nil
}

// RecordInStatus reports whether a kind's record is the [RecordCondition], and not annotations.
func RecordInStatus(gk schema.GroupKind) bool {
	return gk.Group == "keda.sh" && (gk.Kind == "ScaledObject" || gk.Kind == "ScaledJob")
}

// RecordOf reads the record of an object's present generation and UID. One that was
// written for another is no record.
func RecordOf(u *unstructured.Unstructured) (Record, bool) {
	gk := groupKindOf(u)
	if !TakesRecord(gk) {
		return Record{}, false
	}
	o := newObject(u.Object, nil)
	written, message := o.annotations[RecordAnnotation], o.annotations[RecordMessageAnnotation]
	if RecordInStatus(gk) {
		i := slices.IndexFunc(o.conditions, func(c condition) bool { return c.kind == RecordCondition })
		if i < 0 {
			return Record{}, false
		}
		written, message = o.conditions[i].fields["reason"], o.conditions[i].fields["message"]
	}
	for _, state := range States() {
		if asString(written) == stamp(o.metadata, state) {
			return Record{State: state, Message: asString(message)}, true
		}
	}
	return Record{}, false
}

// SetRecord puts a record for the present generation on an object, in place of any other.
// It changes only the value in memory.
func SetRecord(u *unstructured.Unstructured, record Record) {
	RemoveRecord(u)
	if !RecordInStatus(groupKindOf(u)) {
		annotations := mapIn(mapIn(u.Object, "metadata"), "annotations")
		annotations[RecordAnnotation], annotations[RecordMessageAnnotation] = Stamp(u, record.State), record.Message
		return
	}
	works := "Unknown"
	switch record.State {
	case Healthy, Paused:
		works = "True"
	case Degraded, Failed:
		works = "False"
	}
	status := mapIn(u.Object, "status")
	status["conditions"] = append(asList(status["conditions"]), map[string]any{
		"type": RecordCondition, "status": works, "reason": Stamp(u, record.State), "message": record.Message,
	})
}

// RemoveRecord takes the record of any generation off an object in memory, and reports
// whether there was one.
func RemoveRecord(u *unstructured.Unstructured) bool {
	o := newObject(u.Object, nil)
	if !RecordInStatus(groupKindOf(u)) {
		before := len(o.annotations)
		delete(o.annotations, RecordAnnotation)
		delete(o.annotations, RecordMessageAnnotation)
		return len(o.annotations) < before
	}
	isRecord := func(entry any) bool { return asMap(entry)["type"] == RecordCondition }
	conditions := asList(o.status["conditions"])
	if !slices.ContainsFunc(conditions, isRecord) {
		return false
	}
	o.status["conditions"] = slices.DeleteFunc(slices.Clone(conditions), isRecord)
	return true
}

// mapIn returns the map under a key, which it creates if need be.
func mapIn(parent map[string]any, key string) map[string]any {
	if asMap(parent[key]) == nil {
		parent[key] = map[string]any{}
	}
	return asMap(parent[key])
}
