//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/kedahealth/kedahealth/e2e/harness"
)

// fullSizeSet is workingSet with a Deployment such as a chart makes: about 10 kB with the API server's own fields.
func fullSizeSet(name string) string {
	var env strings.Builder
	for i := range 20 {
		fmt.Fprintf(&env, "{name: SETTING_%d, value: https://service-%[1]d.example.invalid/%s},", i, name)
	}
	const probe = "{httpGet: {path: /healthz, port: http}, periodSeconds: 10}"
	container := func(name string) string {
		return "{name: " + name + ", image: example.invalid/app, ports: [{name: http, containerPort: 8080}], env: [" + env.String() + "], " +
			"resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 256Mi}}, livenessProbe: " + probe + ", readinessProbe: " + probe + ", " +
			"securityContext: {runAsNonRoot: true, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}}"
	}
	return strings.Replace(workingSet(name), "{name: app, image: example.invalid/app}", container("app")+", "+container("sidecar"), 1)
}

// BenchmarkExplainMemory compares the peak of explain -A with what serve holds, on 10,000 full-size Deployments. It needs Linux.
func BenchmarkExplainMemory(b *testing.B) {
	const objects = 10000
	c := harness.Private(b)
	c.Load(b, objects, fullSizeSet)
	s := startService(b, c, harness.Command{Args: []string{"serve"}})
	s.Await(b, "/metrics", http.StatusOK, fmt.Sprintf("app-%d", objects-1))
	serve := residentMiB(b, s.process, "VmRSS")
	s.process.Interrupt()

	var explain float64
	for b.Loop() {
		running := c.Spawn(b, harness.Command{Args: []string{"explain", "-A"}})
		// Not the rusage: a child's begins at the size of its parent.
		for ; !running.Exited(); time.Sleep(10 * time.Millisecond) {
			explain = max(explain, residentMiB(b, running, "VmHWM"))
		}
		if result := running.Wait(); strings.Count(result.Stdout, "ScaledObject load-") < objects {
			b.Fatalf("exit code %d: %s", result.ExitCode, result.Stderr)
		}
	}
	b.ReportMetric(explain, "peak-MiB")
	b.ReportMetric(serve, "serve-MiB")
	b.ReportMetric(explain/serve, "x-serve")
}

// BenchmarkClusters compares one service for 20 clusters of 1,000 ScaledObjects with a kube-state-metrics
// for each. The clusters are contexts for one API server. It needs Linux.
func BenchmarkClusters(b *testing.B) {
	const clusters, objects = 20, 1000
	c := harness.Private(b)
	c.LoadScaledObjects(b, objects)
	contexts := map[string]*harness.Cluster{}
	var peers float64
	for i := range clusters {
		contexts[fmt.Sprint("cluster-", i)] = c
		address := harness.FreeAddress(b)
		host, port, _ := net.SplitHostPort(address)
		_, telemetryPort, _ := net.SplitHostPort(harness.FreeAddress(b))
		peer := c.Spawn(b, harness.Command{Program: harness.Program(b, "kube-state-metrics"), Args: []string{
			"--kubeconfig", c.Kubeconfig, "--host", host, "--port", port, "--telemetry-host", host, "--telemetry-port", telemetryPort,
			"--custom-resource-state-config", peerConfig, "--custom-resource-state-only",
		}})
		awaitScrape(b, peer, "http://"+address, time.Now(), objects, "kube_customresource_scaledobject_ready")
		peers += residentMiB(b, peer, "VmRSS")
		peer.Kill()
	}

	started := time.Now()
	s := spawnService(b, c, harness.Command{Args: []string{"serve", "--contexts=*"}, Kubeconfig: harness.Kubeconfig(b, "", contexts)})
	measureExporter(b, s.process, s.URL, started, clusters*objects, "kedahealth_object_state")
	b.ReportMetric(peers, "peers-MiB")
	b.ReportMetric(residentMiB(b, s.process, "VmRSS")/peers, "x-peers")
}
