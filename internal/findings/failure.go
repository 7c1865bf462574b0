package findings

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/tree"
)

// eventGap is how long a lasting fault may go without a fresh Event: after a burst,
// the recorder lets one through every five minutes.
const eventGap = 6 * time.Minute

// stage is how far KEDA gets with an object's scalers.
type stage uint8

const (
	working stage = iota
	// suspected rests on a recent Event alone, where conditions could not show the fault.
	suspected
	polling
	building
)

// failure is the present trouble with an object's scalers. Events outlive faults, so
// conditions decide whether there is one, and Events only supply its text.
type failure struct {
	stage stage
	// text is the scaler's own error, unmasked. KEDA may have left none.
	text string
	// triggers is empty when KEDA does not say which.
	triggers []*trigger
	evidence []string
}

func (f failure) certain() bool { return f.stage >= polling }

func (f failure) concerns(t *trigger) bool {
	return len(f.triggers) == 0 || slices.Contains(f.triggers, t)
}

var (
	// buildFailure matches the catch-all of either kind; its capital and its cause vary by release.
	buildFailure = regexp.MustCompile(`(?s)[Ff]ailed to ensure (?:HPA is correctly created for ScaledObject|ScaledJob is correctly created)(?:: (.*))?`)
	// relayedBuildFailure is the same fault as the metrics adapter hands it to the HPA.
	relayedBuildFailure = regexp.MustCompile(`(?s)error (?:when )?getting scalers:? (.*)`)
	metricIndex         = regexp.MustCompile(`(?:^|[/: ])s(\d+)-`)
	unreachable         = regexp.MustCompile(`(?i)connection refused|no such host|i/o timeout|deadline exceeded|no route to host|` +
		`network is unreachable|connection reset|out of available brokers|(?:returned|status(?: code)?):? 5\d\d`)
	refusedLogin = regexp.MustCompile(`(?i)WRONGPASS|NOAUTH|unauthori[sz]ed|unauthenticated|authentication fail|access.?(?:denied|refused)|` +
		`username or password|invalid credentials|SASL|(?:returned|status(?: code)?|error):? 40[13]`)
	untrusted = regexp.MustCompile(`x509:|tls:`)
)

func (a *Analysis) buildFailed() bool {
	return a.ready.isFalse() && buildFailure.MatchString(a.ready.message)
}

func (a *Analysis) lastScalerError() event {
	return a.events.newest("KEDAScalerFailed", "KEDAMetricSourceFailed")
}

func (a *Analysis) scalerFailure() failure {
	if !a.hasTriggers() || a.paused() || a.terminating() {
		return failure{}
	}
	var f failure
	last := a.lastScalerError()
	see := func(s stage, evidence string) {
		f.stage = max(f.stage, s)
		f.evidence = append(f.evidence, evidence)
	}
	switch {
	case a.buildFailed():
		see(building, a.ready.String())
		f.text = buildFailure.FindStringSubmatch(a.ready.message)[1]
		if retried := a.events.newest("ScaledObjectCheckFailed", "ScaledJobCheckFailed"); retried.last.Sub(last.last) > 5*eventGap {
			last = event{} // of an earlier fault
		}
	case slices.Contains([]string{"TriggerError", "PartialTriggerError", "ScalingDegraded"}, a.ready.reason) &&
		!a.ready.isTrue() && !a.stalePartialError():
		see(polling, a.ready.String())
	}
	if fallback := conditionOf(a.obj, "Fallback"); fallback.isTrue() && !a.staleFallback() {
		see(polling, fallback.String())
	}
	metrics := a.failingMetrics()
	if len(metrics) > 0 && (f.certain() || a.countsFailures() || a.countsWithoutFallback()) {
		see(polling, "status.health is Failing for "+strings.Join(metrics, ", "))
	}
	if active := a.scalingActive(); active.isFalse() && active.reason == "FailedGetExternalMetric" {
		if match := relayedBuildFailure.FindStringSubmatch(active.message); match != nil {
			f.text = cmp.Or(f.text, match[1])
			// Before 2.9 the adapter has scalers of its own, and the operator's may still fall back.
			if !conditionOf(a.obj, "Fallback").isTrue() || f.stage == working {
				f.stage = building
			}
		} else if strings.Contains(active.message, "encountered error") ||
			last.exists() && (last.last.After(active.since) || strings.Contains(active.message, "no matching metrics")) {
			f.stage = max(f.stage, polling)
		}
		if f.certain() {
			f.evidence = append(f.evidence, "the HPA gets no metrics: "+active.reason)
		}
	}
	if strings.Contains(last.message, "empty metric spec") && a.hpa.found() && !a.obj.At("status", "externalMetricNames").Exists() {
		see(polling, "the HPA has no external metric")
	}
	if f.stage == working && a.mayStillFail(last) {
		f.stage = suspected
	}
	if f.stage == working {
		return f
	}
	if f.text == "" && last.exists() {
		f.text = last.message
		f.evidence = append(f.evidence, last.String())
	}
	f.triggers = a.blame(f, metrics)
	return f
}

