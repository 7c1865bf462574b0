package health_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/health"
)

func objectOf(t *testing.T, kind string, c ruleCase) *unstructured.Unstructured {
	t.Helper()
	for _, table := range health.Tables() {
		if table.Kind == kind {
			u := c.object(table)
			u.SetGeneration(3)
			u.SetUID("5b1e")
			return u
		}
	}
	t.Fatalf("no kind %s", kind)
	return nil
}

func TestVerifiedRules(t *testing.T) {
	type annotations = map[string]string
	ready, broken := []string{"Ready=True"}, []string{"Ready=False/TriggerError - refused"}
	edit := func(u *unstructured.Unstructured) { u.SetGeneration(4) }
	recreate := func(u *unstructured.Unstructured) { u.SetUID("other") }
	emergency := func(u *unstructured.Unstructured) { u.SetAnnotations(annotations{health.UnverifiedAnnotation: "pass"}) }
	fallback := []string{"Ready=True", "Fallback=True"}
	counts := func(status string) func(*unstructured.Unstructured) {
		return func(u *unstructured.Unstructured) {
			u.Object["status"].(map[string]any)["health"] = map[string]any{"s0-queue": map[string]any{"status": status}}
		}
	}
	for _, c := range []struct {
		name, kind  string
		conditions  []string
		annotations annotations
		record      health.State
		then        func(*unstructured.Unstructured)
		want        string
	}{
		{"Ready alone proves nothing", "ScaledObject", ready, nil, "", nil, "Progressing/AwaitingRecord"},
		{"verified", "ScaledObject", ready, nil, health.Healthy, nil, "Healthy/Verified"},
		{"edited since", "ScaledObject", ready, nil, health.Healthy, edit, "Progressing/AwaitingRecord"},
		{"restored from a backup", "ScaledObject", ready, nil, health.Healthy, recreate, "Progressing/AwaitingRecord"},
		{"a fix for a fault", "ScaledObject", broken, nil, health.Degraded, edit, "Progressing/AwaitingRecord"},
		{"a fix for a bad spec", "ScaledJob", broken, nil, health.Failed, edit, "Progressing/AwaitingRecord"},
		{"the old fault, while verifying", "ScaledObject", broken, nil, health.Progressing, nil, "Progressing/Verifying"},
		{"a fault that the status hides", "ScaledObject", ready, nil, health.Degraded, nil, "Degraded/RecordedDegraded"},
		{"broken since", "ScaledObject", broken, nil, health.Healthy, nil, "Progressing/Contradicted"},
		{"in fallback since", "ScaledObject", fallback, nil, health.Healthy, counts("Failing"), "Progressing/Contradicted"},
		{"Fallback=True left behind", "ScaledObject", fallback, nil, health.Healthy, counts("Happy"), "Healthy/Verified"},
		{"a count left behind", "ScaledObject", ready, nil, health.Healthy, counts("Failing"), "Healthy/Verified"},
		{"partly broken since", "ScaledJob", []string{"Ready=Unknown/PartialTriggerError"}, nil, health.Healthy, nil, "Progressing/Contradicted"},
		{"Ready left Unknown by 2.16.0", "ScaledJob", []string{"Ready=Unknown"}, nil, health.Healthy, nil, "Healthy/Verified"},
		{"its child refused since", "HTTPScaledObject", broken, nil, health.Healthy, nil, "Progressing/Contradicted"},
		{"paused since", "ScaledObject", ready, annotations{"paused-replicas": "0"}, health.Healthy, nil, "Paused/PausedSince"},
		{"paused wrongly since", "ScaledObject", ready, annotations{"paused-replicas": "two"}, health.Healthy, nil, "Failed/InvalidPausedReplicas"},
		{"paused", "ScaledObject", ready, annotations{"paused": "true"}, health.Paused, nil, "Paused/RecordedPaused"},
		{"resumed since", "ScaledObject", ready, annotations{"paused": "false"}, health.Paused, nil, "Progressing/AwaitingRecord"},
		{"resumed since", "ScaledJob", ready, nil, health.Paused, nil, "Progressing/AwaitingRecord"},
		{"an emergency", "ScaledObject", broken, nil, health.Failed, emergency, "Healthy/LetThrough"},
		{"unverified", "TriggerAuthentication", nil, nil, "", nil, "Progressing/AwaitingRecord"},
		{"a missing key", "ClusterTriggerAuthentication", nil, nil, health.Degraded, nil, "Degraded/RecordedDegraded"},
		{"a kind without records", "InterceptorRoute", ready, nil, "", nil, "Healthy/Ready"},
	} {
		u := objectOf(t, c.kind, ruleCase{Conditions: c.conditions, Annotations: c.annotations})
		if c.record != "" {
			health.SetRecord(u, health.Record{State: c.record, Message: "the cause"})
		}
		if c.then != nil {
			c.then(u)
		}
		verdict, err := health.Policy{Verified: true}.Evaluate(u)
		if got := string(verdict.State) + "/" + verdict.Reason; err != nil || got != c.want {
			t.Errorf("%s, %s: got %s, %v; want %s", c.kind, c.name, got, err, c.want)
		}
		if verdict.State == health.Degraded && verdict.Message != "the cause" {
			t.Errorf("%s, %s: the message is %q, not the record's", c.kind, c.name, verdict.Message)
		}
	}
}

func TestRecordIsWrittenReadAndRemoved(t *testing.T) {
	for _, kind := range []string{"ScaledObject", "ScaledJob", "TriggerAuthentication", "HTTPScaledObject"} {
		u := objectOf(t, kind, ruleCase{Conditions: []string{"Ready=True"}})
		plain, _ := health.Evaluate(u)
		for _, state := range health.States() {
			want := health.Record{State: state, Message: "why"}
			health.SetRecord(u, want)
			if got, ok := health.RecordOf(u); !ok || got != want {
				t.Errorf("%s: got %+v, want %+v", kind, got, want)
			}
			if got, _ := health.Evaluate(u); got != plain {
				t.Errorf("%s: a record changed the plain verdict to %+v", kind, got)
			}
		}
		u.SetGeneration(33)
		if got, ok := health.RecordOf(u); ok {
			t.Errorf("%s: the record of another generation counts: %+v", kind, got)
		}
		if !health.RemoveRecord(u) || health.RemoveRecord(u) {
			t.Errorf("%s: there must be one record to remove, once", kind)
		}
	}
}
