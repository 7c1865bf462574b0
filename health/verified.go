package health

// This file holds the rules of [Policy.Verified]. Only a record makes an object Degraded, or
// Failed by its spec: KEDA's status names no generation, so a fault in it may be that of
// the previous spec, and in Argo CD a moment of Degraded ends a sync.

func verifiedScaledObjectRules() []Rule {
	r := recordRules{}
	// A reconcile can write Fallback=True back after a recovery, and KEDA then never clears it.
	inFallback := All{Condition{Type: "Fallback", Status: "True"}, CountsFailures{}}
	return []Rule{
		deleting,
		letThrough,
		// An annotation makes no new generation, so the record may be older than its value.
		invalidPausedReplicas,
		r.failed(),
		r.degraded(),
		r.contradicted(Any{readyFalse, readyUnknown, inFallback}),
		r.pausedSince(Any{pauseRequested, Present{Annotation(pausedReplicasKey)}}),
		r.healthy(),
		r.paused(anyPause),
		r.verifying(),
		awaitingRecord,
	}
}

func verifiedScaledJobRules() []Rule {
	r := recordRules{}
	return []Rule{
		deleting,
		letThrough,
		r.failed(),
		r.degraded(),
		r.contradicted(Any{readyFalse, readyUnknown.because("PartialTriggerError")}),
		r.pausedSince(pauseRequested),
		r.healthy(),
		r.paused(pauseRequested),
		r.verifying(),
		awaitingRecord,
	}
}

func verifiedHTTPScaledObjectRules() []Rule {
	r := recordRules{inAnnotation: true}
	return []Rule{
		deleting,
		letThrough,
		r.failed(),
		r.degraded(),
		r.contradicted(Not{readyTrue}),
		r.healthy(),
		r.paused(anyPause),
		r.verifying(),
		awaitingRecord,
	}
}

func verifiedAuthenticationRules() []Rule {
	r := recordRules{inAnnotation: true}
	return []Rule{deleting, letThrough, r.failed(), r.degraded(), r.healthy(), r.verifying(), awaitingRecord}
}

// anyPause knows only the usual way to switch a pause off, which keeps the CEL to one line.
// After any other, the publisher replaces the record.
var anyPause = AnyAnnotation{Prefix: pausedKey, Endings: []string{"", "-replicas"}, Except: "false"}

var letThrough = Rule{
	When:  Equals{Annotation(UnverifiedAnnotation), "pass"},
	State: Healthy, Reason: "LetThrough",
	Message: "Let through by " + UnverifiedAnnotation,
	Doc:     "The emergency annotation is set.",
}

var awaitingRecord = Rule{
	When:  always,
	State: Progressing, Reason: "AwaitingRecord",
	Message: "Waiting for `kedahealth serve --publish` to verify this change",
	Doc:     "No record fits this generation.",
}

// recordRules makes the rules that read a kind's record.
type recordRules struct{ inAnnotation bool }

func (r recordRules) says(state State) Recorded { return Recorded{state, r.inAnnotation} }

// repeat gives an object the state and message of its record.
func (r recordRules) repeat(state State, reason, doc string) Rule {
	rule := Rule{When: r.says(state), State: state, Reason: reason, Message: string(state), Doc: doc}
	if r.inAnnotation {
		rule.QuoteField = Annotation(RecordMessageAnnotation)
	} else {
		rule.Quote = &Condition{Type: RecordCondition}
	}
	return rule
}

func (r recordRules) failed() Rule {
	return r.repeat(Failed, "RecordedFailed", "The record says Failed.")
}

func (r recordRules) degraded() Rule {
	return r.repeat(Degraded, "RecordedDegraded", "The record says Degraded.")
}

func (r recordRules) healthy() Rule {
	return r.repeat(Healthy, "Verified", "The record says Healthy.")
}

func (r recordRules) verifying() Rule {
	return r.repeat(Progressing, "Verifying", "The record says what is still awaited.")
}

func (r recordRules) paused(stillRequested Predicate) Rule {
	return r.repeat(Paused, "RecordedPaused", "The record says Paused, and an annotation still asks for it.").
		when(All{r.says(Paused), stillRequested})
}

func (r recordRules) pausedSince(requested Predicate) Rule {
	return Rule{
		When:  All{r.says(Healthy), requested},
		State: Paused, Reason: "PausedSince", Message: "Paused",
		Doc: "It was paused after it was verified.",
	}
}

func (r recordRules) contradicted(fault Predicate) Rule {
	return Rule{
		When:  All{r.says(Healthy), fault},
		State: Progressing, Reason: "Contradicted",
		Quote: &readyFalse, Message: "KEDA reports a fault that is not in the record",
		Doc: "KEDA's status speaks against a Healthy record.",
	}
}
