//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kedahealth/kedahealth/e2e/harness"
	"github.com/kedahealth/kedahealth/health"
)

// What audit says of a Kustomization must be what Flux then does.
func TestAuditOfAKustomization(t *testing.T) {
	t.Parallel()
	g := newFluxGate(t)
	g.commit(harness.Labelled(harness.ScaledObject("worker", harness.NewSource(t, 1).Trigger()), harness.Unseen))
	audit := func(flags ...string) harness.Result {
		return g.Run(t, append([]string{"audit", "-n", g.namespace}, flags...)...)
	}

	g.startWithKStatus(fluxLongTimeout)
	g.expectReady("True")
	audit().Expect(t, 1, "Kustomization "+g.namespace+"/apps: 1 object judged, 1 false pass", "no-expressions", "generate flux --merge")

	g.startWithOurChecks(fluxShortestTimeout, "--degraded=fail")
	audit().Expect(t, 0, "Kustomization "+g.namespace+"/apps: 1 object judged, all agree")

	g.Patch(t, g.namespace, "Kustomization", "apps", "spec: {wait: false}")
	audit().Expect(t, 1, "expressions-never-run")

	// A user confined to the namespace gets the same answer, and is told what was out of sight.
	tenant := g.User(t, g.namespace, harness.Read("keda.sh", "*"), harness.Read("kustomize.toolkit.fluxcd.io", "*"))
	audit("so", "--kubeconfig", tenant.Kubeconfig).Expect(t, 1, "expressions-never-run", "not allowed to list")
}

// The fix is run as printed. The cluster is private because argocd-cm serves all namespaces.
func TestAuditOfArgoCDAndItsFix(t *testing.T) {
	t.Parallel()
	c := harness.Bare(t)
	c.InstallCRDs(t)
	c.EnsureNamespace(t, "cd")
	c.Apply(t, "cd", `
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm}
data:
  url: https://cd.example
  resource.customizations.health.keda.sh_ScaledObject: return {status = "Healthy"}
`+harness.WorkingScaledObject("worker"))

	c.Run(t, "audit", "-A").Expect(t, 0, "ConfigMap cd/argocd-cm: 1 object judged, all agree")
	wrong := c.Run(t, "audit", "-A", "--recorded").Expect(t, 1, "false-pass", "not-judged")

	_, fix, _ := strings.Cut(wrong.Stdout, "Fix: kedahealth ")
	generate, apply, _ := strings.Cut(fix, " | kubectl ")
	c.Spawn(t, harness.Command{
		Program: harness.Program(t, "kubectl"), Args: strings.Fields(apply),
		Stdin: c.Run(t, strings.Fields(generate)...).Expect(t, 0).Stdout,
	}).Wait().Expect(t, 0)

	c.Run(t, "audit", "-A", "--recorded").Expect(t, 0, "all agree")
	c.Await(t, "cd", "ConfigMap", "argocd-cm", harness.HasField("data.url", "https://cd.example"))

	// Verified checks need a publisher that still renews its Lease.
	c.Spawn(t, harness.Command{
		Program: harness.Program(t, "kubectl"), Args: strings.Fields(apply),
		Stdin: c.Run(t, "generate", "argocd", "--verified", "-n", "cd").Expect(t, 0).Stdout,
	}).Wait().Expect(t, 0)
	c.Run(t, "audit", "-A").Expect(t, 1, "error no-publisher")
	renewed := func(ago time.Duration) {
		c.Apply(t, "cd", `{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: publisher, labels: {`+health.PublisherLabel+`: "true"}},
  spec: {holderIdentity: a, leaseDurationSeconds: 600, renewTime: "`+time.Now().Add(-ago).UTC().Format("2006-01-02T15:04:05.000000Z")+`"}}`)
	}
	renewed(0)
	c.Run(t, "audit", "-A").Expect(t, 0, "warning no-publisher: no record for the present generation of ScaledObject cd/worker")
	renewed(time.Hour)
	c.Run(t, "audit", "-A").Expect(t, 1, "error no-publisher")
}

