//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/e2e/harness"
)

func deployPath(tb testing.TB, path string) string {
	return filepath.Join(harness.Root(tb), "deploy", path)
}

// runTool runs a program that needs no cluster and must succeed.
func runTool(t *testing.T, stdin, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), harness.Program(t, program), args...)
	command.Stdin = strings.NewReader(stdin)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, output)
	}
	return string(output)
}

// installChart installs into a new namespace that enforces the restricted Pod Security Standard, and runs the
// Deployment's command as its ServiceAccount. There is no kubelet to do that.
func installChart(t *testing.T, c *harness.Cluster, values ...string) (namespace string, s service) {
	t.Helper()
	namespace = c.Namespace(t)
	c.Kubectl(t, "label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
	install := []string{"install", "kedahealth", deployPath(t, "chart"), "--namespace", namespace, "--set", strings.Join(values, ",")}
	c.Spawn(t, harness.Command{Program: harness.Program(t, "helm"), Args: install}).Wait().Expect(t, 0)

	pod, _, _ := unstructured.NestedMap(c.Get(t, namespace, "Deployment.apps", "kedahealth").Object, "spec", "template")
	admitted := &unstructured.Unstructured{Object: pod}
	admitted.SetAPIVersion("v1")
	admitted.SetKind("Pod")
	admitted.SetName("kedahealth")
	if err := c.ApplyObject(t, namespace, admitted); err != nil {
		t.Fatalf("the chart's Pod is not admitted: %v", err)
	}
	containers, _, _ := unstructured.NestedSlice(pod, "spec", "containers")
	container := containers[0].(map[string]any)
	if readOnly, _, _ := unstructured.NestedBool(container, "securityContext", "readOnlyRootFilesystem"); !readOnly {
		t.Error("the container's root is writable")
	}
	args, _, _ := unstructured.NestedStringSlice(container, "args")
	account := c.ServiceAccount(t, namespace, harness.Field(admitted, "spec.serviceAccountName"))
	c.Spawn(t, harness.Command{Args: []string{"auth", "can-i", "list", "secrets"}, Program: harness.Program(t, "kubectl"), Kubeconfig: account.Kubeconfig}).
		Wait().Expect(t, 1, "no")
	return namespace, startService(t, c, harness.Command{Args: args, Kubeconfig: account.Kubeconfig})
}

func TestServeFromTheChart(t *testing.T) {
	t.Parallel()
	c := harness.Private(t)
	c.ApplyCRDs(t, harness.SchemalessCRD("monitoring.coreos.com", "v1", "ServiceMonitor", "servicemonitors")+
		harness.SchemalessCRD("monitoring.coreos.com", "v1", "PrometheusRule", "prometheusrules"))
	c.EnsureNamespace(t, harness.KEDANamespace)
	shop, billing := c.Namespace(t), c.Namespace(t)
	for _, namespace := range []string{shop, billing} {
		c.Apply(t, namespace, workingSet("app"))
	}
	home, s := installChart(t, c, "serviceMonitor.enabled=true", "prometheusRule.enabled=true", "dashboard.enabled=true")
	scraper := s.As(c.ServiceAccount(t, home, "kedahealth-scraper").Token)
	shopper := s.As(c.User(t, shop, harness.Read("keda.sh", "scaledobjects")).Token)

	t.Run("a caller sees what they may list", func(t *testing.T) {
		s.Expect(t, "/api/v1/status", http.StatusUnauthorized)
		s.As("not-a-token").Expect(t, "/metrics", http.StatusUnauthorized)
		scraper.Await(t, "/api/v1/gate", http.StatusOK, `"total":2`)
		shopper.Expect(t, scaledObjectPath("status", billing, "app"), http.StatusForbidden)
		for _, seen := range []string{
			shopper.Expect(t, "/api/v1/status", http.StatusOK, `"total":1`).Body,
			shopper.Expect(t, "/metrics", http.StatusOK, `kedahealth_objects{kind="ScaledObject",state="Healthy"} 1`).Body,
			shopper.Watch(t, "").Until(t, "status", ""),
		} {
			if !strings.Contains(seen, shop) || strings.Contains(seen, billing) {
				t.Errorf("want %s and not %s in %s", shop, billing, seen)
			}
		}
		if log := s.process.Output(); strings.Contains(log, "WARN") {
			t.Errorf("the chart's roles are not enough:\n%s", log)
		}
	})

	t.Run("an operator that is down is said once", func(t *testing.T) {
		c.Apply(t, harness.KEDANamespace, fmt.Sprintf(
			`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: operator.keda.sh}, spec: {leaseDurationSeconds: 15, renewTime: %q}}`,
			time.Now().Add(-time.Hour).UTC().Format("2006-01-02T15:04:05.000000Z")))
		if reply := scraper.Await(t, "/api/v1/gate", http.StatusServiceUnavailable, `"operator-down"`); strings.Count(reply.Body, `"operator-down"`) != 1 {
			t.Errorf("got %s", reply.Body)
		}
		c.Delete(t, harness.KEDANamespace, "Lease.coordination.k8s.io", "operator.keda.sh")
		scraper.Await(t, "/api/v1/gate", http.StatusOK)
	})

	t.Run("through an API server restart", func(t *testing.T) {
		stream := shopper.Watch(t, "")
		c.StopAPIServer()
		stream.Until(t, "status", `"stale":true`)
		scraper.Expect(t, "/api/v1/gate", http.StatusServiceUnavailable, `"stale":true`, `"total":2`)
		scraper.Expect(t, "/metrics", http.StatusOK, "kedahealth_stale 1")
		s.Expect(t, "/readyz", http.StatusOK)

		c.StartAPIServer(t)
		c.Delete(t, billing, "Deployment.apps", "app")
		scraper.Await(t, scaledObjectPath("status", billing, "app"), http.StatusOK, `"stale":false`, `"state":"Healthy"`, `"id":"target-missing"`)
		scraper.Await(t, "/api/v1/gate?namespace="+shop, http.StatusOK, `"deleted":0`)
		runTool(t, scraper.Expect(t, "/metrics", http.StatusOK, "kedahealth_stale 0").Body, "promtool", "check", "metrics")
	})

	t.Run("namespace-only mode", func(t *testing.T) {
		home, narrow := installChart(t, c, "namespaces={"+shop+"}", "auth=none", "basePath=/keda")
		if bindings := c.Kubectl(t, "get", "clusterroles,clusterrolebindings", "-o", "name"); strings.Contains(bindings, home) {
			t.Errorf("it has cluster-wide roles:\n%s", bindings)
		}
		narrow.URL += "/keda"
		if got := narrow.Await(t, "/api/v1/gate", http.StatusOK).Names(); got != shop+"/app" {
			t.Errorf("it serves %s", got)
		}
	})
	s.process.Interrupt().Expect(t, 0)
}

func TestServeChartFiles(t *testing.T) {
	t.Parallel()
	chart := deployPath(t, "chart")
	runTool(t, "", "helm", "lint", "--strict", chart)
	rendered := runTool(t, "", "helm", "template", chart, "--set",
		"clusters.kubeconfigSecret=fleet,clusters.authContexts={hub},rbac.readSecrets=true,tls.secretName=cert,selector=team=shop,rbac.extraTargets[0].apiGroup=argoproj.io,rbac.extraTargets[0].resource=rollouts")
	for _, want := range []string{"--contexts=*", "--auth-contexts=hub", `secretName: "fleet"`, "--read-secrets", "configmaps, secrets]", "--tls-key-file=", "scheme: HTTPS", "--selector=team=shop", `["rollouts"]`} {
		if !strings.Contains(rendered, want) {
			t.Errorf("no %s in\n%s", want, rendered)
		}
	}

	runTool(t, "", "promtool", "check", "rules", "--lint-fatal", deployPath(t, "chart/files/alerts.yaml"))
	runTool(t, "", "promtool", "test", "rules", deployPath(t, "alerts_test.yaml"))

	// promtool reads PromQL only in rules, so the dashboard's queries become some.
	text, err := os.ReadFile(deployPath(t, "chart/files/dashboard.json"))
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := errors.Join(err, json.Unmarshal(text, &dashboard)); err != nil || len(dashboard.Panels) == 0 {
		t.Fatalf("the dashboard has no panels: %v", err)
	}
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, panel := range dashboard.Panels {
		rules += fmt.Sprintf("  - {record: panel%d, expr: %q}\n", i, panel.Targets[0].Expr)
	}
	runTool(t, rules, "promtool", "check", "rules", "/dev/stdin")
}
