package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/manifest"
	"github.com/kedahealth/kedahealth/internal/manifest/kustomize"
	"github.com/kedahealth/kedahealth/internal/preflight"
	"github.com/kedahealth/kedahealth/internal/report"
)

type preflightOptions struct {
	connection
	change        preflight.Change
	files, from   []string
	kustomization string
	live, strict  bool
	format        report.Format
}

func newPreflightCommand(streams streams) *cobra.Command {
	o := preflightOptions{change: preflight.Change{Tool: preflight.Flux}}
	cmd := &cobra.Command{
		Use:   "preflight (-f NEW | -k DIR) [--from OLD | --live]",
		Short: "Catch in a pull request what KEDA will deny, or what will wedge the deploy",
		Long: `Check manifests before they are deployed: what KEDA's webhook denies, what KEDA admits
and then cannot run, and traps of GitOps. Given the state before, it also finds changes
that are valid once applied but that Flux, Argo CD or Helm can never apply.

No cluster is contacted without --live. The exit code is 1 if there is an error finding.
To silence ids for one object, list them in its annotation ` + preflight.IgnoreAnnotation + `.`,
		Example: `  # A change to a folder, against the main branch checked out beside it
  kedahealth preflight -f apps/shop --from ../main/apps/shop --keda-version 2.16

  # A kustomize overlay, against the cluster
  kedahealth preflight -k overlays/production --live

  # A chart, with annotations for a GitHub pull request
  helm template shop ./chart | kedahealth preflight -f - --gitops helm -o github`,
		Args: func(_ *cobra.Command, args []string) error { return o.validate(args) },
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context(), streams) },
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&o.files, "filename", "f", nil, "The manifests after the change: a file, a folder, or - for standard input")
	flags.StringVarP(&o.kustomization, "kustomize", "k", "", "A kustomize folder to build, instead of -f")
	flags.StringArrayVar(&o.from, "from", nil, "The manifests before the change, read like -f; with -k, a kustomize folder is built")
	flags.BoolVar(&o.live, "live", false, "Take the state before the change from the cluster, which is only read")
	flags.BoolVar(&o.change.Complete, "complete", false, "The manifests are all that the deploy has, so what they lack is missing")
	flags.BoolVar(&o.strict, "strict", false, "Fail on warnings too")
	flags.BoolVar(&o.change.ServerSideDiff, "server-side-diff", false, "Argo CD compares with a server dry-run (ServerSideDiff=true)")
	flags.StringVar(&o.change.KEDANamespace, "keda-namespace", "", `Where KEDA runs, and a ClusterTriggerAuthentication reads Secrets (default "keda")`)
	addChoiceFlag(cmd, &o.change.Tool, "gitops", "", "The tool that deploys the manifests", preflight.Tools()...)
	addReleaseFlag(cmd, &o.change.Release, "The `release` of KEDA (default "+keda.Newest.String()+", or the cluster's with --live)")
	addOutputFlag(cmd, &o.format, report.Text, report.JSON, report.YAML, report.SARIF, report.GitHub)
	o.addFlags(cmd)
	o.addNamespaceFlag(cmd)
	flags.Lookup("namespace").Usage = "Namespace of the manifests that name none"
	cobra.CheckErr(cmd.MarkFlagDirname("kustomize"))
	return cmd
}

func (o *preflightOptions) validate(args []string) error {
	switch {
	case len(args) > 0:
		return usagef("unexpected argument %q: give each file or folder its own -f", args[0])
	case (len(o.files) > 0) == (o.kustomization != ""):
		return usagef("give the manifests with either -f or -k")
	case o.live && len(o.from) > 0:
		return usagef("give the state before the change with either --from or --live")
	case slices.Contains(o.files, "-") && slices.Contains(o.from, "-"):
		return usagef("standard input can serve only one of -f and --from")
	case o.change.ServerSideDiff && o.change.Tool != preflight.ArgoCD:
		return usagef("--server-side-diff needs --gitops argocd")
	}
	return nil
}

func (o *preflightOptions) run(ctx context.Context, streams streams) error {
	var err error
	if o.kustomization != "" {
		o.change.Manifests, err = kustomize.Build(o.kustomization)
	} else {
		o.change.Manifests, err = o.read(o.files, streams)
	}
	if err != nil {
		return err
	}
	check := o.checkFiles
	if o.live {
		check = o.checkCluster
	}
	items, outcome, err := check(ctx, streams)
	if err != nil {
		return err
	}
	if repeated := preflight.Repeated(o.change.Manifests); repeated != "" && len(items) > 0 {
		streams.warn("%s; the later one counts, so check one deploy at a time", repeated)
	}
	if len(items) == 0 {
		streams.note("no KEDA object in the manifests, so there is nothing to check")
	} else if !o.live && len(o.from) == 0 && o.format == report.Text {
		streams.note("only the end state was checked; add --from or --live to check the way there")
	}
	if o.strict && report.Count(items, report.Warning) > 0 {
		outcome = report.Broken
	}
	if err := preflight.Print(streams.out, items, o.format, streams.palette); err != nil {
		return err
	}
	return exitWith(outcome.Worse(report.OutcomeOf(items)))
}

// read builds the kustomize folders among paths if -k is in use, and reads the rest as they are.
func (o *preflightOptions) read(paths []string, streams streams) ([]manifest.Document, error) {
	var built []manifest.Document
	var plain []string
	for _, path := range paths {
		file := kustomize.File(path)
		if file != "" && o.kustomization != "" {
			documents, err := kustomize.Build(path)
			if err != nil {
				return nil, err
			}
			built = append(built, documents...)
			continue
		}
		if file != "" {
			streams.warn("%s is not applied, and any patch is taken for a whole object; use -k to build the folder", file)
		}
		plain = append(plain, path)
	}
	documents, err := manifest.Read(plain, manifest.Options{Stdin: streams.in})
	return append(built, documents...), err
}

func (o *preflightOptions) checkFiles(_ context.Context, streams streams) ([]report.Item, report.Outcome, error) {
	previous, err := o.read(o.from, streams)
	if err != nil {
		return nil, report.CouldNotTell, err
	}
	preflight.Place(o.overrides.Context.Namespace, o.change.Manifests, previous)
	if len(o.from) > 0 {
		o.change.Before = preflight.From(previous)
	}
	return preflight.Check(o.change), report.OK, nil
}

func (o *preflightOptions) checkCluster(ctx context.Context, streams streams) ([]report.Item, report.Outcome, error) {
	client, err := o.client()
	if err != nil {
		return nil, report.CouldNotTell, err
	}
	namespace, err := o.namespace()
	if err != nil {
		return nil, report.CouldNotTell, err
	}
	preflight.Place(namespace, o.change.Manifests)
	result, err := preflight.CheckLive(ctx, client, o.change)
	if err != nil {
		return nil, report.CouldNotTell, err
	}
	switch {
	case o.change.Release.Known() || len(result.Items) == 0:
	case result.Release.Known():
		streams.note("the cluster runs KEDA %s", result.Release)
	default:
		streams.warn("could not tell which KEDA the cluster runs, so %s is assumed; set --keda-version", keda.Newest)
	}
	outcome := report.OK
	for _, gap := range result.Gaps {
		streams.warn("%s, so a denial may go unnoticed", gap)
		outcome = report.CouldNotTell
	}
	return result.Items, outcome, nil
}