// failingMetrics lists the current metrics that status.health calls Failing.
func (a *Analysis) failingMetrics() []string {
	counts, current := a.obj.At("status", "health"), a.obj.At("status", "externalMetricNames").List()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(counts.Fields())), func(metric string) bool {
		return counts.At(metric, "status").Text() != "Failing" ||
			len(current) > 0 && !slices.ContainsFunc(current, func(v tree.Value) bool { return strings.EqualFold(v.Text(), metric) })
	})
}

// countsFailures reports whether status.health is being kept up. Without fallback it can
// outlive a fault, and before 2.19 only the HPA updates it, which rests at zero replicas.
func (a *Analysis) countsFailures() bool {
	return a.obj.At("spec", "fallback").Exists() &&
		(a.scalingActive().reason != "ScalingDisabled" || a.obj.At("status", "triggersActivity").Exists())
}

// countsWithoutFallback reports whether the HPA's queries keep status.health up for any object, as they do before 2.16.
func (a *Analysis) countsWithoutFallback() bool {
	active := a.scalingActive()
	querying := active.isTrue() || strings.Contains(active.message, "error when getting metric values")
	return a.hpa.found() && querying && a.predatesMirrors()
}

// predatesMirrors reports a release before 2.16, the first to write status.triggersTypes.
func (a *Analysis) predatesMirrors() bool {
	return !a.obj.At("status", "triggersTypes").Exists() && !a.release().AtLeast(16, 0)
}

// restsDespiteFallback reports a workload at zero, which before 2.17 any failed poll would lift to its fallback count.
func (a *Analysis) restsDespiteFallback() bool {
	count, known := a.target.value().At("spec", "replicas").Integer()
	return known && count == 0 && a.scalingActive().reason == "ScalingDisabled" &&
		a.obj.At("spec", "fallback", "replicas").IntegerOr(0) > 0 && (a.predatesMirrors() || a.before(17, 0))
}

// mayStillFail reports whether a recent error could be lasting although no condition shows it.
func (a *Analysis) mayStillFail(last event) bool {
	if !last.exists() || a.activeSince(last.last) || a.scalingActive().reason == "ValidMetricFound" {
		return false
	}
	var hidden bool
	switch {
	case parseComplaint(last.message).exists(), slices.ContainsFunc(a.triggers, (*trigger).connectsWhenBuilt):
		// A scaler that cannot be rebuilt freezes the status, until one is built again.
		// Ready=True after a failed reconcile shows that too, should the Event have been dropped.
		rebuilt := a.ready.isTrue() && !a.events.newest("ScaledObjectCheckFailed", "ScaledJobCheckFailed").last.Before(last.last)
		hidden = !rebuilt && !a.events.newest("KEDAScalersStarted").last.After(last.last)
	case a.ref.Is(keda.ScaledJob):
		recovered := len(a.triggers) == 1 && conditionOf(a.obj, "Active").isTrue()
		hidden = !recovered && !a.release().AtLeast(14, 1) && !a.obj.At("status", "triggersTypes").Exists()
	default:
		hidden = a.obj.At("spec", "fallback").Exists() && !a.countsFailures() && !a.restsDespiteFallback()
	}
	return hidden && a.within(eventGap, last.last)
}

