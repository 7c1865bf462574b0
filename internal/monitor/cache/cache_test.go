package cache

import (
	"bytes"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/internal/corpus"
	"github.com/kedahealth/kedahealth/internal/object"
)

const recording = "keda-2.21.0_addon-0.15.0/so-fallback-password-rotated.restarted.yaml"

func pack(t *testing.T, u *unstructured.Unstructured) *Object {
	t.Helper()
	obj, err := Pack(u)
	if err != nil {
		t.Fatal(err)
	}
	return obj
}

func TestASecretKeepsOnlyItsKeys(t *testing.T) {
	secret := corpus.Object(t, recording, "Secret")
	value, _, _ := unstructured.NestedString(secret.Object, "data", "password")
	secret.SetAnnotations(map[string]string{"kubectl.kubernetes.io/last-applied-configuration": value})
	if text := pack(t, secret).text; value == "" || bytes.Contains(text, []byte(value)) || !bytes.Contains(text, []byte(`"password"`)) {
		t.Errorf("kept %s", text)
	}
}

func TestOnlyWhatChecksReadIsAChange(t *testing.T) {
	c, workload := New(), corpus.Object(t, recording, "Deployment")
	c.Put(pack(t, workload))
	workload.SetResourceVersion("9999")
	delete(workload.Object, "status")
	if _, changed := c.Put(pack(t, workload)); changed {
		t.Error("a new status counts as a change")
	}
	workload.Object["spec"].(map[string]any)["replicas"] = int64(7)
	if _, changed := c.Put(pack(t, workload)); !changed {
		t.Error("a new replica count does not")
	}
}

func TestTheIndexesFollowAndEmpty(t *testing.T) {
	c, hpa := New(), corpus.Object(t, recording, "HorizontalPodAutoscaler")
	before := object.TargetOf(hpa)
	c.Put(pack(t, hpa))
	hpa.Object["spec"].(map[string]any)["scaleTargetRef"] = map[string]any{"name": "other"}
	c.Put(pack(t, hpa))
	if len(c.About(before)) != 0 || len(c.About(object.TargetOf(hpa))) != 1 {
		t.Error("the HPA is not filed under its new target alone")
	}
	if c.Remove(object.RefOf(hpa)); len(c.byPlace)+len(c.about) != 0 {
		t.Errorf("left behind: %v %v", c.byPlace, c.about)
	}
}
