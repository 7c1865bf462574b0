package auth_test

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/kedahealth/kedahealth/internal/monitor"
	"github.com/kedahealth/kedahealth/internal/server/auth"
	"github.com/kedahealth/kedahealth/internal/server/servertest"
)

func newReviewer(t *testing.T, lifetime time.Duration) (*auth.Reviewer, *servertest.Reviews) {
	t.Helper()
	reviews := servertest.NewReviews(t)
	reviews.Grant("alice", "scaledobjects", "shop/scaledjobs")
	reviewer, err := auth.NewReviewer(reviews.Config, lifetime)
	if err != nil {
		t.Fatal(err)
	}
	return reviewer, reviews
}

func TestAsksOncePerKindWhereThatIsEnough(t *testing.T) {
	reviewer, reviews := newReviewer(t, time.Hour)
	want := map[monitor.Scope]bool{
		{Namespace: "shop", Kind: "ScaledObject"}: true, {Namespace: "billing", Kind: "ScaledObject"}: true,
		{Namespace: "shop", Kind: "ScaledJob"}: true, {Namespace: "billing", Kind: "ScaledJob"}: false,
		{Kind: "ClusterTriggerAuthentication"}: false,
	}
	for range 2 {
		caller, err := reviewer.Authenticate(t.Context(), "alice")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := caller.MayList(t.Context(), slices.Collect(maps.Keys(want))); err != nil || !maps.Equal(got, want) {
			t.Errorf("got %v, %v", got, err)
		}
	}
	if asked := reviews.Asked(); asked != 6 {
		t.Errorf("%d reviews, want 6: the token, three kinds and two namespaces", asked)
	}
}

func TestWhenReviewsFail(t *testing.T) {
	for name, test := range map[string]struct {
		then  func(*servertest.Reviews)
		token string
		want  error
	}{
		"an outage leaves a known caller in": {func(r *servertest.Reviews) { r.Fail(http.StatusBadGateway) }, "alice", nil},
		"an outage lets no new caller in":    {func(r *servertest.Reviews) { r.Fail(http.StatusBadGateway) }, "bob", auth.ErrUnavailable},
		"a refused service lets nobody in":   {func(r *servertest.Reviews) { r.Fail(http.StatusForbidden) }, "alice", auth.ErrUnavailable},
		"a revoked token":                    {func(r *servertest.Reviews) { r.Revoke("alice") }, "alice", auth.ErrInvalidToken},
	} {
		t.Run(name, func(t *testing.T) {
			reviewer, reviews := newReviewer(t, 0)
			if _, err := reviewer.Authenticate(t.Context(), "alice"); err != nil {
				t.Fatal(err)
			}
			test.then(reviews)
			if _, err := reviewer.Authenticate(t.Context(), test.token); !errors.Is(err, test.want) {
				t.Errorf("got %v, want %v", err, test.want)
			}
			reviews.Fail(http.StatusBadGateway)
			if _, err := reviewer.Authenticate(t.Context(), test.token); errors.Is(test.want, auth.ErrInvalidToken) && err == nil {
				t.Error("an outage revived a revoked token")
			}
		})
	}
}
