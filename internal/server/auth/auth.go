// Package auth asks the API server who a bearer token belongs to, and which KEDA objects its owner may list.
package auth

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"

	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/monitor"
)

const (
	reviewTimeout   = 5 * time.Second
	parallelReviews = 16
	reviewsPerSec   = 500
	tokensKept      = 4096
	decisionsKept   = 1 << 16
)

var (
	// ErrInvalidToken means that the API server does not accept the token.
	ErrInvalidToken = errors.New("the token is not valid")
	// ErrUnavailable means that the API server could not be asked.
	ErrUnavailable = errors.New("the API server could not be asked about this token")
)

// Reviewer checks tokens with TokenReview and access with SubjectAccessReview.
type Reviewer struct {
	tokens    authenticationclient.TokenReviewInterface
	access    authorizationclient.SubjectAccessReviewInterface
	users     *answers[digest, authenticationv1.UserInfo]
	decisions *answers[question, bool]
}

// digest stands for a token, which is itself never kept.
type digest [sha256.Size]byte

type question struct {
	token digest
	monitor.Scope
}

// NewReviewer returns a reviewer that asks with the given credentials, and trusts each answer for a lifetime.
func NewReviewer(config *rest.Config, lifetime time.Duration) (*Reviewer, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Burst = reviewsPerSec, 4*reviewsPerSec
	authentication, err := authenticationclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	authorization, err := authorizationclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Reviewer{
		tokens:    authentication.TokenReviews(),
		access:    authorization.SubjectAccessReviews(),
		users:     newAnswers[digest, authenticationv1.UserInfo](tokensKept, lifetime),
		decisions: newAnswers[question, bool](decisionsKept, lifetime),
	}, nil
}

// Caller is the owner of a valid token.
type Caller struct {
	reviewer *Reviewer
	token    digest
	user     authenticationv1.UserInfo
}

// Authenticate fails with ErrInvalidToken or ErrUnavailable.
func (r *Reviewer) Authenticate(ctx context.Context, token string) (*Caller, error) {
	key := digest(sha256.Sum256([]byte(token)))
	user, err := r.users.get(ctx, key, func(ctx context.Context) (authenticationv1.UserInfo, error) {
		review, err := r.tokens.Create(ctx, &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}, metav1.CreateOptions{})
		if err != nil {
			return authenticationv1.UserInfo{}, fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		if !review.Status.Authenticated {
			return authenticationv1.UserInfo{}, ErrInvalidToken
		}
		return review.Status.User, nil
	})
	if err != nil {
		return nil, err
	}
	return &Caller{r, key, user}, nil
}

// MayList decides for each scope whether the caller may list it. It fails with ErrUnavailable.
func (c *Caller) MayList(ctx context.Context, scopes []monitor.Scope) (map[monitor.Scope]bool, error) {
	allowed := make(map[monitor.Scope]bool, len(scopes))
	// One answer for the whole cluster spares a question per namespace.
	everywhere := map[string]bool{}
	var open []monitor.Scope
	for _, scope := range scopes {
		if _, asked := everywhere[scope.Kind]; !asked {
			answer, err := c.mayList(ctx, monitor.Scope{Kind: scope.Kind})
			if err != nil {
				return nil, err
			}
			everywhere[scope.Kind] = answer
		}
		allowed[scope] = everywhere[scope.Kind]
		if !allowed[scope] && scope.Namespace != "" {
			open = append(open, scope)
		}
	}

	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReviews)
	for _, scope := range open {
		group.Go(func() error {
			answer, err := c.mayList(ctx, scope)
			mu.Lock()
			defer mu.Unlock()
			allowed[scope] = answer
			return err
		})
	}
	return allowed, group.Wait()
}

func (c *Caller) mayList(ctx context.Context, scope monitor.Scope) (bool, error) {
	return c.reviewer.decisions.get(ctx, question{c.token, scope}, func(ctx context.Context) (bool, error) {
		kind, ok := keda.KindNamed(scope.Kind)
		if !ok || (!kind.Namespaced && scope.Namespace != "") {
			return false, nil
		}
		extra := make(map[string]authorizationv1.ExtraValue, len(c.user.Extra))
		for name, values := range c.user.Extra {
			extra[name] = authorizationv1.ExtraValue(values)
		}
		review, err := c.reviewer.access.Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: c.user.Username, UID: c.user.UID, Groups: c.user.Groups, Extra: extra,
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Verb: "list", Group: kind.Group, Version: kind.Version, Resource: kind.Resource, Namespace: scope.Namespace,
			},
		}}, metav1.CreateOptions{})
		if err != nil {
			return false, fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		return review.Status.Allowed, nil
	})
}
