package health_test

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/kedahealth/kedahealth/health"
)

// onFallback is a ScaledObject whose source is down. KEDA keeps it Ready.
func onFallback() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "keda.sh/v1alpha1",
		"kind":       "ScaledObject",
		"metadata":   map[string]any{"name": "worker"},
		"status": map[string]any{"conditions": []any{
			map[string]any{"type": "Ready", "status": "True"},
			map[string]any{"type": "Fallback", "status": "True", "message": "At least one trigger is falling back"},
		}},
	}}
}

func ExampleEvaluate() {
	verdict, err := health.Evaluate(onFallback())
	if err != nil {
		panic(err)
	}
	fmt.Printf("%s (%s): %s\n", verdict.State, verdict.Reason, verdict.Message)
	fmt.Println("Flux:", verdict.KStatus, "Argo CD:", verdict.ArgoCD)
	// Output:
	// Degraded (FallbackActive): At least one trigger is falling back
	// Flux: InProgress Argo CD: Degraded
}

func ExampleCompute() {
	for _, compute := range []func(*unstructured.Unstructured) (*status.Result, error){status.Compute, health.Compute} {
		result, err := compute(onFallback())
		if err != nil {
			panic(err)
		}
		fmt.Println(result.Status)
	}
	// Output:
	// Current
	// InProgress
}

func ExamplePolicy() {
	strict := health.Policy{Degraded: health.DegradedFail}
	object := onFallback()
	verdict, _ := strict.Evaluate(object)
	fmt.Println(verdict.State, verdict.KStatus)

	object.SetAnnotations(map[string]string{health.DegradedAnnotation: "pass"})
	verdict, _ = strict.Evaluate(object)
	fmt.Println(verdict.State, verdict.KStatus)
	// Output:
	// Degraded Failed
	// Degraded Current
}

func ExamplePolicy_For() {
	object := onFallback()
	object.SetAnnotations(map[string]string{health.DegradedAnnotation: "pass"})
	fmt.Printf("%+v\n", health.Policy{Degraded: health.DegradedFail, Paused: health.PausedPass}.For(object))
	// Output: {Degraded:pass Paused:pass Verified:false}
}
