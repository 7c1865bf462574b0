package cluster

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	// pollInterval is for what is not watched: managers, kinds that are not
	// installed, and kinds that the user may list but not watch.
	pollInterval = 2 * time.Second
	eventBuffer  = 256
)

// event comes from the watch of one scope. Without an object it says that the
// session's snapshot can no longer be kept up to date.
type event struct {
	scope   int
	obj     *unstructured.Unstructured
	deleted bool
}

// session is the watches that follow one snapshot.
type session struct {
	snapshot
	client  *Client
	events  chan event
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func startSession(ctx context.Context, client *Client, selection Selection, from snapshot) *session {
	s := &session{snapshot: from, client: client, events: make(chan event, eventBuffer)}
	ctx, s.cancel = context.WithCancel(quietly(ctx))
	start := func(follow func()) {
		s.running.Go(func() {
			follow()
			s.send(ctx, event{})
		})
	}
	for i := range s.answers {
		s.answers[i].Objects = nil // the watcher keeps newer states
	}
	for i, a := range s.answers {
		if a.Err == nil {
			start(func() { s.watch(ctx, i) })
		}
	}
	start(func() {
		for sleep(ctx, pollInterval) {
			if !s.current(ctx, selection) {
				return
			}
		}
	})
	return s
}

func (s *session) stop() {
	s.cancel()
	s.running.Wait()
}

func (s *session) send(ctx context.Context, e event) {
	select {
	case s.events <- e:
	case <-ctx.Done():
	}
}

// watch passes on one scope's events until its stream ends.
func (s *session) watch(ctx context.Context, index int) {
	a := s.answers[index]
	resource, err := s.client.Locate(ctx, a.GroupKind())
	var stream watch.Interface
	if err == nil && a.Version != "" {
		stream, err = s.client.dynamic.Resource(resource.GroupVersionResource).Namespace(a.Namespace).Watch(ctx, metav1.ListOptions{
			LabelSelector: a.Labels, FieldSelector: a.fieldSelector(), ResourceVersion: a.Version,
		})
	}
	if err != nil || stream == nil {
		sleep(ctx, pollInterval)
		return
	}
	defer stream.Stop()
	for e := range stream.ResultChan() {
		obj, ok := e.Object.(*unstructured.Unstructured)
		if !ok || e.Type == watch.Error {
			return
		}
		s.send(ctx, event{scope: index, obj: obj, deleted: e.Type == watch.Deleted})
	}
}

// current reports whether managers still name the same objects, and what could
// not be listed still cannot. A refusal is not repeated: audit logs count those.
func (s *session) current(ctx context.Context, selection Selection) bool {
	p, err := makePlan(ctx, s.client, selection)
	if err != nil || !reflect.DeepEqual(p.scopes, s.plan.scopes) || !slices.EqualFunc(p.gaps, s.plan.gaps, Gap.equal) {
		return false
	}
	for _, a := range s.answers {
		switch {
		case a.Err == nil, errors.Is(a.Err, ErrForbidden):
		case errors.Is(a.Err, ErrNotInstalled):
			if _, err := s.client.discover(ctx, a.GroupKind()); !errors.Is(err, ErrNotInstalled) {
				return false
			}
		default:
			return false
		}
	}
	return true
}

// sleep reports whether it slept to the end.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
