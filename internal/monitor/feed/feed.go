// Package feed brings objects to the judge: from a cluster, from files, or from the demo's recording.
package feed

import (
	"context"

	"github.com/kedahealth/kedahealth/internal/monitor/judge"
	"github.com/kedahealth/kedahealth/internal/monitor/store"
)

// Feed is one source of objects.
type Feed interface {
	judge.Feed
	Origin() store.Origin
	// Run gives objects to the judge until the context ends, or there are no more.
	Run(ctx context.Context, to *judge.Judge)
}
