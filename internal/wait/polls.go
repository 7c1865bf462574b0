package wait

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kedahealth/kedahealth/health"
	"github.com/kedahealth/kedahealth/internal/cluster"
	"github.com/kedahealth/kedahealth/internal/findings"
	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/report"
)

const defaultPollingInterval = 30 * time.Second

// Reader is the part of a [cluster.Client] that finds failed polls.
type Reader interface {
	ListAll(context.Context, []cluster.Query) ([]cluster.Listing, error)
	Get(ctx context.Context, ref object.Ref, subresource ...string) (*unstructured.Unstructured, error)
}

// awaitPolls holds back each Healthy object whose last poll failed, until KEDA
// has polled again, and returns their verdicts.
//
// A reconcile writes Ready=True over a poll's TriggerError, and one follows
// every creation or edit. So an object with a dead source looks Healthy for a
// whole polling interval, and only an Event tells. Events that cannot be read
// hold nothing back.
func (t *tracker) awaitPolls(ctx context.Context, now time.Time) []report.Item {
	if t.Reader == nil || t.Settle == 0 {
		return nil
	}
	var (
		polled  []*entry
		queries []cluster.Query
	)
	for ref, e := range t.entries {
		if !t.dependsOnPolls(ref, e) {
			continue
		}
		polled = append(polled, e)
		query := cluster.Query{Ref: object.NewRef(schema.GroupKind{Kind: "Event"}, ref.Namespace, ""), Fields: "type=Warning"}
		if !slices.Contains(queries, query) {
			queries = append(queries, query)
		}
	}
	listings, _ := t.Reader.ListAll(ctx, queries)
	var events []*unstructured.Unstructured
	for _, listing := range listings {
		events = append(events, listing.Objects...)
	}
	failedReads := findings.LastFailedReads(events)

	var held []report.Item
	for _, e := range polled {
		failed, interval := failedReads[e.obj.GetUID()], pollingInterval(e.obj)
		// The same failure holds an object once, even if the cluster's clock is ahead.
		if !failed.After(e.heldFor) {
			continue
		}
		due := now.Add(min(failed.Sub(now), 0) + interval + t.Settle)
		if !due.After(now) || failed.Before(t.lastEdit(ctx, e.obj)) {
			continue
		}
		e.decides, e.heldFor = due, failed
		held = append(held, e.unsettled(t.Settle))
	}
	return held
}

func (t *tracker) dependsOnPolls(ref object.Ref, e *entry) bool {
	if ref.GroupKind() != keda.ScaledObject.GroupKind() && ref.GroupKind() != keda.ScaledJob.GroupKind() || e.item.State != health.Healthy {
		return false
	}
	return t.Policy.For(e.obj).Degraded != health.DegradedPass
}

// lastEdit is when the spec was last written, if the object records that. A
// failure before then was the previous spec's.
func (t *tracker) lastEdit(ctx context.Context, obj *unstructured.Unstructured) (edited time.Time) {
	full, err := t.Reader.Get(ctx, object.RefOf(obj)) // a listing leaves managedFields out
	if err != nil {
		return time.Time{}
	}
	for _, write := range full.GetManagedFields() {
		if write.Time != nil && write.Time.After(edited) && write.FieldsV1 != nil && strings.Contains(write.FieldsV1.GetRawString(), `"f:spec"`) {
			edited = write.Time.Time
		}
	}
	return edited
}

func pollingInterval(obj *unstructured.Unstructured) time.Duration {
	if seconds, found, _ := unstructured.NestedInt64(obj.Object, "spec", "pollingInterval"); found {
		return time.Duration(seconds) * time.Second
	}
	return defaultPollingInterval
}

// unsettled is the verdict to show while a passing one does not count yet.
func (e *entry) unsettled(settle time.Duration) report.Item {
	if e.heldFor.IsZero() {
		return e.item.WithVerdict(health.Progressing, "Settling", fmt.Sprintf("Is %s, and must stay so for %s", e.item.State, settle))
	}
	return e.item.WithVerdict(health.Progressing, "AwaitingPoll", fmt.Sprintf(
		"Says Ready, but KEDA failed to read a trigger at %s; it polls every %s", e.heldFor.UTC().Format(time.RFC3339), pollingInterval(e.obj)))
}
