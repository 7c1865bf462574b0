package cli

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kedahealth/kedahealth/health"
	"github.com/kedahealth/kedahealth/internal/cluster"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/report"
)

// follow is status --watch. Once interrupted, it exits as status would have.
func (o *statusOptions) follow(ctx context.Context) error {
	if len(o.selection.files) > 0 {
		return usagef("--watch follows a cluster, and -f judges files: use one of them")
	}
	client, asked, err := o.selection.connect()
	if err != nil {
		return err
	}
	watcher := client.Watch(asked)
	defer watcher.Stop()

	stream := report.Stream{Out: o.out, Format: o.format, Palette: o.palette}
	news := watchNews{streams: o.streams}
	items := map[object.Ref]report.Item{}
	for first := true; ; first = false {
		update, err := watcher.Next(ctx, time.Hour)
		if ctx.Err() != nil {
			outcome := report.OutcomeOf(slices.Collect(maps.Values(items)))
			if len(items) == 0 || news.lost || cluster.Obscured(news.gaps) {
				outcome = outcome.Worse(report.CouldNotTell)
			}
			return exitWith(outcome)
		}
		if err != nil {
			return err
		}
		news.tell(update)
		if first && len(update.Changes) == 0 {
			if cluster.Obscured(update.Gaps) {
				return nothingMatched(asked, update.Gaps)
			}
			o.note("no KEDA object matches yet")
		}
		if err := stream.Print(time.Now(), o.changedItems(items, update.Changes)); err != nil {
			return err
		}
	}
}

// changedItems brings items up to date, and returns those worth a line.
func (o *statusOptions) changedItems(items map[object.Ref]report.Item, changes []cluster.Change) []report.Item {
	var changed []report.Item
	for _, change := range changes {
		ref := object.RefOf(change.Object)
		item, _ := report.Judge(change.Object, o.policy) // a watcher has only KEDA objects
		before := items[ref]
		delete(items, ref)
		switch change.Type {
		case cluster.Present:
			items[ref] = item
		case cluster.Deleted:
			item = item.WithVerdict(health.Terminating, "Deleted", "No longer exists")
		case cluster.Left:
			item.Reason, item.Message = "Unselected", "No longer matches the selection"
		}
		if !item.SameVerdict(before) {
			changed = append(changed, item)
		}
	}
	return changed
}

// watchNews tells the user, once each, about a watch's gaps and its connection.
type watchNews struct {
	streams
	// before, if set, is called ahead of each message.
	before func()
	gaps   []cluster.Gap
	told   []cluster.Notice
	lost   bool
}

func (n *watchNews) tell(update cluster.Update) {
	var notices []cluster.Notice
	if update.Lost != nil && !n.lost {
		n.lost = true
		notices = append(notices, cluster.Notice{Text: update.Lost.Error() + "; trying again"})
	}
	if update.Listed {
		if n.lost {
			notices = append(notices, cluster.Notice{Text: "the cluster is back", Harmless: true})
		}
		n.lost, n.gaps = false, update.Gaps
		for _, notice := range cluster.Summarize(update.Gaps) {
			if !slices.Contains(n.told, notice) {
				n.told, notices = append(n.told, notice), append(notices, notice)
			}
		}
	}
	for _, notice := range notices {
		if n.before != nil {
			n.before()
		}
		n.streams.tell(notice)
	}
}
