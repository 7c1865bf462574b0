// Package audit compares the health checks that a cluster already has with the
// verdicts of package health.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/health"
	"github.com/kedahealth/kedahealth/internal/audit/engine"
	"github.com/kedahealth/kedahealth/internal/codegen"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/redact"
	"github.com/kedahealth/kedahealth/internal/report"
)

// The ids of findings.
const (
	falsePass     = "false-pass"
	falseBlock    = "false-block"
	scriptError   = "script-error"
	noExpressions = "no-expressions"
	neverRuns     = "expressions-never-run"
	outOfDate     = "out-of-date"
	badConfig     = "invalid-config"
	notJudged     = "not-judged"
)

// Subject is an object to run checks on.
type Subject struct {
	// Name is what output calls it.
	Name   string
	Object *unstructured.Unstructured
}

// Request is what to audit.
type Request struct {
	// Holders are the objects that may hold checks. Others among them are ignored.
	Holders []Holder
	// Objects are the KEDA objects at hand. They show what each Flux object manages, and
	// are what the checks run on unless Recorded is set.
	Objects []*unstructured.Unstructured
	// Recorded runs the checks on the built-in states.
	Recorded bool
	// Policy is what to hold checks to. Where it is empty, generated checks are held to
	// the policy that they were made with.
	Policy health.Policy
}

// Report is the JSON and YAML output.
type Report struct {
	Items []Item `json:"items"`
}

// Item is the result for one holder of checks.
type Item struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
	File       string `json:"file,omitempty"`
	Host       Host   `json:"host"`
	// Judged counts the objects on which a check was compared.
	Judged   int       `json:"judged"`
	Findings []Finding `json:"findings"`
}

// Finding is one disagreement, or one fault in how checks are installed.
type Finding struct {
	report.Finding
	// Object, Got and Want are set for a disagreement; the answers are in the host's words.
	Object string `json:"object,omitempty"`
	Got    string `json:"got,omitempty"`
	Want   string `json:"want,omitempty"`
}

// Outcome is Broken when any finding is an error.
func (r Report) Outcome() report.Outcome {
	for _, item := range r.Items {
		if slices.ContainsFunc(item.Findings, func(f Finding) bool { return f.Severity == report.Error }) {
			return report.Broken
		}
	}
	return report.OK
}

// Run audits every set of checks in the request, or plain kstatus if there is none.
func Run(ctx context.Context, runner *engine.Runner, request Request) (Report, error) {
	result := Report{Items: []Item{}}
	for _, set := range checkSets(request) {
		a := auditor{runner: runner, checkSet: set, item: set.newItem()}
		for _, problem := range set.problems {
			a.add(problem)
		}
		for _, table := range health.Checks() {
			if err := a.auditKind(ctx, table, request.Policy); err != nil {
				return Report{}, err
			}
		}
		result.Items = append(result.Items, a.item)
	}
	return result, nil
}

type auditor struct {
	checkSet
	runner *engine.Runner
	item   Item
}

func (a *auditor) add(f Finding) {
	f.Message = redact.Credentials(f.Message)
	a.item.Findings = append(a.item.Findings, f)
}

func finding(id string, severity report.Severity, fix, format string, args ...any) Finding {
	return Finding{Finding: report.Finding{ID: id, Severity: severity, Message: fmt.Sprintf(format, args...), Fix: fix}}
}

func (a *auditor) auditKind(ctx context.Context, table health.Table, asked health.Policy) error {
	subjects := slices.DeleteFunc(slices.Clone(a.subjects), func(s Subject) bool { return object.RefOf(s.Object).GroupKind() != table.GroupKind() })
	checks := a.host.checksFor(table)
	if len(checks) == 0 && len(subjects) > 0 {
		a.add(finding(notJudged, report.Info, a.fix(a.policy(asked)),
			"%s has no script here, so Argo CD uses its bundled one if its release has one; %s not judged", table.Kind, count(len(subjects), "object was", "objects were")))
	}
	for _, check := range checks {
		policy := a.policy(asked)
		if made, ours := check.generated(); ours {
			policy = overlay(made, asked)
			if !check.isCurrent(table, policy) {
				// Older text is no fault by itself: where it answers wrongly, that is reported below.
				severity := report.Warning
				if check.flags(made) != check.flags(policy) {
					severity = report.Error
				}
				a.add(finding(outOfDate, severity, a.fix(policy), "the generated check for %s is not what this release makes%s", table.Kind, underPolicy(policy)))
			}
		}
		if err := a.compare(ctx, table.Kind, check, subjects, policy); err != nil {
			return err
		}
	}
	if len(checks) > 1 {
		a.add(finding(badConfig, report.Warning, a.fix(a.policy(asked)), "%d wildcards match %s, and Argo CD picks one of them at random", len(checks), table.Kind))
	}
	return nil
}

func (a *auditor) compare(ctx context.Context, kind string, check inForce, subjects []Subject, policy health.Policy) error {
	// Flux parses every expression before it applies anything, so try those without objects too.
	if len(subjects) == 0 && check.engine != (engine.Check{}) {
		answer, err := a.runner.Run(ctx, check.engine, map[string]any{})
		if answer.Final {
			a.add(finding(scriptError, report.Error, a.fix(policy), "%s for %s: %s", check.name, kind, answer.Error))
		}
		return err
	}
	for i, subject := range subjects {
		verdict, err := policy.Evaluate(subject.Object)
		if err != nil {
			return err
		}
		answer, err := a.host.ask(ctx, a.runner, check, subject.Object)
		if err != nil {
			return err
		}
		a.item.Judged++
		id, want := a.host.disagreement(answer, verdict, subject.Object, policy, check)
		if id == "" {
			continue
		}
		f := finding(id, report.Error, a.fix(policy), "%s says %s; it should say %s, as the object is %s (%s): %s",
			check.name, spoken(answer.Status), want, verdict.State, verdict.Reason, verdict.Message)
		f.Object, f.Got, f.Want = subject.Name, answer.Status, want
		if id == scriptError {
			f.Got, f.Message = "Unknown", fmt.Sprintf("%s should say %s, and fails: %s", check.name, want, answer.Error)
		}
		if rest := len(subjects) - i - 1; answer.Final && rest > 0 {
			f.Message += fmt.Sprintf(" (%s not tried)", count(rest, "more object was", "more objects were"))
		}
		if a.add(f); answer.Final {
			break
		}
	}
	return nil
}

// overlay is base with whatever the user asked for on top.
func overlay(base, asked health.Policy) health.Policy {
	return health.Policy{Degraded: cmp.Or(asked.Degraded, base.Degraded), Paused: cmp.Or(asked.Paused, base.Paused), Verified: base.Verified}
}

func underPolicy(policy health.Policy) string {
	if flags := codegen.Flags(policy); flags != "" {
		return " with" + flags
	}
	return ""
}

func spoken(status string) string { return cmp.Or(status, "nothing") }

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
