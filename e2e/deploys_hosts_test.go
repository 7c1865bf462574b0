//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/e2e/harness"
	"github.com/kedahealth/kedahealth/health"
)

// ending is what a host has made of a deploy so far.
type ending string

const (
	waiting ending = "waiting"
	passed  ending = "passed"
	blocked ending = "blocked"
)

// pipeline takes manifests into one namespace.
type pipeline interface {
	// install applies them with no gate.
	install(manifests string)
	// gate applies them behind the host's health check.
	gate(manifests string)
	// ending says how that has gone, in the host's words too.
	ending() (ending, string)
}

// host makes a pipeline for a namespace.
type host func(tb testing.TB, namespace string) pipeline

type fluxPipeline struct {
	*harness.Cluster
	tb                          testing.TB
	namespace, checks, revision string
	commits                     int
}

// fluxHost gates on the checks that generate makes with these flags, or on Flux's own if there are none.
func fluxHost(tb testing.TB, c *harness.Cluster, flags ...string) host {
	tb.Helper()
	c.StartFlux(tb)
	var checks string
	if len(flags) > 0 {
		checks = "  " + strings.ReplaceAll(c.Run(tb, append([]string{"generate", "flux"}, flags...)...).Expect(tb, 0).Stdout, "\n", "\n  ")
	}
	return func(tb testing.TB, namespace string) pipeline {
		return &fluxPipeline{Cluster: c, tb: tb, namespace: namespace, checks: checks}
	}
}

func (p *fluxPipeline) commit(manifests, spec string) {
	// With a source of its own, the commit reaches Flux together with the spec, and never meets the previous one.
	p.commits++
	source := fmt.Sprint("commit-", p.commits)
	p.revision = p.PublishToFlux(p.tb, p.namespace, source, map[string]string{"apps.yaml": manifests})
	kustomization := strings.Replace(harness.Kustomization(p.namespace, "apps"), "GitRepository, name: apps", "GitRepository, name: "+source, 1)
	p.Apply(p.tb, p.namespace, kustomization+"  retryInterval: 10s\n"+spec)
}

func (p *fluxPipeline) install(manifests string) {
	p.commit(manifests, "")
	p.Await(p.tb, p.namespace, "Kustomization", "apps", harness.HasField("status.lastAppliedRevision", p.revision))
}

func (p *fluxPipeline) gate(manifests string) {
	p.commit(manifests, "  wait: true\n  timeout: "+harness.Patience.String()+"\n"+p.checks)
}

func (p *fluxPipeline) ending() (ending, string) {
	kustomization := p.Get(p.tb, p.namespace, "Kustomization", "apps")
	ready := harness.ConditionOf(kustomization, "Ready")
	switch {
	case harness.Field(kustomization, "status.lastAttemptedRevision") != p.revision, ready.ObservedGeneration != harness.Field(kustomization, "metadata.generation"):
	case ready.Status == "True":
		return passed, ready.Message
	case ready.Reason == "HealthCheckFailed", strings.Contains(ready.Message, "denied the request"): // all else is worth a retry
		return blocked, ready.Message
	}
	return waiting, ready.Message
}

type argoCDPipeline struct {
	*harness.Cluster
	tb  testing.TB
	app *harness.Application
}

// argoCDHost is fluxHost for Argo CD, whose checks hold for the whole cluster until the test ends.
func argoCDHost(tb testing.TB, c *harness.Cluster, flags ...string) host {
	tb.Helper()
	c.StartArgoCD(tb)
	if len(flags) > 0 {
		settings := harness.Objects(tb, c.Run(tb, append([]string{"generate", "argocd"}, flags...)...).Expect(tb, 0).Stdout)[0]
		configMaps, options := c.Resource(tb, harness.ArgoCDNamespace, "ConfigMap"), metav1.ApplyOptions{FieldManager: "deploys"}
		if _, err := configMaps.Apply(tb.Context(), settings.GetName(), settings, options); err != nil {
			tb.Fatal(err)
		}
		tb.Cleanup(func() {
			delete(settings.Object, "data")
			if _, err := configMaps.Apply(context.WithoutCancel(tb.Context()), settings.GetName(), settings, options); err != nil {
				tb.Error(err)
			}
		})
	}
	return func(tb testing.TB, namespace string) pipeline {
		return &argoCDPipeline{Cluster: c, tb: tb, app: c.NewApplication(tb, namespace)}
	}
}

