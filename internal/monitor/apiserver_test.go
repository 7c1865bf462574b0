package monitor_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// apiServer is the least of an API server that lists and watches. The end-to-end suite uses the real one;
// this one can give any answer on demand, and runs wherever Go does.
type apiServer struct {
	*httptest.Server
	mu sync.Mutex
	// kinds holds the installed kinds by resource.
	kinds map[string]schema.GroupVersionKind
	log   []change
	// answers overrides the status code for a resource, or under "" for every request.
	answers map[string]int
	// changed is closed and replaced on each change; generation ends the open watches.
	changed    chan struct{}
	generation int
	requests   []string
}

type change struct {
	Type   string                     `json:"type"`
	Object *unstructured.Unstructured `json:"object"`
}

func resourceOf(kind string) string { return strings.ToLower(kind) + "s" }

func newAPIServer(t *testing.T, objects ...*unstructured.Unstructured) *apiServer {
	s := &apiServer{kinds: map[string]schema.GroupVersionKind{}, answers: map[string]int{}, changed: make(chan struct{})}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	s.write("ADDED", objects...)
	return s
}

func (s *apiServer) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
}

// write also installs the objects' kinds.
func (s *apiServer) write(eventType string, objects ...*unstructured.Unstructured) {
	s.update(func() {
		for _, obj := range objects {
			obj = obj.DeepCopy()
			obj.SetResourceVersion(strconv.Itoa(len(s.log) + 1))
			s.kinds[resourceOf(obj.GetKind())] = obj.GroupVersionKind()
			s.log = append(s.log, change{eventType, obj})
		}
	})
}

// answer ends the open watches too. The code 0 restores normal service.
func (s *apiServer) answer(resource string, code int) {
	s.update(func() { s.answers[resource], s.generation = code, s.generation+1 })
}

func (s *apiServer) uninstall(resource string) {
	s.update(func() {
		delete(s.kinds, resource)
		s.generation++
	})
}

func (s *apiServer) requested(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.requests, func(request string) bool { return strings.Contains(request, text) })
}

func (s *apiServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r.URL.String())
	w.Header().Set("Content-Type", "application/json")
	parts := strings.Split(strings.Replace(r.URL.Path, "/api/v1", "/apis//v1", 1), "/")[1:]
	resource, namespace := parts[len(parts)-1], ""
	if len(parts) == 6 {
		namespace = parts[4]
	}
	switch code := max(s.answers[""], s.answers[resource]); {
	case code != 0:
		w.WriteHeader(code)
	case len(parts) == 1:
	case len(parts) <= 3:
		s.discover(w, parts[1])
	case s.kinds[resource].Empty():
		w.WriteHeader(http.StatusNotFound)
	default:
		s.read(w, r, func(c change) bool {
			return resourceOf(c.Object.GetKind()) == resource && (namespace == "" || namespace == c.Object.GetNamespace())
		})
	}
}

// discover answers for a group and for its one version at once.
func (s *apiServer) discover(w http.ResponseWriter, group string) {
	var reply struct {
		Versions  []metav1.GroupVersionForDiscovery `json:"versions"`
		Resources []metav1.APIResource              `json:"resources"`
	}
	for resource, kind := range s.kinds {
		if kind.Group == group {
			reply.Versions = []metav1.GroupVersionForDiscovery{{Version: kind.Version}}
			reply.Resources = append(reply.Resources, metav1.APIResource{Name: resource, Kind: kind.Kind, Namespaced: true})
		}
	}
	_ = json.NewEncoder(w).Encode(reply)
}

// read gives one object a page, so that every list is paged.
func (s *apiServer) read(w http.ResponseWriter, r *http.Request, wanted func(change) bool) {
	query := r.URL.Query()
	if query.Get("watch") == "" {
		current := map[string]*unstructured.Unstructured{}
		for _, c := range s.log {
			if key := c.Object.GetNamespace() + "/" + c.Object.GetName(); wanted(c) && key > query.Get("continue") {
				if current[key] = c.Object; c.Type == "DELETED" {
					delete(current, key)
				}
			}
		}
		keys, item, next := slices.Sorted(maps.Keys(current)), []byte(nil), ""
		if len(keys) > 0 {
			item, _ = current[keys[0]].MarshalJSON()
			next = keys[0]
		}
		_, _ = fmt.Fprintf(w, `{"items": [%s], "metadata": {"resourceVersion": "%d", "continue": %q}}`, item, len(s.log), next)
		return
	}
	position, _ := strconv.Atoi(query.Get("resourceVersion"))
	for generation := s.generation; generation == s.generation && r.Context().Err() == nil; s.mu.Lock() {
		for ; position < len(s.log); position++ {
			if wanted(s.log[position]) {
				_ = json.NewEncoder(w).Encode(s.log[position])
			}
		}
		changed := s.changed
		s.mu.Unlock()
		_ = http.NewResponseController(w).Flush()
		select {
		case <-changed:
		case <-r.Context().Done():
		}
	}
}
