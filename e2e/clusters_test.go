//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/kedahealth/kedahealth/e2e/harness"
)

// hubApplication has synced one ScaledObject of the namespace shop to a destination.
func hubApplication(name, destination, scaledObject string) string {
	return fmt.Sprintf(`
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %s}
spec: {destination: {%s}}
status:
  sync: {status: Synced}
  resources: [{group: keda.sh, kind: ScaledObject, namespace: shop, name: %s}]
`, name, destination, scaledObject)
}

const hubDeployers = `
---
apiVersion: v1
kind: Secret
metadata: {name: eu, labels: {argocd.argoproj.io/secret-type: cluster}}
stringData: {name: europe, server: %q}
---
apiVersion: v1
kind: Secret
metadata: {name: home, labels: {argocd.argoproj.io/secret-type: cluster}}
stringData: {name: management, server: "https://kubernetes.default.svc"}
---
apiVersion: v1
kind: Secret
metadata: {name: access}
stringData: {value: %q}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: all}
status: {resources: [{name: by-name}, {name: local}]}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: remote}
spec: {kubeConfig: {secretRef: {name: access}}}
status:
  conditions: [{type: Ready, status: "True"}]
  inventory: {entries: [{id: shop_worker_keda.sh_ScaledObject}]}
`

// The steps share a hub and a spoke, which goes away in the last.
func TestTwoClusters(t *testing.T) {
	t.Parallel()
	hub, spoke := harness.Private(t), harness.Private(t)
	kubeconfig := "--kubeconfig=" + harness.Kubeconfig(t, "hub", map[string]*harness.Cluster{"hub": hub, "prod-eu": spoke})
	spawn := func(t *testing.T, args string) *harness.Running {
		return hub.Spawn(t, harness.Command{Args: append(strings.Fields(args), kubeconfig)})
	}
	expect := func(t *testing.T, args string, exitCode int, want string, says ...string) {
		t.Helper()
		result := spawn(t, args+" -o json").Wait().Expect(t, exitCode, says...)
		var got []string
		for _, item := range result.Items(t) {
			got = append(got, item.Cluster+":"+item.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gave %v, want %s\n%s", args, got, want, result.Stderr)
		}
	}
	for _, c := range []*harness.Cluster{hub, spoke} {
		c.EnsureNamespace(t, "shop")
		c.Apply(t, "shop", workingSet("web"))
	}
	spoke.Apply(t, "shop", workingSet("worker"))
	spokeAccess, err := os.ReadFile(spoke.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	hub.ApplyCRDs(t, harness.SchemalessCRD("argoproj.io", "v1alpha1", "Application", "applications")+
		harness.SchemalessCRD("argoproj.io", "v1alpha1", "ApplicationSet", "applicationsets")+
		harness.SchemalessCRD("kustomize.toolkit.fluxcd.io", "v1", "Kustomization", "kustomizations"))
	hub.EnsureNamespace(t, "argocd")
	hub.Apply(t, "argocd", fmt.Sprintf(hubDeployers, spoke.Config.Host, spokeAccess)+
		hubApplication("by-server", fmt.Sprintf("server: %q", spoke.Config.Host+"/"), "worker")+
		hubApplication("by-name", "name: europe", "worker")+
		hubApplication("local", "name: management", "web")+
		hubApplication("lost", "name: asia", "web"))

	t.Run("side by side", func(t *testing.T) {
		expect(t, "status -A --contexts *", 0, "hub:web prod-eu:web prod-eu:worker")
		expect(t, "explain -n shop so/web --contexts hub,prod-*", 0, "hub:web prod-eu:web")
		expect(t, "status -A --contexts prod-*", 0, ":web :worker")
		expect(t, "status -n shop so/worker --contexts *", 2, "prod-eu:worker", "[hub] ScaledObject shop/worker does not exist")
		spawn(t, "status -A --contexts *").Wait().Expect(t, 0, "CLUSTER", "prod-eu")
		spawn(t, "status --contexts prod-ue").Wait().Expect(t, 2, `did you mean "prod-eu"?`)
	})

	t.Run("from the hub to the spoke", func(t *testing.T) {
		for _, contexts := range []string{"", " --contexts *"} {
			for _, deployer := range []string{"app/by-server", "app/by-name", "ks/remote"} {
				expect(t, "status -n argocd "+deployer+contexts, 0, "prod-eu:worker")
			}
		}
		expect(t, "status -n argocd app/local", 0, ":web")
		expect(t, "status -n argocd appset/all --contexts *", 0, "hub:web prod-eu:worker")
		spawn(t, "wait -n argocd appset/all --contexts * --settle 1s").Wait().Expect(t, 0, "hub", "prod-eu", "worker", "2 of 2 ready")
		expect(t, "explain -n argocd app/by-name", 0, "prod-eu:worker")
		spawn(t, "status -n argocd app/lost").Wait().Expect(t, 2, "the cluster asia, which no context in the kubeconfig matches")
		spawn(t, "status -n argocd app/by-name --contexts hub").Wait().Expect(t, 2, "not among --contexts")
	})

	t.Run("one goes away", func(t *testing.T) {
		watching := spawn(t, "status -n shop -w --contexts *")
		watching.AwaitOutput(t, "worker")
		s := startService(t, hub, harness.Command{Args: []string{"serve", "--contexts=*", kubeconfig}})
		s.Await(t, "/api/v1/status?cluster=prod-eu", http.StatusOK, `"stale":false`, `"name":"worker"`)
		spoke.StopAPIServer()
		const down = "[prod-eu] cannot reach the cluster"
		expect(t, "status -A --contexts *", 2, "hub:web", down)
		expect(t, "explain -A --contexts *", 2, "hub:web", down)
		expect(t, "status -n argocd appset/all", 2, ":web", down)
		spawn(t, "wait -n shop so/web --contexts * --timeout 5s").Wait().Expect(t, 2, down)
		s.Await(t, "/api/v1/gate?cluster=prod-eu", http.StatusServiceUnavailable, "cannot be reached")
		s.Await(t, "/api/v1/status?cluster=hub", http.StatusOK, `"stale":false`, `"name":"web"`)

		watching.AwaitOutput(t, "warning: [prod-eu] ")
		hub.Patch(t, "shop", "ScaledObject", "web", failingPatch("seen during the outage"), "status")
		watching.AwaitOutput(t, "seen during the outage")
		expect(t, "status -A --contexts *", 1, "hub:web", down)

		spoke.StartAPIServer(t)
		watching.AwaitOutput(t, "is back")
		s.Await(t, "/api/v1/status?cluster=prod-eu", http.StatusOK, `"stale":false`, `"name":"worker"`)
		if result := watching.Interrupt().Expect(t, 1); strings.Contains(result.Stdout, "Deleted") {
			t.Errorf("an outage was taken for a deletion: %s", result)
		}
	})
}
