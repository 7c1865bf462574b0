//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kedahealth/kedahealth/e2e/harness"
)

const (
	// fluxShortestTimeout is for a health check that is meant to run out.
	fluxShortestTimeout = "30s"
	// fluxLongTimeout is beyond the harness's patience, so it decides no test.
	fluxLongTimeout = "30m"
)

// fluxGate is a Kustomization named apps that waits for what it applies.
// Deployments stay out of it: without a kubelet they never become available.
type fluxGate struct {
	*harness.Cluster
	t                   *testing.T
	namespace, revision string
}

func newFluxGate(t *testing.T) *fluxGate {
	t.Helper()
	c := sharedCluster(t)
	c.StartFlux(t)
	return &fluxGate{Cluster: c, t: t, namespace: c.Namespace(t)}
}

func (g *fluxGate) commit(manifests string) {
	g.t.Helper()
	g.revision = g.PublishToFlux(g.t, g.namespace, "apps", map[string]string{"apps.yaml": manifests})
}

// commitAddOn08 commits an HTTPScaledObject that add-on 0.8 has made work.
func (g *fluxGate) commitAddOn08() {
	g.t.Helper()
	manifest, status := addOn08(g.t, "web")
	g.Apply(g.t, g.namespace, manifest+status+behindAddOn(g.t, manifest, harness.NewSource(g.t, 1)))
	g.commit(manifest)
}

func (g *fluxGate) manifest(timeout string) string {
	return harness.Kustomization(g.namespace, "apps") + "  wait: true\n  timeout: " + timeout + "\n"
}

func (g *fluxGate) startWithKStatus(timeout string) {
	g.t.Helper()
	g.Apply(g.t, g.namespace, g.manifest(timeout))
}

// startWithOurChecks pastes the output of generate under spec.
func (g *fluxGate) startWithOurChecks(timeout string, flags ...string) {
	g.t.Helper()
	checks := g.Run(g.t, append([]string{"generate", "flux"}, flags...)...).Expect(g.t, 0).Stdout
	g.Apply(g.t, g.namespace, g.manifest(timeout)+"  "+strings.ReplaceAll(checks, "\n", "\n  "))
}

// expectReady checks how Flux's attempt ended.
func (g *fluxGate) expectReady(status string, texts ...string) {
	g.t.Helper()
	ready := g.AwaitKustomization(g.t, g.namespace, "apps", g.revision)
	for _, text := range texts {
		if !strings.Contains(ready.Message, text) {
			g.t.Fatalf("want %q in %+v", text, ready)
		}
	}
	if ready.Status != status {
		g.t.Fatalf("want Ready=%s, got %+v", status, ready)
	}
}

// wait runs kedahealth's own wait on what the Kustomization manages.
func (g *fluxGate) wait(flags ...string) *harness.Running {
	g.t.Helper()
	return startWait(g.t, g.Cluster, g.namespace, append([]string{"kustomization/apps"}, flags...)...)
}

func TestFluxAndAWorkingAddOn08Object(t *testing.T) {
	t.Parallel()
	g := newFluxGate(t)
	g.commitAddOn08()

	g.startWithKStatus(fluxShortestTimeout)
	g.wait().Wait().Expect(t, 0, "HTTPScaledObject", "1 of 1 ready")
	g.expectReady("False", "timeout waiting for", "HTTPScaledObject/"+g.namespace+"/web status: 'InProgress'")

	g.startWithOurChecks(fluxLongTimeout)
	g.expectReady("True")
}

func TestFluxAndAnObjectThatNoOperatorHasSeen(t *testing.T) {
	t.Parallel()
	g := newFluxGate(t)
	scaled := harness.ScaledObject("worker", harness.NewSource(t, 1).Trigger())
	g.Apply(t, g.namespace, harness.Deployment("worker"))
	g.commit(harness.Labelled(scaled, harness.Unseen))

	g.startWithKStatus(fluxLongTimeout)
	g.expectReady("True")
	g.Run(t, "status", "-n", g.namespace, "kustomization/apps").Expect(t, 3, "AwaitingOperator")

	g.startWithOurChecks(fluxShortestTimeout)
	waiting := g.wait()
	// CEL cannot test for an absent status, so Flux may call the object Unknown. It waits either way.
	g.expectReady("False", "timeout waiting for", "ScaledObject/"+g.namespace+"/worker")
	if waiting.Exited() {
		t.Fatalf("wait ended early: %s", waiting.Wait())
	}

	g.commit(scaled)
	g.startWithOurChecks(fluxLongTimeout)
	g.Await(t, g.namespace, "Kustomization", "apps", harness.HasField("status.lastAppliedRevision", g.revision))
	waiting.Wait().Expect(t, 0, "AwaitingOperator", "Healthy")
}

