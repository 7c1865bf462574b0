package api

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/kedahealth/kedahealth/internal/monitor"
	"github.com/kedahealth/kedahealth/internal/object"
)

func (a *api) list(w http.ResponseWriter, r *request) error {
	limit, err := parseLimit(r.query)
	if err != nil {
		return err
	}
	from, err := parseContinue(r.query)
	if err != nil {
		return err
	}
	snapshot, err := r.visible(a.Store.Select(r.filter))
	if err != nil {
		return err
	}
	list := List{Summary: summaryOf(snapshot), Freshness: freshnessOf(snapshot.Source)}
	start, _ := slices.BinarySearchFunc(snapshot.Live, from, func(r *monitor.Record, key object.Ref) int { return monitor.Order(r.Ref(), key) })
	page := snapshot.Live[start:]
	if len(page) > limit {
		page, list.Continue = page[:limit], continueFrom(page[limit].Ref())
	}
	list.Items = itemsOf(page)
	reply(w, http.StatusOK, list)
	return nil
}

func (a *api) deleted(w http.ResponseWriter, r *request) error {
	snapshot, err := r.visible(a.Store.Select(r.filter))
	if err != nil {
		return err
	}
	slices.Reverse(snapshot.Deleted)
	reply(w, http.StatusOK, List{Items: itemsOf(snapshot.Deleted), Freshness: freshnessOf(snapshot.Source)})
	return nil
}

func (a *api) obj(w http.ResponseWriter, r *request) error {
	snapshot, err := r.visible(a.Store.Select(r.filter))
	if err != nil {
		return err
	}
	if len(snapshot.Live) > 0 {
		record := snapshot.Live[0]
		item := itemOf(record)
		item.History, item.Chain = record.History, a.Chain(record.Ref())
		reply(w, http.StatusOK, List{Items: []Item{item}, Freshness: freshnessOf(snapshot.Source)})
		return nil
	}
	if reason := blindness(snapshot.Source, r.filter); reason != "" {
		return refusal{http.StatusServiceUnavailable, reason}
	}
	if !snapshot.Source.Loaded {
		return refusal{http.StatusServiceUnavailable, snapshot.Source.StaleReason}
	}
	missing := errorReply{Error: absence(snapshot, r.filter), Stale: snapshot.Source.Stale()}
	if len(snapshot.Deleted) > 0 {
		missing.Deleted = new(itemOf(snapshot.Deleted[0]))
		missing.Deleted.History = snapshot.Deleted[0].History
	}
	reply(w, http.StatusNotFound, missing)
	return nil
}

// absence says why a selection is empty.
func absence(snapshot monitor.Snapshot, filter monitor.Filter) string {
	switch {
	case filter.Name == "":
		return "no object matches"
	case len(snapshot.Deleted) == 0:
		return fmt.Sprintf("%s %q is not among the objects that this service watches", filter.Kinds[0], filter.Name)
	}
	gone := snapshot.Deleted[0]
	return fmt.Sprintf("%s %q was deleted at %s, after living for %v", gone.Kind, gone.Name, gone.Deleted.Format(time.RFC3339), gone.Lifetime().Round(time.Second))
}

// blindness is empty unless the filter reaches where the service may not look.
func blindness(source monitor.Source, filter monitor.Filter) string {
	if i := slices.IndexFunc(source.Unwatched, filter.Overlaps); i >= 0 {
		return fmt.Sprintf("the service cannot watch %s objects in all of this selection", source.Unwatched[i].Kind)
	}
	return ""
}
