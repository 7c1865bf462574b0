package audit

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kedahealth/kedahealth/adapters/flux"
	"github.com/kedahealth/kedahealth/internal/cluster"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/selection"
)

// Holders reads the checks of a cluster. They seldom live beside the objects that they
// judge, so it looks in every namespace, and where that is forbidden, in the given one
// and the usual ones. The gaps are what could not be read even so.
func Holders(ctx context.Context, client *cluster.Client, namespace string) ([]Holder, []selection.Gap, error) {
	var holders []Holder
	var gaps []selection.Gap
	for _, source := range []struct {
		query cluster.Query
		usual []string
	}{
		{cluster.Query{Ref: object.NewRef(schema.GroupKind{Kind: "ConfigMap"}, "", ""), Fields: "metadata.name=argocd-cm"}, []string{"argocd", "openshift-gitops"}},
		{cluster.Query{Ref: object.NewRef(flux.Kustomization, "", "")}, []string{"flux-system"}},
		{cluster.Query{Ref: object.NewRef(flux.HelmRelease, "", "")}, []string{"flux-system"}},
	} {
		objects, err := client.List(ctx, source.query)
		if errors.Is(err, cluster.ErrForbidden) {
			gaps = append(gaps, selection.Gap{Ref: source.query.Ref, Err: err})
			err = nil
			for _, candidate := range slices.Compact(slices.Sorted(slices.Values(append(source.usual, namespace)))) {
				source.query.Namespace = candidate
				found, _ := client.List(ctx, source.query) // the gap above covers a refusal here
				objects = append(objects, found...)
			}
		}
		if err != nil && !errors.Is(err, cluster.ErrNotInstalled) {
			return nil, nil, err
		}
		for _, obj := range objects {
			holders = append(holders, Holder{Unstructured: obj})
		}
	}
	return holders, gaps, nil
}
