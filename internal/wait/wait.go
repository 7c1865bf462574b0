// Package wait follows KEDA objects until all of them work, one of them cannot,
// or time runs out.
package wait

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/health"
	"github.com/kedahealth/kedahealth/internal/report"
	"github.com/kedahealth/kedahealth/internal/selection"
)

// tick is how often time alone is allowed to decide, and progress is shown.
const tick = 200 * time.Millisecond

// Source is a [selection.Watcher].
type Source interface {
	Next(ctx context.Context, patience time.Duration) (selection.Update, error)
	Relist()
}

// Options tunes a wait. The zero value takes the first passing verdict, and has
// no time limit.
type Options struct {
	Policy health.Policy
	// Settle is how long a passing verdict must hold. KEDA leaves the previous
	// spec's Ready=True in place until it has looked at the new one.
	Settle  time.Duration
	Timeout time.Duration
	// Applied are objects as the API server returned them. One that was created
	// a moment ago and is gone already counts as deleted, rather than awaited.
	Applied []*unstructured.Unstructured
	// Reader, if set, lets settling last until the next poll for an object whose
	// last poll failed.
	Reader Reader
	// Observe, if set, is called after each update and several times a second.
	Observe func(Progress)
}

// Progress is the state of a wait under way.
type Progress struct {
	selection.Update
	Elapsed time.Duration
	// Changed holds the verdicts that are new since the last call.
	Changed []report.Item
	// Ready counts the objects whose passing verdict has settled, out of Total.
	Ready, Total int
	// Unfinished lists the others.
	Unfinished func() []report.Item
}

// Ending is why a wait ended.
type Ending int

const (
	// Ready means that every object passed.
	Ready Ending = iota
	// Failed means that an object failed or vanished.
	Failed
	// Empty means that there was nothing to wait for.
	Empty
	// TimedOut means that the timeout passed first.
	TimedOut
	// Interrupted means that the context was cancelled first.
	Interrupted
)

// Result is how a wait ended.
type Result struct {
	Ending  Ending
	Elapsed time.Duration
	// Items has every object's last verdict, and Unfinished those that had not passed.
	Items, Unfinished []report.Item
	// Suspects is what to explain: the last states of the unfinished objects, a
	// gap for each that does not exist, and the selection's managers.
	Suspects selection.Selected
	// Gaps are those of the last listing.
	Gaps []selection.Gap
	// Lost is set if the cluster was out of reach at the end.
	Lost error
}

// Outcome is the exit code. An object that passed under the policy counts as
// healthy, whatever its state.
func (r Result) Outcome() report.Outcome {
	outcome := report.OutcomeOf(r.Unfinished)
	if r.Ending != Ready {
		outcome = outcome.Worse(report.Unfinished)
	}
	if r.Lost != nil && r.Ending != Failed {
		return report.CouldNotTell // the verdicts are stale
	}
	if r.Ending == Empty || selection.Obscured(r.Gaps) {
		outcome = outcome.Worse(report.CouldNotTell)
	}
	return outcome
}

// For waits for the objects of a source. Its error is the source's.
func For(ctx context.Context, source Source, options Options) (Result, error) {
	start := time.Now()
	if options.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, options.Timeout)
		defer cancel()
	}
	t := newTracker(options)
	for {
		update, err := source.Next(ctx, tick)
		now := time.Now()
		switch {
		case err != nil && errors.Is(ctx.Err(), context.Canceled):
			return t.result(Interrupted, start, now), nil
		case err != nil && ctx.Err() != nil && t.listed:
			return t.result(TimedOut, start, now), nil
		case err != nil:
			return Result{}, err
		}

		changed := t.apply(update, now)
		ready, failed := t.count(now)
		if update.Listed && ready == len(t.entries) {
			held := t.awaitPolls(ctx, now)
			changed, ready = append(changed, held...), ready-len(held)
		}
		if options.Observe != nil {
			options.Observe(Progress{
				Update: update, Elapsed: now.Sub(start), Changed: changed, Ready: ready, Total: len(t.entries),
				Unfinished: func() []report.Item { return t.result(Interrupted, start, now).Unfinished },
			})
		}
		switch {
		case failed > 0:
			return t.result(Failed, start, now), nil
		case t.lost != nil || ready < len(t.entries) || ctx.Err() != nil:
		case !update.Listed:
			// A watch that is silent may be dead, so silence is not proof.
			source.Relist()
		case ready == 0:
			return t.result(Empty, start, now), nil
		default:
			return t.result(Ready, start, now), nil
		}
	}
}
