package feed

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/internal/explain"
	"github.com/kedahealth/kedahealth/internal/monitor/cache"
	"github.com/kedahealth/kedahealth/internal/monitor/judge"
	"github.com/kedahealth/kedahealth/internal/monitor/store"
	"github.com/kedahealth/kedahealth/internal/object"
)

// Files is a fixed set of objects, judged at the moment that they describe.
type Files struct {
	objects []*cache.Object
	// absent holds no object, and so answers as `explain -f` does for one that is not in the files.
	absent *object.Snapshot
	loaded atomic.Bool
}

// NewFiles may change the objects, and keeps no reference to them. With complete, what is not among them does not exist.
func NewFiles(objects []*unstructured.Unstructured, complete bool, told object.Installation) (*Files, error) {
	absent, err := explain.Detach(objects, complete, told)
	if err != nil {
		return nil, err
	}
	f := &Files{objects: make([]*cache.Object, len(objects)), absent: absent}
	for i, obj := range objects {
		if f.objects[i], err = cache.Pack(obj); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// Run implements Feed.
func (f *Files) Run(_ context.Context, to *judge.Judge) {
	for _, obj := range f.objects {
		to.Put(obj)
	}
	f.objects = nil
	f.loaded.Store(true)
	to.Wake()
}

// Origin implements Feed.
func (*Files) Origin() store.Origin { return store.Files }

// Absent implements Feed.
func (f *Files) Absent(ref object.Ref) object.Lookup { return f.absent.Get(ref) }

// Source implements Feed.
func (f *Files) Source() store.Source { return store.Source{Loaded: f.loaded.Load()} }

// Now implements Feed.
func (f *Files) Now() time.Time { return f.absent.Time }

// KEDA implements Feed.
func (f *Files) KEDA() object.Installation { return f.absent.Installation }
