package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kedahealth/kedahealth/health"
	"github.com/kedahealth/kedahealth/internal/audit"
	"github.com/kedahealth/kedahealth/internal/audit/engine"
	"github.com/kedahealth/kedahealth/internal/cluster"
	"github.com/kedahealth/kedahealth/internal/manifest"
	"github.com/kedahealth/kedahealth/internal/report"
	"github.com/kedahealth/kedahealth/internal/selection"
)

const auditEngineCommand = "__audit-engine"

type auditOptions struct {
	streams
	selection selectionFlags
	checks    []string
	recorded  bool
	format    report.Format
	policy    health.Policy
}

func newAuditCommand(streams streams) *cobra.Command {
	o := &auditOptions{streams: streams}
	cmd := &cobra.Command{
		Use:   "audit " + selectionUse,
		Short: "Compare the health checks that Flux and Argo CD use now with the right answers",
		Long: `Find the health checks in force, in argocd-cm and in each Kustomization and
HelmRelease, run them, and report each false pass, false block and script error,
expressions that are missing or never run, and generated checks that are out of date.

` + selectionHelp,
		Example: `  kedahealth audit -A
  kedahealth audit -A --recorded
  kedahealth audit --checks clusters/production --recorded
  kedahealth audit --checks argocd-cm.yaml -f dump.yaml`,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	o.selection.addFlags(cmd, "File, folder or - with the objects to try, instead of a cluster's (repeatable)")
	cmd.Flags().StringArrayVar(&o.checks, "checks", nil, "File, folder or - with the checks, instead of a cluster's (repeatable)")
	cmd.Flags().BoolVar(&o.recorded, "recorded", false, "Try the checks on built-in states recorded from real controllers")
	addOutputFlag(cmd, &o.format, "text", report.JSON, report.YAML)
	addPolicyFlags(cmd, &o.policy)
	return cmd
}

// newAuditEngineCommand is the child process in which audit runs other people's checks.
func newAuditEngineCommand(streams streams) *cobra.Command {
	return &cobra.Command{
		Use: auditEngineCommand, Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return engine.Serve(cmd.Context(), streams.in, streams.out)
		},
	}
}

func (o *auditOptions) run(ctx context.Context) error {
	if slices.Contains(o.checks, "-") && slices.Contains(o.selection.files, "-") {
		return usagef("standard input can give the checks or the objects, not both")
	}
	request, outcome, err := o.gather(ctx)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	runner := &engine.Runner{Command: func(ctx context.Context) *exec.Cmd { return exec.CommandContext(ctx, self, auditEngineCommand) }}
	defer runner.Close()
	result, err := audit.Run(ctx, runner, request)
	if err != nil {
		return err
	}
	if o.format.Structured() {
		err = report.Encode(o.out, result, o.format)
	} else {
		err = result.Print(o.out, o.palette)
	}
	if err != nil {
		return err
	}
	return exitWith(result.Outcome().Worse(outcome))
}

// gather reads the checks and the objects. The outcome says whether it could read them all.
func (o *auditOptions) gather(ctx context.Context) (audit.Request, report.Outcome, error) {
	request := audit.Request{Recorded: o.recorded, Policy: o.policy}
	var err error
	if request.Holders, err = o.suppliedChecks(); err != nil {
		return request, 0, err
	}
	if len(o.checks) > 0 && o.recorded && len(o.selection.files) == 0 {
		return request, report.OK, nil
	}
	selected, err := o.selection.load(ctx, o.streams)
	if errors.Is(err, cluster.ErrNoCluster) && (o.recorded || len(o.checks) > 0) {
		o.note("no cluster is configured, so the built-in recorded states are used")
		request.Recorded = true
		return request, report.OK, nil
	}
	if err == nil && !o.recorded {
		err = selected.requireObjects()
	}
	if err != nil {
		return request, 0, err
	}
	request.Objects = selected.objects()
	if len(o.checks) > 0 {
		return request, selected.outcome(), nil
	}
	for _, document := range selected.documents {
		request.Holders = append(request.Holders, audit.Holder{Unstructured: document.Object, File: document.File})
	}
	if selected.fleet != nil {
		var gaps []selection.Gap
		if request.Holders, gaps, err = audit.Holders(ctx, selected.fleet.Clients[0], selected.asked.Namespace); err != nil {
			return request, 0, err
		}
		for _, notice := range selection.Summarize(gaps) {
			o.tell(notice)
		}
		if len(gaps) > 0 && len(request.Holders) == 0 {
			return request, 0, errors.New("no health checks could be read; give them with --checks")
		}
		selected.gaps = append(selected.gaps, gaps...)
	}
	return request, selected.outcome(), nil
}

func (o *auditOptions) suppliedChecks() ([]audit.Holder, error) {
	if len(o.checks) == 0 {
		return nil, nil
	}
	documents, err := manifest.Read(o.checks, manifest.Options{Stdin: o.in, Fragments: true})
	if err != nil {
		return nil, err
	}
	var holders []audit.Holder
	for _, document := range documents {
		if audit.HoldsChecks(document.Object) {
			holders = append(holders, audit.Holder{Unstructured: document.Object, File: document.File, Supplied: true})
		}
	}
	if len(holders) == 0 {
		return nil, fmt.Errorf("%s: no checks found: give argocd-cm, an ArgoCD resource, argo-cd Helm values, "+
			"a Kustomization, a HelmRelease or a healthCheckExprs list", strings.Join(o.checks, ", "))
	}
	return holders, nil
}
