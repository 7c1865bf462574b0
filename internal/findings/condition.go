package findings

import (
	"strings"
	"time"

	"github.com/kedahealth/kedahealth/internal/tree"
)

// prose is text with plain spaces, which a message loses on its way through a web page.
func prose(v tree.Value) string { return strings.ReplaceAll(v.Text(), "\u00a0", " ") }

// condition is one entry of status.conditions. The zero value stands for an absent one.
type condition struct {
	kind, status, reason, message string
	since                         time.Time
}

func conditionFrom(v tree.Value) condition {
	return condition{
		kind: v.At("type").Text(), status: v.At("status").Text(),
		reason: v.At("reason").Text(), message: prose(v.At("message")),
		since: v.At("lastTransitionTime").Time(),
	}
}

func conditionOf(v tree.Value, kind string) condition {
	conditions, _ := v.At("status", "conditions").Raw().([]any)
	for _, c := range conditions {
		if tree.From(c).At("type").Text() == kind {
			return conditionFrom(tree.From(c))
		}
	}
	return condition{}
}

// ownReady is Ready without the HPA's trouble, which 2.20.0 and 2.20.1 wrap around the object's own.
func ownReady(obj tree.Value) condition {
	ready := conditionOf(obj, "Ready")
	if _, own, wrapped := strings.Cut(ready.message, " and SO is not healthy: "); wrapped && ready.reason == "ScalingDegraded" {
		ready.reason, ready.message, _ = strings.Cut(own, " - ")
	}
	return ready
}

func (c condition) isTrue() bool  { return strings.EqualFold(c.status, "True") }
func (c condition) isFalse() bool { return strings.EqualFold(c.status, "False") }

func (c condition) String() string {
	text := c.kind + "=" + c.status
	if c.reason != "" {
		text += " (" + c.reason + ")"
	}
	if c.message != "" {
		text += ": " + c.message
	}
	return text
}

func latest(times ...time.Time) time.Time {
	var newest time.Time
	for _, t := range times {
		if t.After(newest) {
			newest = t
		}
	}
	return newest
}
