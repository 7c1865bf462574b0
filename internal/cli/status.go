package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kedahealth/kedahealth/health"
	"github.com/kedahealth/kedahealth/internal/report"
)

type statusOptions struct {
	streams
	selection selection
	format    report.Format
	policy    health.Policy
	watch     bool
}

func newStatusCommand(streams streams) *cobra.Command {
	o := &statusOptions{streams: streams, selection: selection{selectableOnly: true}}
	cmd := &cobra.Command{
		Use:   "status " + selectionUse,
		Short: "Give the verdict for KEDA objects",
		Long:  "Give the verdict for KEDA objects in a cluster, or in files.\n\n" + selectionHelp,
		Example: `  kedahealth status -A
  kedahealth status so/worker -n shop --watch
  kedahealth status kustomization/apps -n flux-system
  kubectl get scaledobjects -A -o yaml | kedahealth status -f -`,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	o.selection.addFlags(cmd, "File, folder or - to judge instead of a cluster (repeatable)")
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "Keep running, and print each verdict that changes")
	addOutputFlag(cmd, &o.format, report.Table, report.Wide, report.JSON, report.YAML)
	addPolicyFlags(cmd, &o.policy)
	return cmd
}

func (o *statusOptions) run(ctx context.Context) error {
	if o.watch {
		return o.follow(ctx)
	}
	selected, err := o.selection.load(ctx, o.streams)
	if err != nil {
		return err
	}
	if err := selected.requireObjects(); err != nil {
		return err
	}
	items := make([]report.Item, 0, len(selected.Objects))
	for _, obj := range selected.Objects {
		if item, ok := report.Judge(obj, o.policy); ok {
			items = append(items, item)
		}
	}
	if err := report.Print(o.out, items, o.format, o.palette); err != nil {
		return err
	}
	return exitWith(report.OutcomeOf(items).Worse(selected.outcome()))
}
