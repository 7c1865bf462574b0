package health

import (
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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

// UnverifiedAnnotation, set to "pass", lets an object through the verified checks in an emergency.
const UnverifiedAnnotation = "kedahealth/unverified"

// Record is what verifying one generation of an object came to.
type Record struct {
	State State
	// Message is the root cause, or what is still awaited.
	Message string
}

// Stamp binds a state to an object's present generation and UID, as "Healthy/3/UID". It is
// one string because a check can build and compare one, but cannot take one apart.
func Stamp(u *unstructured.Unstructured, state State) string {
	return string(state) + "/" + strconv.FormatInt(u.GetGeneration(), 10) + "/" + string(u.GetUID())
}