// activeSince reports whether a poll has found work since a moment.
func (a *Analysis) activeSince(moment time.Time) bool {
	return a.obj.At("status", "lastActiveTime").Time().After(moment.Add(time.Second))
}

func (a *Analysis) pollingInterval() time.Duration {
	const byDefault = 30
	return time.Duration(a.obj.At("spec", "pollingInterval").IntegerOr(byDefault)) * time.Second
}

// connectsWhenBuilt reports whether the scaler needs its source just to be built.
func (t *trigger) connectsWhenBuilt() bool {
	return strings.HasPrefix(t.kind, "redis") || slices.Contains([]string{
		"rabbitmq", "postgresql", "mysql", "mssql", "mongodb", "kafka", "apache-kafka", "cassandra", "elasticsearch",
	}, t.kind)
}

// blame finds the failing triggers. KEDA's errors name none, but its metric names hold their index.
func (a *Analysis) blame(f failure, metrics []string) []*trigger {
	polled := slices.DeleteFunc(slices.Clone(a.triggers), (*trigger).isResource)
	if len(polled) == 1 && (f.stage != building || len(a.triggers) == 1) {
		return polled
	}
	if len(metrics) == 0 && f.stage == polling && a.hpa.found() {
		if e := a.historyOf(a.hpa.to, string(a.hpa.Object.GetUID())).newest("FailedGetExternalMetric"); a.within(eventGap, e.last) {
			metrics = []string{e.message}
		}
	}
	var blamed []*trigger
	for _, metric := range metrics {
		if i, ok := triggerIndex(metric); ok && i < len(a.triggers) && !slices.Contains(blamed, a.triggers[i]) {
			blamed = append(blamed, a.triggers[i])
		}
	}
	if len(blamed) > 0 {
		return blamed
	}
	text := strings.ToLower(f.text)
	named := slices.DeleteFunc(slices.Clone(a.triggers), func(t *trigger) bool { return !strings.Contains(text, t.kind) })
	if len(named) == 1 {
		return named
	}
	return nil
}

func triggerIndex(metric string) (int, bool) {
	match := metricIndex.FindStringSubmatch(metric)
	if match == nil {
		return 0, false
	}
	i, err := strconv.Atoi(match[1])
	return i, err == nil
}

// complaint is an error of KEDA's about the workload's environment.
type complaint struct {
	kind, name string
	optional   bool
}

var environmentError = regexp.MustCompile(`&(ConfigMap|Secret)(?:EnvSource|KeySelector)\{LocalObjectReference:\w*\{Name:([^,}]+),\},(?:Key:[^,]*,)?Optional:(\*true)?`)

func parseComplaint(text string) complaint {
	match := environmentError.FindStringSubmatch(text)
	if match == nil {
		return complaint{}
	}
	return complaint{kind: match[1], name: match[2], optional: match[3] != ""}
}

func (a *Analysis) complaint() complaint {
	if a.failure.text == "" {
		return complaint{}
	}
	return parseComplaint(a.failure.text)
}

func (c complaint) exists() bool { return c.name != "" }

func (c complaint) isAbout(r *reference) bool { return r.to.Kind == c.kind && r.to.Name == c.name }

// among returns the reference that the complaint is about, or nil.
func (c complaint) among(sources []*reference) *reference {
	if i := slices.IndexFunc(sources, c.isAbout); i >= 0 {
		return sources[i]
	}
	return nil
}
