package audit

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/kedahealth/kedahealth/adapters/flux"
	"github.com/kedahealth/kedahealth/health"
	"github.com/kedahealth/kedahealth/internal/audit/engine"
	"github.com/kedahealth/kedahealth/internal/codegen"
	"github.com/kedahealth/kedahealth/internal/manifest"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/redact"
	"github.com/kedahealth/kedahealth/internal/report"
)

func isFlux(obj *unstructured.Unstructured) bool {
	kind := object.RefOf(obj).GroupKind()
	return kind == flux.Kustomization || kind == flux.HelmRelease || kind.Kind == "" && len(expressionsOf(obj)) > 0
}

func expressionsOf(obj *unstructured.Unstructured) fluxHost {
	if obj.GetKind() == "" && obj.Object["spec"] == nil {
		obj = &unstructured.Unstructured{Object: map[string]any{"spec": obj.Object}}
	}
	return flux.ChecksOf(obj)
}

// fluxSet is not relevant for a holder that has neither KEDA objects nor expressions for them.
func fluxSet(holder Holder, subjects []Subject, asked health.Policy) (set checkSet, relevant bool) {
	expressions := expressionsOf(holder.Unstructured)
	set = checkSet{holder: holder, hostName: Flux, host: expressions, subjects: subjects, fix: fluxFix(holder)}
	fix := set.fix(set.policy(asked))

	var covered, bare []string
	for _, table := range health.Checks() {
		if expressions.checksFor(table)[0].engine != (engine.Check{}) {
			covered = append(covered, table.Kind)
		} else if slices.ContainsFunc(subjects, func(s Subject) bool { return s.Object.GetKind() == table.Kind }) {
			bare = append(bare, table.Kind)
		}
	}
	var why string
	if holder.GetKind() != "" {
		why = flux.NeverRuns(holder.Unstructured)
	}
	switch {
	case why != "" && len(covered) > 0:
		set.problems = append(set.problems, finding(neverRuns, report.Error, waitFix(holder), "the expressions never run: %s", why))
	case why != "" && len(bare) > 0:
		fix += ", and " + waitFix(holder)
	}
	if len(bare) > 0 {
		set.problems = append(set.problems, finding(noExpressions, report.Warning, fix,
			"no healthCheckExprs for %s, which leaves plain kstatus to judge", strings.Join(bare, ", ")))
	}
	for i, check := range expressions {
		if kind := check.GroupKind(); slices.ContainsFunc(expressions[:i], func(c flux.Check) bool { return c.GroupKind() == kind }) {
			set.problems = append(set.problems, finding(badConfig, report.Error, "remove the second entry for "+kind.String(),
				"%s has two entries, and from Flux 2.8 on that stalls the whole object", kind))
		}
	}
	return set, len(covered)+len(bare) > 0
}

func plainKStatusSet(subjects []Subject) checkSet {
	holder := Holder{Unstructured: &unstructured.Unstructured{}}
	return checkSet{holder: holder, hostName: Flux, host: fluxHost{}, subjects: subjects, fix: fluxFix(holder)}
}

func fluxFix(holder Holder) func(health.Policy) string {
	return func(policy health.Policy) string {
		policy.Paused = ""
		command := "kedahealth generate flux" + codegen.Flags(policy)
		switch {
		case holder.GetKind() == "":
			return command
		case holder.Supplied && holder.File != manifest.StdinName:
			return command + " --merge " + redact.Shell(holder.File)
		default:
			return command + " --merge FILE, where FILE defines this " + holder.GetKind() + " in Git"
		}
	}
}

func waitFix(holder Holder) string {
	if holder.GetKind() == flux.Kustomization.Kind {
		return "set spec.wait to true"
	}
	return "remove disableWait, and set spec.waitStrategy.name to poller"
}

// fluxHost is the healthCheckExprs of one object.
type fluxHost []flux.Check

// checksFor prefers the first entry for the kind, then one for its whole group.
func (h fluxHost) checksFor(table health.Table) []inForce {
	for _, kind := range []schema.GroupKind{table.GroupKind(), {Group: table.Group}} {
		if i := slices.IndexFunc(h, func(c flux.Check) bool { return c.GroupKind() == kind }); i >= 0 {
			return []inForce{{name: "the CEL", engine: engine.Check{CEL: h[i]}}}
		}
	}
	return []inForce{{name: "plain kstatus"}}
}

func (fluxHost) ask(ctx context.Context, runner *engine.Runner, check inForce, obj *unstructured.Unstructured) (engine.Answer, error) {
	if check.engine != (engine.Check{}) {
		return runner.Run(ctx, check.engine, obj.Object)
	}
	result, err := status.Compute(obj)
	if err != nil {
		return engine.Answer{Error: err.Error()}, nil
	}
	return engine.Answer{Status: string(result.Status)}, nil
}

func (fluxHost) disagreement(answer engine.Answer, verdict health.Verdict, obj *unstructured.Unstructured, _ health.Policy, _ inForce) (id, want string) {
	want = string(verdict.KStatus)
	// CEL cannot avoid an error where there is no status, and Flux then polls, as it should.
	unavoidable := !answer.Final && obj.Object["status"] == nil && verdict.State == health.Progressing
	if answer.Error != "" && !unavoidable {
		return scriptError, want
	}
	return gate(answer.Status == string(status.CurrentStatus), verdict.KStatus == status.CurrentStatus), want
}
