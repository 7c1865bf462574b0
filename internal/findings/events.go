package findings

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/tree"
)

// event is an Event in either API shape.
type event struct {
	name, reason, message string
	// uid is that of the object which it is about.
	uid         string
	first, last time.Time
	count       int64
}

func eventFrom(u *unstructured.Unstructured) event {
	v := tree.Of(u)
	first := cmp.Or(v.At("firstTimestamp").Time(), v.At("deprecatedFirstTimestamp").Time(), v.At("eventTime").Time(),
		v.At("metadata", "creationTimestamp").Time())
	return event{
		name:    u.GetName(),
		reason:  v.At("reason").Text(),
		message: cmp.Or(prose(v.At("message")), prose(v.At("note"))),
		uid:     object.Regarding(u).At("uid").Text(),
		first:   first,
		last: latest(first, v.At("lastTimestamp").Time(), v.At("deprecatedLastTimestamp").Time(),
			v.At("series", "lastObservedTime").Time()),
		count: max(1, v.At("count").IntegerOr(0), v.At("deprecatedCount").IntegerOr(0), v.At("series", "count").IntegerOr(0)),
	}
}

func (e event) exists() bool { return e.reason != "" }

func (e event) String() string {
	when := stamp(e.last)
	if e.count > 1 {
		when = fmt.Sprintf("%d times, last %s", e.count, when)
	}
	return fmt.Sprintf("Event %s (%s): %s", e.reason, when, e.message)
}

// history is the Events under one object's name, newest first.
type history struct {
	own []event
	// earlier is about objects that had the name before.
	earlier   []event
	unchecked string
}

func (a *Analysis) historyOf(ref object.Ref, uid string) history {
	objects, unchecked := a.about(object.Event, ref)
	events := make([]event, len(objects))
	for i, u := range objects {
		events[i] = eventFrom(u)
	}
	slices.SortFunc(events, func(x, y event) int { return cmp.Or(y.last.Compare(x.last), cmp.Compare(y.name, x.name)) })
	h := history{own: events[:0], unchecked: unchecked}
	for _, e := range events {
		if e.uid == uid || e.uid == "" || uid == "" {
			h.own = append(h.own, e)
		} else {
			h.earlier = append(h.earlier, e)
		}
	}
	return h
}

// newest returns the object's last Event with one of the reasons, or the zero value.
func (h history) newest(reasons ...string) event {
	for _, e := range h.own {
		if slices.Contains(reasons, e.reason) {
			return e
		}
	}
	return event{}
}
