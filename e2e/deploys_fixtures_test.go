//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kedahealth/kedahealth/e2e/harness"
)

// deploy is a change with a known outcome. Before is live and settled, or empty, when after is applied.
type deploy struct {
	name, before, after string
	works               bool
	// cause is part of the message that a broken one must get.
	cause string
}

// startsBroken reports whether the deploy is a fix.
func (d deploy) startsBroken() bool { return strings.HasPrefix(d.name, "fix-") }

// The addresses in the manifests, which stand for those of servers that the test starts.
const (
	sourceAddress  = "127.0.0.1:18080"
	redisAddress   = "127.0.0.1:16379"
	refusedAddress = "127.0.0.1:1/"
)

const measuredWorkload = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      containers: [{name: app, image: example.invalid/app, resources: {requests: {cpu: 100m}}}]
`

// withSources starts the sources that testdata/deploys describes, and points the deploys at them.
func withSources(tb testing.TB, deploys []deploy) []deploy {
	tb.Helper()
	server := httptest.NewServer(http.HandlerFunc(serveSource))
	tb.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	addresses := strings.NewReplacer(
		sourceAddress, server.Listener.Addr().String(),
		redisAddress, harness.NewRedis(tb, "right").Address,
		refusedAddress, harness.FreeAddress(tb)+"/",
	)
	for i, d := range deploys {
		deploys[i].before, deploys[i].after = addresses.Replace(d.before), addresses.Replace(d.after)
	}
	return deploys
}

func serveSource(w http.ResponseWriter, r *http.Request) {
	switch query := r.FormValue("query"); r.URL.Path {
	case "/slow":
		time.Sleep(time.Second)
		fallthrough
	case "/ok":
		_, _ = fmt.Fprint(w, `{"value": 12}`)
	case "/zero":
		_, _ = fmt.Fprint(w, `{"value": 0}`)
	case "/hang":
		<-r.Context().Done()
	case "/api/v1/query":
		if strings.Count(query, "(") != strings.Count(query, ")") {
			http.Error(w, `{"status": "error", "errorType": "bad_data", "error": "unclosed left parenthesis"}`, http.StatusBadRequest)
			return
		}
		_, _ = fmt.Fprint(w, `{"status": "success", "data": {"resultType": "vector", "result": [{"metric": {}, "value": [1, "0"]}]}}`)
	default:
		http.Error(w, "the source is down", http.StatusServiceUnavailable)
	}
}

// recordedDeploys reads testdata/deploys.
func recordedDeploys(tb testing.TB) []deploy {
	tb.Helper()
	causes := map[string]string{
		"new-source-refused": "connection refused", "new-source-503-at-zero": "503", "new-bad-query": "query",
		"new-wrong-password": "WRONGPASS", "new-dead-with-fallback": "connection refused", "new-job-source-refused": "connection refused",
		"new-cpu-no-metrics-server": "resource metrics API", "edit-url": "connection refused", "edit-threshold-text": "targetValue",
		"edit-bad-query": "query", "edit-target-name": "wroker", "edit-auth-key": "has no key", "edit-job-url": "connection refused",
	}
	dir := filepath.Join(harness.Root(tb), "testdata", "deploys")
	read := func(path ...string) string {
		content, err := os.ReadFile(filepath.Join(append([]string{dir}, path...)...))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			tb.Fatal(err)
		}
		return string(content)
	}
	var deploys []deploy
	for _, row := range strings.Split(strings.TrimSpace(read("expected.tsv")), "\n")[1:] {
		cells := strings.Split(row, "\t")
		name := cells[0]
		deploys = append(deploys, deploy{name, read(name, "before.yaml"), read(name, "after.yaml"), cells[1] == "works", causes[name]})
	}
	return deploys
}

// furtherDeploys are the kinds of change that testdata/deploys lacks.
func furtherDeploys() []deploy {
	api := func(name, path string) string {
		url := "http://" + sourceAddress + "/" + path
		if path == "refused" {
			url = "http://" + refusedAddress
		}
		return fmt.Sprintf(`{type: metrics-api, name: %s, metadata: {url: %q, valueLocation: value, targetValue: "10"}}`, name, url)
	}
	so := func(spec string, triggers ...string) string {
		return fmt.Sprintf("---\napiVersion: keda.sh/v1alpha1\nkind: ScaledObject\nmetadata:\n  name: worker\n"+
			"spec: {scaleTargetRef: {name: worker}, maxReplicaCount: 3, triggers: [%s], %s}\n", strings.Join(triggers, ", "), spec)
	}
	job := func(tag string, triggers ...string) string {
		return fmt.Sprintf("---\napiVersion: keda.sh/v1alpha1\nkind: ScaledJob\nmetadata: {name: worker}\nspec: {maxReplicaCount: 1, triggers: [%s],\n"+
			"  jobTargetRef: {template: {spec: {restartPolicy: Never, containers: [{name: w, image: 'example.invalid/w:%s'}]}}}}\n", strings.Join(triggers, ", "), tag)
	}
	auth := func(secret, key string) string {
		return "---\napiVersion: v1\nkind: Secret\nmetadata: {name: queue}\nstringData: {password: right, copy: right}\n" +
			"---\napiVersion: keda.sh/v1alpha1\nkind: TriggerAuthentication\nmetadata: {name: queue}\n" +
			fmt.Sprintf("spec: {secretTargetRef: [{parameter: password, name: %s, key: %s}]}\n", secret, key)
	}
	paused := func(document, value string) string {
		return harness.Annotated(document, `kedahealth/paused: pass, autoscaling.keda.sh/paused: "`+value+`"`)
	}
	const (
		hourly   = "pollingInterval: 3600"
		fallback = "minReplicaCount: 1, fallback: {failureThreshold: 1, replicas: 2}"
		formula  = `advanced: {scalingModifiers: {formula: "a + b", target: "10"}}`
		redis    = `{type: redis, authenticationRef: {name: queue}, metadata: {address: "` + redisAddress + `", listName: jobs, listLength: "5"}}`
		noLogin  = `{type: redis, metadata: {address: "` + redisAddress + `", listName: jobs, listLength: "5"}}`
	)
	ok, idle, refused, hangs := api("a", "ok"), api("a", "zero"), api("a", "refused"), api("a", "hang")
	return []deploy{
		{name: "edit-source-hangs", before: so("", ok), after: so("", hangs), cause: "exceeded"},
		{name: "new-job-source-hangs", after: job("1", hangs), cause: "exceeded"},
		{name: "edit-job-source-hangs", before: job("1", idle), after: job("1", hangs), cause: "exceeded"},
		{name: "new-second-trigger-down", after: so("", ok, api("b", "down")), cause: "503"},
		{name: "new-job-second-trigger-down", after: job("1", ok, api("b", "down")), cause: "503"},
		{name: "edit-second-trigger-no-login", before: so("", ok), after: so("", ok, noLogin), cause: "NOAUTH"},
		{name: "new-formula-source-down", after: so(formula, ok, api("b", "down")), cause: "503"},
		{name: "edit-url-with-fallback", before: so(fallback, ok), after: so(fallback, refused), cause: "cannot read"},
		{name: "edit-url-polled-hourly", before: so(hourly, idle), after: so(hourly, refused), cause: "connection refused"},
		{name: "edit-auth-secret-name", before: auth("queue", "password") + so("", redis), after: auth("qeue", "password") + so("", redis), cause: "qeue"},
		{name: "resume-source-refused", before: paused(so("", refused), "true"), after: paused(so("", refused), "false"), cause: "connection refused"},

		{name: "new-slow-source", after: so("", api("a", "slow")), works: true},
		{name: "new-formula", after: so(formula, ok, api("b", "zero")), works: true},
		{name: "new-paused", after: paused(so("", ok), "true"), works: true},
		{name: "new-unused-auth", after: auth("absent", "password") + so("", idle), works: true},
		{name: "edit-polled-hourly", before: so(hourly, idle), after: so(hourly, ok), works: true},
		{name: "edit-more-triggers", before: so(fallback, ok), after: so(fallback, ok, api("b", "zero"), api("c", "zero")), works: true},
		{name: "edit-auth-other-key", before: auth("queue", "password") + so("", redis), after: auth("queue", "copy") + so("", redis), works: true},
		{name: "edit-job-image", before: job("1", idle), after: job("2", idle), works: true},
		{name: "fix-job-url", before: job("1", refused), after: job("1", idle), works: true},
		{name: "fix-behind-fallback", before: so(fallback, refused), after: so(fallback, ok), works: true},
		{name: "fix-auth-key", before: auth("queue", "pass") + so("", redis), after: auth("queue", "password") + so("", redis), works: true},
	}
}
