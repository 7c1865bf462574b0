package feed

import (
	"context"
	_ "embed"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/internal/manifest"
	"github.com/kedahealth/kedahealth/internal/monitor/cache"
	"github.com/kedahealth/kedahealth/internal/monitor/judge"
	"github.com/kedahealth/kedahealth/internal/monitor/store"
	"github.com/kedahealth/kedahealth/internal/object"
)

// recording holds states that real controllers wrote, under new names and at a new pace. What follows
// its first second ends as it began, so that it can loop.
//
//go:embed demo.jsonl
var recording []byte

// Demo replays the recording for ever.
type Demo struct {
	*Files
	// second is how long a second of the recording takes.
	second time.Duration
	steps  []step
}

type step struct {
	at      time.Duration
	deleted bool
	obj     *cache.Object
}

// NewDemo returns a feed that takes the given time for each second of the recording.
func NewDemo(second time.Duration) (*Demo, error) {
	events, err := manifest.ReadEventsBytes("demo.jsonl", recording, manifest.Options{})
	if err != nil {
		return nil, err
	}
	d := &Demo{second: second}
	var opening []*unstructured.Unstructured
	for _, event := range events {
		if event.At == 0 {
			opening = append(opening, event.Object)
			continue
		}
		obj, err := cache.Pack(event.Object)
		if err != nil {
			return nil, err
		}
		d.steps = append(d.steps, step{event.At, event.Type == manifest.Deleted, obj})
	}
	d.Files, err = NewFiles(opening, true, object.Installation{})
	return d, err
}

// Origin implements Feed.
func (*Demo) Origin() store.Origin { return store.Demo }

// Run implements Feed.
func (d *Demo) Run(ctx context.Context, to *judge.Judge) {
	d.Files.Run(ctx, to)
	for ctx.Err() == nil {
		var position time.Duration
		for _, step := range d.steps {
			sleep(ctx, time.Duration((step.at-position).Seconds()*float64(d.second)))
			position = step.at
			if step.deleted {
				to.Delete(step.obj.Ref)
			} else {
				to.Put(step.obj)
			}
		}
	}
}
