package judge

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kedahealth/kedahealth/internal/monitor/cache"
	"github.com/kedahealth/kedahealth/internal/object"
)

// world is the object.World over the cache.
type world struct {
	objects      *cache.Cache
	feed         Feed
	installation object.Installation
}

func (w *world) Get(ref object.Ref) object.Lookup {
	if obj := w.objects.Get(ref); obj != nil {
		return object.Lookup{Presence: object.Found, Object: obj.Unpack()}
	}
	return w.feed.Absent(ref)
}

func (w *world) About(kind schema.GroupKind, subject object.Ref) (objects []*unstructured.Unstructured, unchecked string) {
	for _, obj := range w.objects.About(subject) {
		if obj.GroupKind() == kind {
			objects = append(objects, obj.Unpack())
		}
	}
	if len(objects) > 0 {
		return objects, ""
	}
	if listing := w.feed.Absent(object.NewRef(kind, subject.Namespace, "")); listing.Presence == object.Unchecked {
		return nil, listing.Why
	}
	return nil, ""
}

func (w *world) Now() time.Time { return w.feed.Now() }

func (w *world) KEDA() object.Installation { return w.installation }
