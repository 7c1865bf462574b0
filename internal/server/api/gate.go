package api

import (
	"fmt"
	"net/http"
	"path"
	"reflect"
	"slices"
	"time"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/kedahealth/kedahealth/internal/monitor"
	"github.com/kedahealth/kedahealth/internal/report"
)

const (
	gateItemLimit = 100
	// gatePause spaces out the decisions of a waiting gate while many objects change.
	gatePause = 25 * time.Millisecond
)

// decision is the gate's answer at one moment.
type decision struct {
	Gate
	code int
	// final is set when waiting cannot help.
	final bool
}

func (a *api) gate(w http.ResponseWriter, r *request) error {
	wait, err := parseWait(r.query)
	if err != nil {
		return err
	}
	var decided decision
	if wait > 0 {
		// The server's own deadline is for ordinary replies.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(wait + a.WriteTimeout))
		decided, err = a.await(r, wait)
	} else {
		decided, err = a.decide(r)
	}
	if err != nil {
		return err
	}
	reply(w, decided.code, decided.Gate)
	return nil
}

// await returns the first final decision, or the one that stands when time runs out.
func (a *api) await(r *request, wait time.Duration) (decision, error) {
	if err := a.gates.take("waiting gates"); err != nil {
		return decision{}, err
	}
	defer a.gates.release()
	_, subscription := a.Store.Subscribe(r.filter)
	defer subscription.Close()
	timeout, heartbeat := time.After(wait), time.Tick(a.Heartbeat)
	for over := false; ; {
		if _, err := r.reviewAgain(); err != nil {
			return decision{}, err
		}
		decided, err := a.decide(r)
		if err != nil || decided.final || over {
			return decided, err
		}
		for news := false; !news && !over; {
			select {
			case <-subscription.Ready():
				time.Sleep(gatePause)
				changes, source, err := subscription.Take()
				news = err != nil || len(changes) > 0 || !reflect.DeepEqual(freshnessOf(source), decided.Freshness)
			case <-heartbeat:
				news = true
			case <-timeout:
				over = true
			case <-a.Stopping:
				over = true
			case <-r.Context().Done():
				return decided, nil
			}
		}
	}
}

func (a *api) decide(r *request) (decision, error) {
	snapshot, err := r.visible(a.Store.Select(r.filter))
	if err != nil {
		return decision{}, err
	}
	d := decision{code: http.StatusServiceUnavailable}
	d.Summary, d.Freshness = summaryOf(snapshot), freshnessOf(snapshot.Source)

	var broken, unfinished, fine []*monitor.Record
	failed := false
	for _, record := range snapshot.Live {
		outcome := record.Outcome()
		d.ExitCode = d.ExitCode.Worse(outcome)
		failed = failed || record.KStatus == status.FailedStatus
		switch {
		case outcome == report.Broken:
			broken = append(broken, record)
		case outcome != report.OK:
			unfinished = append(unfinished, record)
		case len(fine) < gateItemLimit:
			fine = append(fine, record)
		}
	}
	shown := slices.Concat(broken, unfinished, fine)
	d.Items = itemsOf(shown[:min(len(shown), gateItemLimit)])

	blind, fault := blindness(snapshot.Source, r.filter), slices.IndexFunc(d.Findings, isError)
	switch {
	case d.Stale:
		d.ExitCode, d.Message = report.CouldNotTell, "the data is stale: "+d.StaleReason
	case blind != "" && d.ExitCode != report.Broken:
		d.ExitCode, d.Message = report.CouldNotTell, blind
	case len(shown) == 0:
		d.code, d.ExitCode, d.Message = http.StatusNotFound, report.CouldNotTell, absence(snapshot, r.filter)
	case fault >= 0:
		d.ExitCode, d.Message, d.final = report.Broken, d.Findings[fault].Message, failed
	case d.ExitCode == report.OK:
		d.code, d.Pass, d.final, d.Message = http.StatusOK, true, true, "every selected object is Healthy or Paused, with no error finding"
	default:
		d.final = failed
		d.Message = fmt.Sprintf("blocked by %d of %d, first %s", len(broken)+len(unfinished), len(snapshot.Live), obstacle(shown[0]))
	}
	return d, nil
}

func isError(f report.Finding) bool { return f.Severity == report.Error }

func obstacle(r *monitor.Record) string {
	cause := r.Reason
	if i := slices.IndexFunc(r.Findings, isError); i >= 0 {
		cause = r.Findings[i].ID
	}
	return fmt.Sprintf("%s %s: %s (%s)", r.Kind, path.Join(r.Namespace, r.Name), r.State, cause)
}
