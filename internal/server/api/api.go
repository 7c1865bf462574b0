// Package api answers HTTP requests from the store: status, gate, stream, metrics and probes.
// openapi.json is its contract.
package api

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/kedahealth/kedahealth/internal/monitor"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/report"
	"github.com/kedahealth/kedahealth/internal/server/auth"
	"github.com/kedahealth/kedahealth/internal/server/metrics"
)

// OpenAPI describes every route.
//
//go:embed openapi.json
var OpenAPI string

// heldLimit bounds the open streams, and apart from them the waiting gates.
const heldLimit = 256

// Options configures the API.
type Options struct {
	Store   *monitor.Store
	Metrics *metrics.Metrics
	// Chain follows an object's chain as it is now. It is too bulky to keep for every object.
	Chain func(object.Ref) *report.Link
	// Reviewer decides what each caller sees. Without one, everybody sees everything.
	Reviewer *auth.Reviewer
	// Stopping is closed to end streams and waiting gates.
	Stopping <-chan struct{}
	// WriteTimeout is how long a client may take to accept a reply, or one event of a stream.
	WriteTimeout time.Duration
	// Heartbeat is how often a stream repeats its status and has its caller's access checked again.
	Heartbeat time.Duration
	Log       *slog.Logger
}

type api struct {
	Options
	streams, gates slots
}

// Register adds the API's routes.
func Register(mux *http.ServeMux, options Options) {
	a := &api{options, make(slots, heldLimit), make(slots, heldLimit)}
	for _, obj := range []string{"/namespaces/{namespace}/{resource}/{name}", "/{resource}/{name}"} {
		mux.Handle("GET /api/v1/status"+obj, a.guarded(a.obj))
		mux.Handle("GET /api/v1/gate"+obj, a.guarded(a.gate, "wait"))
	}
	mux.Handle("GET /api/v1/status", a.guarded(a.list, withFilters("limit", "continue")...))
	mux.Handle("GET /api/v1/deleted", a.guarded(a.deleted, withFilters()...))
	mux.Handle("GET /api/v1/gate", a.guarded(a.gate, withFilters("wait")...))
	mux.Handle("GET /api/v1/watch", a.guarded(a.watch, withFilters()...))
	mux.Handle("GET /metrics", a.guarded(a.metrics, withFilters()...))
	mux.HandleFunc("GET /api/", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusNotFound, errorReply{Error: "no such route; openapi.json lists them"})
	})
	mux.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, OpenAPI)
	})
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", a.ready)
}

// ready stays 200 while the data is stale: a replica taken out of its Service could not say so.
func (a *api) ready(w http.ResponseWriter, _ *http.Request) {
	if source := a.Store.Source(); !source.Loaded {
		http.Error(w, source.StaleReason, http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}

func (a *api) metrics(w http.ResponseWriter, r *request) error {
	snapshot, err := r.visible(a.Store.Select(r.filter))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", metrics.ContentType)
	if err := a.Metrics.Write(w, snapshot); err != nil {
		a.Log.Warn("A scrape was cut short", "error", err)
		panic(http.ErrAbortHandler) // so that part of a scrape cannot pass for all of it
	}
	return nil
}

// guarded is the one way to a handler that reads objects: it checks the caller and the parameters.
func (a *api) guarded(handle func(http.ResponseWriter, *request) error, parameters ...string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, raw *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		r := &request{Request: raw, reviewer: a.Reviewer}
		err := r.admit(parameters, a.Store.Source().Origin)
		if err == nil {
			err = handle(w, r)
		}
		if err != nil {
			a.refuse(w, r, err)
		}
	})
}

// refusal is an error that the caller is told in full.
type refusal struct {
	code    int
	message string
}

func (r refusal) Error() string { return r.message }

func refusef(code int, format string, args ...any) error {
	return refusal{code, fmt.Sprintf(format, args...)}
}

func (a *api) refuse(w http.ResponseWriter, r *request, err error) {
	refused, told := errors.AsType[refusal](err)
	if !told {
		// Only a review can fail in another way, and its error describes the cluster.
		if r.Context().Err() == nil {
			a.Log.Warn("A caller could not be checked", "error", err)
		}
		refused = refusal{http.StatusServiceUnavailable, auth.ErrUnavailable.Error()}
	}
	if refused.code == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="kedahealth"`)
	}
	reply(w, refused.code, errorReply{Error: refused.message, Stale: a.Store.Source().Stale()})
}

func reply[T any](w http.ResponseWriter, code int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // it fails only when the client has gone
}

// slots bounds requests that are held open.
type slots chan struct{}

func (s slots) take(what string) error {
	select {
	case s <- struct{}{}:
		return nil
	default:
		return refusef(http.StatusTooManyRequests, "the limit of %d %s is reached; try again later", cap(s), what)
	}
}

func (s slots) release() { <-s }