func (p *argoCDPipeline) install(manifests string) {
	p.app.Sync(p.tb, manifests)
	p.Await(p.tb, harness.ArgoCDNamespace, "Application", p.app.Name, harness.HasField("status.operationState.phase", "Succeeded"))
}

// gate adds a later wave, without which Argo CD waits for nothing.
func (p *argoCDPipeline) gate(manifests string) {
	p.app.Sync(p.tb, manifests+"\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: later, annotations: {argocd.argoproj.io/sync-wave: '1'}}\n")
}

func (p *argoCDPipeline) ending() (ending, string) {
	app := p.Get(p.tb, harness.ArgoCDNamespace, "Application", p.app.Name)
	switch said := harness.Field(app, "status.operationState.message"); harness.Field(app, "status.operationState.phase") {
	case "Succeeded":
		return passed, said
	case "Failed", "Error":
		return blocked, said + harness.Field(app, "status.operationState.syncResult.resources")
	default:
		return waiting, said
	}
}

type waitPipeline struct {
	*harness.Cluster
	tb        testing.TB
	namespace string
	running   *harness.Running
}

// waitHost applies, and then runs wait. As in Argo CD, a moment of Degraded ends it.
func waitHost(tb testing.TB, c *harness.Cluster) host {
	tb.Helper()
	c.Binary(tb) // or the first wait would start long after its deploy
	return func(tb testing.TB, namespace string) pipeline {
		return &waitPipeline{Cluster: c, tb: tb, namespace: namespace}
	}
}

func (p *waitPipeline) install(manifests string) { p.Apply(p.tb, p.namespace, manifests) }

func (p *waitPipeline) gate(manifests string) {
	p.install(manifests)
	p.running = p.Spawn(p.tb, harness.Command{Args: []string{"wait", "-n", p.namespace, "-f", "-", "--degraded=fail"}, Stdin: manifests})
}

func (p *waitPipeline) ending() (ending, string) {
	switch {
	case !p.running.Exited():
		return waiting, p.running.Output()
	case p.running.Wait().ExitCode == 0:
		return passed, p.running.Output()
	}
	return blocked, p.running.Output()
}

// rollout is one deploy on its way through one host.
type rollout struct {
	deploy
	pipeline
	*harness.Cluster
	tb        testing.TB
	namespace string
}

// prepare brings a new namespace to the state before a deploy.
func prepare(tb testing.TB, c *harness.Cluster, through host, d deploy, published bool) rollout {
	tb.Helper()
	namespace := c.Namespace(tb)
	r := rollout{d, through(tb, namespace), c, tb, namespace}
	c.Apply(tb, namespace, measuredWorkload)
	if d.before == "" {
		return r
	}
	r.install(d.before)
	for _, declared := range harness.Objects(tb, d.before) {
		if health.TakesRecord(declared.GroupVersionKind().GroupKind()) {
			c.Await(tb, namespace, declared.GetKind(), declared.GetName(), func(u *unstructured.Unstructured) error {
				return settled(u, d.startsBroken() && health.RecordInStatus(u.GroupVersionKind().GroupKind()), published)
			})
		}
	}
	time.Sleep(2 * time.Second) // a real deploy does not come in the same second as the one before
	return r
}

func settled(u *unstructured.Unstructured, broken, published bool) error {
	verdict, err := health.Evaluate(u)
	if err != nil {
		return err
	}
	states := []health.State{verdict.State}
	if record, _ := health.RecordOf(u); published {
		states = append(states, record.State)
	}
	for _, state := range states {
		if works := state == health.Healthy || state == health.Paused; works == broken || state == health.Progressing || state == "" {
			return fmt.Errorf("its status and its record say %q", states)
		}
	}
	return nil
}

