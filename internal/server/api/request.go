package api

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/monitor"
	"github.com/kedahealth/kedahealth/internal/server/auth"
)

// request is a request whose caller and filter have been checked.
type request struct {
	*http.Request
	query  url.Values
	filter monitor.Filter

	reviewer *auth.Reviewer
	caller   *auth.Caller
	// decided holds each access decision that this request has relied on.
	decided map[monitor.Scope]bool
}

func (r *request) admit(parameters []string, origin monitor.Origin) (err error) {
	if err := r.authenticate(); err != nil {
		return err
	}
	if r.query, err = parseQuery(r.URL.RawQuery, parameters); err != nil {
		return err
	}
	if r.PathValue("name") != "" {
		r.filter, err = parseObjectPath(r.Request, origin)
	} else {
		r.filter, err = parseFilter(r.query)
	}
	if err != nil {
		return err
	}
	return r.authorizeNamedNamespaces()
}

func (r *request) authenticate() (err error) {
	if r.reviewer == nil {
		return nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); !strings.EqualFold(scheme, "Bearer") || token == "" {
		return refusef(http.StatusUnauthorized, "send a Kubernetes token as \"Authorization: Bearer TOKEN\"")
	}
	r.caller, err = r.reviewer.Authenticate(r.Context(), token)
	if errors.Is(err, auth.ErrInvalidToken) {
		return refusal{http.StatusUnauthorized, err.Error()}
	}
	return err
}

// authorizeNamedNamespaces refuses a caller who asks by name for what they may not see. Leaving it out
// in silence would read as "nothing is there", or let a gate pass on the rest.
func (r *request) authorizeNamedNamespaces() error {
	if r.caller == nil {
		return nil
	}
	for _, namespace := range r.filter.Namespaces {
		var scopes []monitor.Scope
		for _, kind := range keda.Kinds() {
			named := len(r.filter.Kinds) == 0 || slices.Contains(r.filter.Kinds, kind.Kind)
			if named && kind.Namespaced == (namespace != "") {
				scopes = append(scopes, monitor.Scope{Namespace: namespace, Kind: kind.Kind})
			}
		}
		if err := r.decide(scopes); err != nil {
			return err
		}
		allowed := func(scope monitor.Scope) bool { return r.decided[scope] }
		refused := slices.IndexFunc(scopes, func(scope monitor.Scope) bool { return !allowed(scope) })
		if refused < 0 || (len(r.filter.Kinds) == 0 && slices.ContainsFunc(scopes, allowed)) {
			continue
		}
		if namespace == "" {
			return refusef(http.StatusForbidden, "you may not list %s objects", scopes[refused].Kind)
		}
		return refusef(http.StatusForbidden, "you may not list %s objects in namespace %q", scopes[refused].Kind, namespace)
	}
	return nil
}

func (r *request) decide(scopes []monitor.Scope) error {
	answers, err := r.caller.MayList(r.Context(), scopes)
	if err != nil {
		return err
	}
	if r.decided == nil {
		r.decided = make(map[monitor.Scope]bool, len(answers))
	}
	maps.Copy(r.decided, answers)
	return nil
}

// visible removes from a snapshot what the caller may not list.
func (r *request) visible(snapshot monitor.Snapshot) (_ monitor.Snapshot, err error) {
	if snapshot.Live, err = keepVisible(r, snapshot.Live, (*monitor.Record).Scope); err != nil {
		return monitor.Snapshot{}, err
	}
	snapshot.Deleted, err = keepVisible(r, snapshot.Deleted, (*monitor.Record).Scope)
	return snapshot, err
}

func keepVisible[T any](r *request, values []T, scopeOf func(T) monitor.Scope) ([]T, error) {
	if r.caller == nil {
		return values, nil
	}
	var undecided []monitor.Scope
	listed := map[monitor.Scope]bool{}
	for _, value := range values {
		scope := scopeOf(value)
		if _, known := r.decided[scope]; !known && !listed[scope] {
			listed[scope] = true
			undecided = append(undecided, scope)
		}
	}
	if err := r.decide(undecided); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(values, func(value T) bool { return !r.decided[scopeOf(value)] }), nil
}

// reviewAgain checks the caller of a held request afresh, and reports whether any decision has changed.
func (r *request) reviewAgain() (changed bool, err error) {
	if r.caller == nil {
		return false, nil
	}
	if err := r.authenticate(); err != nil {
		return false, err
	}
	before := r.decided
	r.decided = nil
	if err := r.decide(slices.Collect(maps.Keys(before))); err != nil {
		return false, err
	}
	return !maps.Equal(before, r.decided), r.authorizeNamedNamespaces()
}
