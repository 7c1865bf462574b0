// Package probe makes KEDA read a ScaledObject's triggers now, through the external metrics API.
// That works at zero replicas too, and whatever the polling interval.
package probe

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/tree"
)

const (
	// Timeout bounds a probe. KEDA gives an HTTP source two tries of three seconds.
	Timeout = 10 * time.Second
	// Composite is the one metric of an object with a formula.
	Composite = "composite-metric"
)

// Why a probe is not made, or a metric has no value.
var (
	ErrNearFallback = errors.New("one more failed read could start its fallback")
	ErrTimeout      = errors.New("no answer in " + Timeout.String())
	ErrNoValue      = errors.New("KEDA answered without a value")
	ErrBehindStatus = errors.New("KEDA counts the read as failed, and answers with a fallback value")
)

// Cluster is the part of a cluster.Client that a probe needs.
type Cluster interface {
	ExternalMetric(ctx context.Context, namespace, metric, selector string) ([]float64, error)
	Get(ctx context.Context, ref object.Ref, subresource ...string) (*unstructured.Unstructured, error)
}

// Metric is the outcome of reading one external metric.
type Metric struct {
	// Name is as in the HPA: "s0-prometheus" for the first trigger, or [Composite].
	Name string
	// Value is the sum of the series, as the HPA takes it. It means nothing if Err is set.
	Value float64
	// Err holds cluster.ErrForbidden or cluster.ErrNotInstalled where nothing could be asked.
	Err error
}

// Read reads each external metric of a ScaledObject once. It returns none for an object
// that has none, such as one with only a cpu trigger. Its only error is [ErrNearFallback].
// The object's HPA may be nil.
func Read(ctx context.Context, from Cluster, scaledObject, hpa *unstructured.Unstructured) ([]Metric, error) {
	if NearFallback(scaledObject, hpa) {
		return nil, ErrNearFallback
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	names := Names(scaledObject)
	metrics := make([]Metric, len(names))
	var reads sync.WaitGroup
	for i, name := range names {
		reads.Go(func() { metrics[i] = readOne(ctx, from, scaledObject, name) })
	}
	reads.Wait()
	if len(metrics) > 0 && tree.Of(scaledObject).At("spec", "fallback").Exists() {
		unmask(ctx, from, scaledObject, metrics)
	}
	return metrics, nil
}

// Names lists the metrics that the object's HPA asks KEDA for.
func Names(scaledObject *unstructured.Unstructured) []string {
	var names []string
	for _, name := range tree.Of(scaledObject).At("status", "externalMetricNames").List() {
		names = append(names, name.Text())
	}
	if len(names) > 0 && tree.Of(scaledObject).At("spec", "advanced", "scalingModifiers", "formula").Text() != "" {
		return []string{Composite}
	}
	return names
}

func readOne(ctx context.Context, from Cluster, scaledObject *unstructured.Unstructured, name string) Metric {
	series, err := from.ExternalMetric(ctx, scaledObject.GetNamespace(), name, "scaledobject.keda.sh/name="+scaledObject.GetName())
	metric := Metric{Name: name, Err: err}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		metric.Err = ErrTimeout
	case err == nil && len(series) == 0: // how a formula fails
		metric.Err = ErrNoValue
	}
	for _, value := range series {
		metric.Value += value
	}
	return metric
}

// unmask finds the answers that are fallback values. KEDA counts a failure in the status before it answers.
func unmask(ctx context.Context, from Cluster, scaledObject *unstructured.Unstructured, metrics []Metric) {
	after, err := from.Get(ctx, object.RefOf(scaledObject))
	if err != nil {
		after = scaledObject // a count that is a moment old errs toward failure
	}
	for i, metric := range metrics {
		for name := range failures(after) {
			if metric.Err == nil && (metric.Name == Composite || strings.EqualFold(name, metric.Name)) {
				metrics[i].Err = fmt.Errorf("%s: %w", name, ErrBehindStatus)
			}
		}
	}
}

// failures returns KEDA's count for each present metric whose last read failed.
func failures(scaledObject *unstructured.Unstructured) map[string]int64 {
	status, counts := tree.Of(scaledObject).At("status"), map[string]int64{}
	for _, current := range status.At("externalMetricNames").List() {
		for name := range status.At("health").Fields() {
			if health := status.At("health", name); strings.EqualFold(name, current.Text()) && health.At("status").Text() == "Failing" {
				counts[name] = health.At("numberOfFailures").IntegerOr(1)
			}
		}
	}
	return counts
}

// NearFallback reports whether a probe that fails could hasten the object's fallback. KEDA counts it
// like one of its own reads, so none is made once the count has begun, until the count is past the threshold.
func NearFallback(scaledObject, hpa *unstructured.Unstructured) bool {
	fallback := tree.Of(scaledObject).At("spec", "fallback")
	if !fallback.Exists() || countIsIdle(scaledObject, hpa) {
		return false
	}
	threshold, counts := fallback.At("failureThreshold").IntegerOr(0), failures(scaledObject)
	for _, count := range counts {
		if count <= threshold {
			return true
		}
	}
	return threshold == 0 && len(counts) == 0
}

// countIsIdle reports a workload at zero before 2.19, where only the HPA acts on the count, and it rests.
func countIsIdle(scaledObject, hpa *unstructured.Unstructured) bool {
	for _, condition := range tree.Of(hpa).At("status", "conditions").List() {
		if condition.At("reason").Text() == "ScalingDisabled" {
			return !tree.Of(scaledObject).At("status", "triggersActivity").Exists()
		}
	}
	return false
}
