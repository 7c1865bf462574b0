package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/kedahealth/kedahealth/internal/checkout"
	"github.com/kedahealth/kedahealth/internal/preflight"
	"github.com/kedahealth/kedahealth/internal/report"
)

func (o *preflightOptions) runRepository(ctx context.Context, streams streams) error {
	tree, err := o.open(ctx)
	if err != nil {
		return err
	}
	var base *checkout.Base
	if o.base != "" {
		if base, err = tree.LoadBase(ctx, o.base); err != nil {
			return err
		}
		if base.Forked {
			streams.note("%s has moved on, so the change is compared with %.12s, where HEAD left it", o.base, base.Commit)
		}
	}
	now, err := tree.Load(ctx)
	if err != nil {
		return err
	}
	if len(now.Deploys) == 0 && (base == nil || len(base.Deploys) == 0) {
		return fmt.Errorf("found nothing to deploy in %s: no Flux or Argo CD object, kustomization or manifest", o.dir)
	}

	options := o.change
	options.Release = cmp.Or(options.Release, tree.Settings.Release)
	options.KEDANamespace = cmp.Or(options.KEDANamespace, tree.Settings.KEDANamespace)
	options.Ignore = tree.Settings.Ignore
	items, deploys := preflight.CheckRepository(now, base, options)
	for _, item := range items {
		for i := range item.Findings {
			item.Findings[i].File = tree.Path(item.Findings[i].File)
		}
	}
	for _, gaps := range [...][]report.DeployGap{deploys.NotChecked, deploys.PartlyChecked} {
		for i := range gaps {
			gaps[i].File = tree.Path(gaps[i].File)
		}
	}

	outcome := report.OK
	unseen := len(deploys.NotChecked)+len(deploys.PartlyChecked) > 0
	foundNone := base == nil && len(deploys.KEDA) == 0
	switch {
	case unseen && o.failUnchecked:
		streams.warn("not all could be checked, and --fail-on-unchecked is set")
		outcome = report.CouldNotTell
	case unseen && foundNone && o.strict:
		streams.warn("found no KEDA object, but not all could be checked, so --strict does not pass")
		outcome = report.CouldNotTell
	case foundNone:
		streams.note("no KEDA object in the deploys that were checked")
	}
	review := preflight.Review(items)
	review.Deploys = &deploys
	return o.finish(review, outcome, streams)
}