func TestFluxFailsAtOnceOnAnInvalidObject(t *testing.T) {
	t.Parallel()
	g := newFluxGate(t)
	g.Apply(t, g.namespace, harness.Deployment("worker"))
	g.commit(invalidScaledObject("worker"))

	// This wait starts before there is a Kustomization to say what it manages.
	waiting := g.wait()
	waiting.AwaitOutput(t, "NotFound")
	g.startWithOurChecks(fluxLongTimeout)
	g.expectReady("False", "failed early", "ScaledObject/"+g.namespace+"/worker status: 'Failed'")
	waiting.Wait().Expect(t, 1, "InvalidSpec", "error invalid-spec", "error: failed after")
}

func TestFluxAndASourceOutage(t *testing.T) {
	t.Parallel()
	g := newFluxGate(t)
	source := startOutage(t, g.Cluster, g.namespace, "worker")
	g.commit(harness.ScaledObject("worker", source.Trigger()))

	g.startWithOurChecks(fluxLongTimeout, "--degraded=fail")
	g.expectReady("False", "failed early")
	g.startWithOurChecks(fluxLongTimeout, "--degraded=pass")
	g.expectReady("True")

	g.startWithOurChecks(fluxLongTimeout)
	g.Await(t, g.namespace, "Kustomization", "apps", harness.HasCondition("Healthy", "Unknown"))
	waiting := g.wait()
	// Flux looks every five seconds, so it sees the outage three times meanwhile.
	g.wait("--timeout=16s").Wait().Expect(t, 1, "TriggerFailing", "timed out")
	if ready := harness.ConditionOf(g.Get(t, g.namespace, "Kustomization", "apps"), "Ready"); ready.Status != "Unknown" {
		t.Fatalf("Flux did not wait for the source: %+v", ready)
	}
	source.Heal()
	g.expectReady("True")
	waiting.Wait().Expect(t, 0, "Degraded", "Healthy")
}

// Here and in the next test, only our expressions can let the object pass.
func TestFluxTakesTheGeneratedComponent(t *testing.T) {
	t.Parallel()
	g := newFluxGate(t)
	g.commitAddOn08()
	g.PublishToFlux(t, g.namespace, "root", map[string]string{
		"kustomization.yaml":             "resources: [apps.yaml]\ncomponents: [keda-health]\n",
		"apps.yaml":                      g.manifest(fluxShortestTimeout),
		"keda-health/kustomization.yaml": g.Run(t, "generate", "flux", "--format", "component").Expect(t, 0).Stdout,
	})
	g.Apply(t, g.namespace, harness.Kustomization(g.namespace, "root"))
	g.expectReady("True")
	startWait(t, g.Cluster, g.namespace, "kustomization/root").Wait().Expect(t, 0, "HTTPScaledObject")
}

func TestFluxTakesMergedManifests(t *testing.T) {
	t.Parallel()
	g := newFluxGate(t)
	g.commitAddOn08()
	path := filepath.Join(t.TempDir(), "apps.yaml")
	const otherCheck = `  healthCheckExprs:
  # Not about KEDA.
  - {apiVersion: cert-manager.io/v1, kind: Certificate, current: "true"}
`
	if err := os.WriteFile(path, []byte(g.manifest(fluxShortestTimeout)+otherCheck), 0o600); err != nil {
		t.Fatal(err)
	}
	g.Run(t, "generate", "flux", "--merge", path).Expect(t, 0)
	if applied := g.Kubectl(t, "apply", "--validate=strict", "-f", path, "-o", "yaml"); !strings.Contains(applied, "kind: Certificate") {
		t.Errorf("the other check is lost:\n%s", applied)
	}
	g.expectReady("True")
}
