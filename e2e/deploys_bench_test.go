//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/kedahealth/kedahealth/e2e/harness"
	"github.com/kedahealth/kedahealth/health"
)

// clusterAsInstalled runs KEDA and the HPA at their default pace.
func clusterAsInstalled(b *testing.B) *harness.Cluster {
	b.Helper()
	c := &harness.Cluster{DefaultPace: true}
	b.Cleanup(func() { c.Stop(b.Failed()) })
	c.Start(b)
	c.StartKEDA(b)
	return c
}

// BenchmarkDeploys counts the wrong outcomes among testdata/deploys, with a timeout of 90 s,
// and times the working ones from the commit to the host's answer.
func BenchmarkDeploys(b *testing.B) {
	c := clusterAsInstalled(b)
	for _, route := range []struct {
		name string
		host func(*testing.B) host
	}{
		{"flux-stock", func(b *testing.B) host { return fluxHost(b, c) }},
		{"argocd-stock", func(b *testing.B) host { return argoCDHost(b, c) }},
		{"wait", func(b *testing.B) host { return waitHost(b, c) }},
		{"flux-verified", func(b *testing.B) host { return fluxHost(b, c, "--verified") }},
		{"argocd-verified", func(b *testing.B) host { return argoCDHost(b, c, "--verified") }},
	} {
		b.Run(route.name, func(b *testing.B) {
			through, published := route.host(b), strings.HasSuffix(route.name, "verified")
			if published {
				startPublisher(b, c, c.Namespace(b))
			}
			for b.Loop() {
				countOutcomes(b, c, through, published)
			}
		})
	}
}

func countOutcomes(b *testing.B, c *harness.Cluster, through host, published bool) {
	b.Helper()
	var (
		all                          sync.WaitGroup
		mu                           sync.Mutex
		brokenPassed, workingBlocked float64
		times                        []time.Duration
	)
	for _, d := range withSources(b, recordedDeploys(b)) {
		all.Go(func() {
			r := prepare(b, c, through, d, published)
			start := time.Now()
			r.gate(d.after)
			ended, _ := r.await(90 * time.Second)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case ended == passed && d.works:
				times = append(times, time.Since(start))
			case ended == passed:
				brokenPassed++
			case d.works:
				workingBlocked++
			}
		})
		time.Sleep(time.Second)
	}
	all.Wait()
	b.ReportMetric(brokenPassed, "broken-passed")
	b.ReportMetric(workingBlocked, "working-blocked")
	if slices.Sort(times); len(times) > 0 {
		b.ReportMetric(times[len(times)/2].Seconds(), "median-s")
	}
}

// BenchmarkVerifyManyEdits edits 1,000 ScaledObjects at once, and compares the time until each has a
// record of the new generation with the time until KEDA has carried each edit over to its HPA.
func BenchmarkVerifyManyEdits(b *testing.B) {
	const objects = 1000
	c, source := clusterAsInstalled(b), harness.NewSource(b, 0)
	startPublisher(b, c, c.Namespace(b))
	c.Load(b, objects, func(name string) string {
		return strings.Replace(harness.Deployment(name), "spec:\n", "spec:\n  replicas: 0\n", 1) +
			strings.Replace(harness.ScaledObject(name, source.Trigger()), "pollingInterval: 1", "pollingInterval: 30", 1)
	})
	scaledObjects := c.Resource(b, metav1.NamespaceAll, "ScaledObject")
	verified := func(limit int) func(*unstructured.Unstructured) bool {
		return func(u *unstructured.Unstructured) bool {
			return hasRecord(health.Healthy, "")(u) == nil && (limit == 0 || harness.Field(u, "spec.maxReplicaCount") == fmt.Sprint(limit))
		}
	}
	awaitAll(b, scaledObjects, objects, verified(0))

	for limit := 5; b.Loop(); limit++ {
		start := time.Now()
		var edits errgroup.Group
		edits.SetLimit(16)
		for i := range objects {
			resource := c.Resource(b, fmt.Sprintf("load-%d", i/100), "ScaledObject")
			edits.Go(func() error {
				_, err := resource.Patch(b.Context(), fmt.Sprintf("app-%d", i), types.MergePatchType, fmt.Appendf(nil, `{"spec":{"maxReplicaCount":%d}}`, limit), metav1.PatchOptions{})
				return err
			})
		}
		if err := edits.Wait(); err != nil {
			b.Fatal(err)
		}
		awaitAll(b, c.Resource(b, metav1.NamespaceAll, "HorizontalPodAutoscaler"), objects, func(u *unstructured.Unstructured) bool {
			return harness.Field(u, "spec.maxReplicas") == fmt.Sprint(limit)
		})
		reconciled := time.Since(start)
		awaitAll(b, scaledObjects, objects, verified(limit))
		b.ReportMetric(reconciled.Seconds(), "reconciled-s")
		b.ReportMetric(time.Since(start).Seconds(), "verified-s")
		b.ReportMetric(float64(time.Since(start))/float64(reconciled), "ratio")
	}
}

// awaitAll watches until a number of objects meet a condition at the same time.
func awaitAll(b *testing.B, resource dynamic.ResourceInterface, count int, condition func(*unstructured.Unstructured) bool) {
	b.Helper()
	for deadline := time.Now().Add(20 * time.Minute); time.Now().Before(deadline); {
		watcher, err := resource.Watch(b.Context(), metav1.ListOptions{TimeoutSeconds: new(int64(300))})
		if err != nil {
			b.Fatal(err)
		}
		met := map[types.UID]bool{}
		for event := range watcher.ResultChan() {
			if u, ok := event.Object.(*unstructured.Unstructured); ok && condition(u) {
				met[u.GetUID()] = true
			} else if ok {
				delete(met, u.GetUID())
			}
			if len(met) == count {
				watcher.Stop()
				return
			}
		}
	}
	b.Fatal("not every object got there")
}
