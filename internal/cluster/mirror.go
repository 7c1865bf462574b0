package cluster

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// mirrorPageSize can be large because a page is decoded as it arrives, one object at a time.
const mirrorPageSize = 5000

// ErrWatchEnded means that a watch cannot be resumed, so the kind must be listed again.
var ErrWatchEnded = errors.New("the watch ended")

// Mirror keeps a long-lived copy of many objects. Each is packed as soon as it is decoded, so no more
// than one is ever held whole. The functions that take packed objects are called one at a time.
type Mirror[T any] struct {
	Pack func(*unstructured.Unstructured) (T, error)
	// Listed takes every object, and Watching says that changes to them are now being followed.
	Listed      func([]T)
	Watching    func()
	Put, Delete func(T)
}

// Run lists and then watches, with client-go's reflector. Unlike an informer it returns as soon as the
// copy may be behind, because its caller must say so. The errors are those of [Client.List] and [ErrWatchEnded].
func (m Mirror[T]) Run(ctx context.Context, c *Client, resource Resource, query Query) error {
	run := &mirrorRun[T]{Mirror: m, client: c, resource: resource, query: query}
	err := cache.NewReflectorWithOptions(run, nil, run, cache.ReflectorOptions{Name: resource.Resource}).ListAndWatchWithContext(quietly(ctx))
	switch {
	case run.watchErr != nil:
		err = run.watchErr
	case err == nil:
		return ErrWatchEnded
	}
	if apierrors.IsNotFound(err) {
		err = ErrNotInstalled
	}
	return c.describe(err, query.Ref)
}

// mirrorRun is both the source and the store of one reflector.
type mirrorRun[T any] struct {
	Mirror[T]
	// The reflector calls only the variants with a context.
	cache.ListerWatcher
	client   *Client
	resource Resource
	query    Query
	watchErr error
}

// packed carries a T through the reflector, which reads only the resource version.
type packed[T any] struct {
	metav1.PartialObjectMetadata
	value T
}

func (r *mirrorRun[T]) pack(fields any) (*packed[T], error) {
	obj := &unstructured.Unstructured{}
	if obj.Object, _ = fields.(map[string]any); obj.Object == nil {
		return nil, errors.New("the API server sent something other than an object")
	}
	obj.SetGroupVersionKind(r.resource.GroupVersion().WithKind(r.resource.Kind))
	p := &packed[T]{}
	p.ResourceVersion = obj.GetResourceVersion()
	var err error
	p.value, err = r.Pack(obj)
	return p, err
}

func (r *mirrorRun[T]) open(ctx context.Context, parameters map[string]string) (io.ReadCloser, error) {
	parameters["labelSelector"], parameters["fieldSelector"] = r.query.Labels, r.query.fieldSelector()
	request := r.client.request(r.resource, r.query.Namespace).SetHeader("Accept", "application/json").MaxRetries(0)
	for name, value := range parameters {
		if value != "" {
			request.Param(name, value)
		}
	}
	return request.Stream(ctx)
}

// IsWatchListSemanticsUnSupported asks the reflector for a list, which every API server can give.
func (*mirrorRun[T]) IsWatchListSemanticsUnSupported() bool { return true }

// ListWithContext ignores the reflector's resource version: "0" may be answered from a cache of any age.
func (r *mirrorRun[T]) ListWithContext(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, r.client.timeout)
	defer cancel()
	body, err := r.open(ctx, map[string]string{"limit": strconv.Itoa(mirrorPageSize), "continue": options.Continue})
	if err != nil {
		return nil, err
	}
	defer body.Close()

	type item struct{}
	var page struct {
		Metadata metav1.ListMeta `json:"metadata"`
		Items    []item          `json:"items"`
	}
	list := &internalversion.List{}
	collect := json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, _ *item) error {
		var fields any
		if err := json.UnmarshalDecode(decoder, &fields, json.WithUnmarshalers(nil)); err != nil {
			return err
		}
		p, err := r.pack(fields)
		list.Items = append(list.Items, p)
		return err
	})
	if err := json.UnmarshalRead(body, &page, json.WithUnmarshalers(collect), jsontext.AllowDuplicateNames(true)); err != nil {
		return nil, err
	}
	list.ListMeta = page.Metadata
	return list, nil
}

func (r *mirrorRun[T]) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	body, err := r.open(ctx, map[string]string{
		"watch": "true", "allowWatchBookmarks": "true", "resourceVersion": options.ResourceVersion,
		"timeoutSeconds": strconv.FormatInt(*options.TimeoutSeconds, 10),
	})
	if err != nil {
		r.watchErr = err
		return nil, ErrWatchEnded // the reflector would retry some errors in silence
	}
	r.Watching()
	events := &mirrorEvents[T]{r, body, jsontext.NewDecoder(body)}
	reporter := apierrors.NewClientErrorReporter(http.StatusBadGateway, http.MethodGet, "ClientWatchDecoding")
	return watch.NewStreamWatcherWithLogger(klog.Logger{}, events, reporter), nil
}

type mirrorEvents[T any] struct {
	run     *mirrorRun[T]
	body    io.Closer
	decoder *jsontext.Decoder
}

func (e *mirrorEvents[T]) Close() { _ = e.body.Close() }

func (e *mirrorEvents[T]) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object any             `json:"object"`
	}
	if err := json.UnmarshalDecode(e.decoder, &event); err != nil {
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = io.EOF // unwrapped, so that the reflector resumes the watch
		}
		return "", nil, err
	}
	if event.Type == watch.Error {
		return "", nil, ErrWatchEnded
	}
	p, err := e.run.pack(event.Object)
	return event.Type, p, err
}

func (r *mirrorRun[T]) Replace(items []any, _ string) error {
	values := make([]T, len(items))
	for i, item := range items {
		values[i] = item.(*packed[T]).value
	}
	r.Listed(values)
	return nil
}

func (r *mirrorRun[T]) Add(item any) error { return r.Update(item) }

func (r *mirrorRun[T]) Update(item any) error {
	r.Put(item.(*packed[T]).value)
	return nil
}

func (r *mirrorRun[T]) Delete(item any) error {
	r.Mirror.Delete(item.(*packed[T]).value)
	return nil
}

func (*mirrorRun[T]) Resync() error { return nil }

// Rediscover is [Client.Discover] without its memory, for a process that outlives CRDs.
func (c *Client) Rediscover(ctx context.Context, kind schema.GroupKind) (Resource, error) {
	c.discovered.Delete(kind)
	return c.Discover(ctx, kind)
}

// Alive fails with [ErrUnreachable] or [ErrCredentials] unless the API server and its storage are working.
// A watch cannot tell: one on a server that hangs looks like one on a quiet cluster.
func (c *Client) Alive(ctx context.Context) error {
	_, err := c.read(ctx, c.rest.Get().AbsPath("/livez").MaxRetries(0))
	if apierrors.IsInternalError(err) {
		return failf(ErrUnreachable, "the API server at %s says that it is not healthy", c.host)
	}
	// Any other answer, even a refusal or a proxy's 404, shows that the way there is open.
	if err = Describe(err, c.host); Fatal(err) {
		return err
	}
	return nil
}
