//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kedahealth/kedahealth/e2e/harness"
)

// The tests in this file are not parallel ones: a publisher, argocd-cm and the operator serve the whole cluster.

func expectEveryOutcome(t *testing.T, c *harness.Cluster, through host, published bool) {
	t.Helper()
	sideBySide(t, withSources(t, slices.Concat(recordedDeploys(t), furtherDeploys())), func(t *testing.T, d deploy) {
		r := prepare(t, c, through, d, published)
		r.gate(d.after)
		r.expectOutcome()
	})
}

func TestDeploysWait(t *testing.T) {
	c := sharedCluster(t)
	expectEveryOutcome(t, c, waitHost(t, c), false)
}

func TestDeploysFlux(t *testing.T) {
	c := sharedCluster(t)
	flux := fluxHost(t, c, "--verified")
	startPublisher(t, c, c.Namespace(t))
	expectEveryOutcome(t, c, flux, true)
}

func TestDeploysArgoCD(t *testing.T) {
	c := sharedCluster(t)
	argoCD := argoCDHost(t, c, "--verified")
	startPublisher(t, c, c.Namespace(t))
	expectEveryOutcome(t, c, argoCD, true)
}

func someDeploys(tb testing.TB, names ...string) []deploy {
	tb.Helper()
	return withSources(tb, slices.DeleteFunc(recordedDeploys(tb), func(d deploy) bool { return !slices.Contains(names, d.name) }))
}

// prepareAll prepares each deploy for each host.
func prepareAll(t *testing.T, c *harness.Cluster, deploys []deploy, hosts ...host) []rollout {
	t.Helper()
	rollouts := make([]rollout, len(deploys)*len(hosts))
	var all sync.WaitGroup
	for i := range rollouts {
		all.Go(func() { rollouts[i] = prepare(t, c, hosts[i%len(hosts)], deploys[i/len(hosts)], true) })
	}
	if all.Wait(); t.Failed() {
		t.FailNow()
	}
	return rollouts
}

func forAll(rollouts []rollout, step func(rollout)) {
	var all sync.WaitGroup
	for _, r := range rollouts {
		all.Go(func() { step(r) })
	}
	all.Wait()
}

// expectWaiting gates the deploy, and fails the test if the host decides within a time.
func expectWaiting(patience time.Duration) func(rollout) {
	return func(r rollout) {
		r.gate(r.after)
		if ended, said := r.await(patience); ended != waiting {
			r.tb.Errorf("%s in %s is %s without evidence: %s", r.name, r.namespace, ended, said)
		}
	}
}

func TestDeploysWhileTheOperatorIsFrozen(t *testing.T) {
	c := sharedCluster(t)
	hosts := []host{fluxHost(t, c, "--verified"), argoCDHost(t, c, "--verified"), waitHost(t, c)}
	startPublisher(t, c, c.Namespace(t))
	rollouts := prepareAll(t, c, someDeploys(t, "edit-url", "edit-threshold", "fix-unknown-scaler", "new-job"), hosts...)

	thaw := c.FreezeOperator(t)
	forAll(rollouts, expectWaiting(20*time.Second))
	thaw()
	forAll(rollouts, rollout.expectOutcome)
}

func TestDeploysOutliveTheirPublisher(t *testing.T) {
	c := sharedCluster(t)
	hosts, lease := []host{fluxHost(t, c, "--verified"), argoCDHost(t, c, "--verified")}, c.Namespace(t)
	first := startPublisher(t, c, lease)
	rollouts := prepareAll(t, c, someDeploys(t, "edit-url", "edit-threshold", "fix-unknown-scaler"), hosts...)
	midway, later := rollouts[:4], rollouts[4:]

	t.Log("killed with deploys under way, and replaced by one that never saw them begin")
	thaw := c.FreezeOperator(t)
	forAll(midway, expectWaiting(3*time.Second))
	first.process.Kill()
	thaw()
	forAll(midway, func(r rollout) {
		if ended, said := r.await(12 * time.Second); ended != waiting {
			t.Errorf("%s is %s on the record of the previous generation: %s", r.name, ended, said)
		}
	})
	second := startPublisher(t, c, lease)
	forAll(midway, rollout.expectOutcome)

	t.Log("of two replicas one writes, and the other takes over")
	third := startPublisher(t, c, lease)
	if strings.Contains(third.process.Output(), "Publishing") || !strings.Contains(second.process.Output(), "Publishing") {
		t.Fatalf("want only the older replica to publish:\n%s\n%s", second.process.Output(), third.process.Output())
	}
	second.process.Kill()
	forAll(later, func(r rollout) {
		r.gate(r.after)
		r.expectOutcome()
	})
	third.process.AwaitOutput(t, "Publishing")
}