// The hub has no KEDA, and no controller either: what its deployers list is written for them.
func TestAuditOfAHubAndItsSpoke(t *testing.T) {
	t.Parallel()
	hub, spoke := harness.Bare(t), harness.Private(t) // audit reads every check in a cluster
	namespace := spoke.Namespace(t)
	spoke.Apply(t, namespace, harness.ScaledObject("by-flux", harness.NewSource(t, 1).Trigger()))
	spoke.Apply(t, namespace, harness.ScaledObject("by-argo", harness.NewSource(t, 1).Trigger()))
	spoke.Patch(t, namespace, "ScaledObject", "by-argo", `metadata: {annotations: {argocd.argoproj.io/tracking-id: "shop:keda.sh/ScaledObject:a/b"}}`)

	hub.ApplyCRDs(t, harness.SchemalessCRD("argoproj.io", "v1alpha1", "Application", "applications")+
		harness.SchemalessCRD("kustomize.toolkit.fluxcd.io", "v1", "Kustomization", "kustomizations"))
	hub.EnsureNamespace(t, "argocd")
	hub.Apply(t, "argocd", `
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm}
data:
  resource.customizations.health.keda.sh_ScaledObject: return {status = "Healthy"}
---
{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop}, spec: {destination: {name: spoke}}}
---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: apps}, spec: {wait: true, kubeConfig: {secretRef: {name: spoke}}}}
`)
	hub.Patch(t, "argocd", "Application", "shop", "status: {resources: [{group: keda.sh, kind: ScaledObject, name: by-argo, namespace: "+namespace+"}]}", "status")
	hub.Patch(t, "argocd", "Kustomization", "apps", "status: {inventory: {entries: [{id: "+namespace+"_by-flux_keda.sh_ScaledObject}]}}", "status")

	hub.Run(t, "audit", "-A").Expect(t, 1, "the cluster spoke, which was not read", "Kustomization argocd/apps", "more recorded states")
	if alone := spoke.Run(t, "audit", "-n", namespace, "so/by-argo").Expect(t, 0, "Argo CD deploys"); strings.Contains(alone.Stdout, "generate flux") {
		t.Errorf("an Argo CD spoke has no use for Flux's checks:\n%s", alone)
	}

	both := clientcmdapi.NewConfig()
	for name, c := range map[string]*harness.Cluster{"hub": hub, "spoke": spoke} {
		config, err := clientcmd.LoadFromFile(c.Kubeconfig)
		if err != nil {
			t.Fatal(err)
		}
		current := config.Contexts[config.CurrentContext]
		both.Clusters[name], both.AuthInfos[name] = config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo]
		both.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	}
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	if err := clientcmd.WriteToFile(*both, kubeconfig); err != nil {
		t.Fatal(err)
	}
	for _, contexts := range []string{"--context=hub", "--contexts=hub,spoke"} {
		hub.Run(t, "audit", "-n", namespace, "--kubeconfig", kubeconfig, contexts).Expect(t, 1,
			"ScaledObject "+namespace+"/by-flux in spoke: plain kstatus says Current",
			"ScaledObject "+namespace+"/by-argo in spoke: the script says Healthy")
	}
}

// A Kustomization that waits for nothing is made to wait for its ScaledObject's record.
func TestFluxRunsTheChecksWrittenIntoARepository(t *testing.T) {
	t.Parallel()
	g := newFluxGate(t)
	scaled := harness.Labelled(harness.ScaledObject("worker", harness.NewSource(t, 1).Trigger()), harness.Unseen)
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"cluster/apps.yaml": {Data: []byte(harness.Kustomization(g.namespace, "apps") + "  path: ./apps\n  timeout: " + fluxLongTimeout + "\n")},
		"apps/apps.yaml":    {Data: []byte(scaled)},
	}); err != nil {
		t.Fatal(err)
	}
	g.Run(t, "generate", "flux", "--verified", "--repo", dir).Expect(t, 0)
	written, err := os.ReadFile(filepath.Join(dir, "cluster", "apps.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	g.revision = g.PublishToFlux(t, g.namespace, "apps", map[string]string{"apps/apps.yaml": scaled})
	g.Apply(t, g.namespace, string(written))

	worker := g.Await(t, g.namespace, "ScaledObject", "worker", harness.HasField("metadata.name", "worker"))
	g.Patch(t, g.namespace, "ScaledObject", "worker",
		`status: {conditions: [{type: `+health.RecordCondition+`, status: "False", reason: `+health.Stamp(worker, health.Failed)+`}]}`, "status")
	g.expectReady("False", "ScaledObject/"+g.namespace+"/worker status: 'Failed'")
}