// await returns the ending once there is one, or waiting after a time.
func (r rollout) await(patience time.Duration) (ending, string) {
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Second / 2) {
		if ended, said := r.ending(); ended != waiting || time.Now().After(deadline) {
			return ended, said
		}
	}
}

// records lists what is recorded of the present generations.
func (r rollout) records() (all []health.Record) {
	for _, declared := range harness.Objects(r.tb, r.after) {
		if !health.TakesRecord(declared.GroupVersionKind().GroupKind()) {
			continue
		}
		if u, err := r.Resource(r.tb, r.namespace, declared.GetKind()).Get(r.tb.Context(), declared.GetName(), metav1.GetOptions{}); err == nil {
			record, _ := health.RecordOf(u)
			all = append(all, record)
		}
	}
	return all
}

// expectOutcome fails the test unless a working deploy passes, and a broken one is held with its cause.
func (r rollout) expectOutcome() {
	r.tb.Helper()
	defer func(start time.Time) { r.tb.Logf("%s took %s", r.name, time.Since(start).Round(time.Second)) }(time.Now())
	if r.works {
		if ended, said := r.await(harness.Patience); ended != passed {
			r.tb.Errorf("a working deploy is %s: %s\nrecords: %q", ended, said, r.records())
		}
		return
	}
	harness.Eventually(r.tb, "the deploy is held for "+r.cause, func() error {
		ended, said := r.ending()
		if ended == passed {
			r.tb.Fatalf("a broken deploy passed: %s\nrecords: %q", said, r.records())
		}
		_, isFlux := r.pipeline.(*fluxPipeline)
		if ended == blocked && !isFlux {
			if !strings.Contains(said, r.cause) {
				r.tb.Errorf("want the cause %q in: %s", r.cause, said)
			}
			_, isArgoCD := r.pipeline.(*argoCDPipeline)
			recorded := slices.ContainsFunc(r.records(), func(record health.Record) bool { return record.State == health.Degraded })
			if isArgoCD && recorded && !strings.Contains(r.warnings(harness.ArgoCDNamespace, "Application"), r.namespace+"/") {
				return errors.New("the Application has no Event about it")
			}
			return nil
		}
		// Flux shows no cause, and waits out its timeout for a Degraded object.
		if isFlux && strings.Contains(r.warnings(r.namespace, "Kustomization"), r.cause) {
			const twoPolls = 11 * time.Second
			if ended, said = r.await(twoPolls); ended != passed {
				return nil
			}
		}
		return errors.New(string(ended) + ": " + said + fmt.Sprintf("\nrecords: %q", r.records()))
	})
}

// warnings returns the publisher's warnings about a kind in a namespace, one to a line.
func (r rollout) warnings(namespace, kind string) string {
	events, err := r.Client.CoreV1().Events(namespace).List(r.tb.Context(), metav1.ListOptions{
		FieldSelector: "reason=VerificationFailed,involvedObject.kind=" + kind,
	})
	if err != nil {
		r.tb.Fatal(err)
	}
	var lines strings.Builder
	for _, event := range events.Items {
		lines.WriteString(event.Message + "\n")
	}
	return lines.String()
}

// sideBySide runs a subtest for each deploy, all at once: they mostly wait, and -parallel counts cores.
func sideBySide(t *testing.T, deploys []deploy, run func(*testing.T, deploy)) {
	t.Helper()
	var all sync.WaitGroup
	for _, d := range deploys {
		all.Go(func() { t.Run(d.name, func(t *testing.T) { run(t, d) }) })
		time.Sleep(time.Second / 2)
	}
	all.Wait()
}

// startPublisher runs a replica that publishes for the whole cluster, so the caller must not be a parallel test.
func startPublisher(tb testing.TB, c *harness.Cluster, lease string, flags ...string) service {
	tb.Helper()
	return startService(tb, c, harness.Command{Args: append([]string{"serve", "--publish", "--publish-lease=" + lease + "/publisher"}, flags...)})
}
