package scalers

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

const (
	utilization  = "Utilization"
	averageValue = "AverageValue"
)

// checkMetricType covers what the schema leaves out: metricType stands beside the metadata, not in it.
func checkMetricType(t Trigger) []Problem {
	if t.Type != "cpu" && t.Type != "memory" {
		// These few scalers never look at it.
		if t.MetricType != utilization || t.Type == "pulsar" || t.Type == "splunk-observability" || describedParameters(t.Type) == nil {
			return nil
		}
		return []Problem{{
			Certain: true,
			Message: fmt.Sprintf("the %s trigger cannot have metricType Utilization, which is for cpu and memory", t.Type),
			Fix:     "Use AverageValue or Value.",
		}}
	}
	metricType, value := cmp.Or(t.MetricType, t.Metadata["type"]), strings.TrimSpace(t.Metadata["value"])
	if _, err := strconv.ParseInt(value, 10, 32); metricType == utilization && err != nil && value != "" && !IsPlaceholder(value) {
		return []Problem{{
			Parameter: "value", Certain: true,
			Message: fmt.Sprintf("the %s trigger's Utilization is %q, which is not a whole number", t.Type, value),
			Fix:     `Write a percentage without its sign, such as "60", or use metricType AverageValue for a quantity.`,
		}}
	}
	// A wrong metadata.type is a disallowed parameter, and reported as one.
	if t.Metadata["type"] != "" || metricType == utilization || metricType == averageValue || IsPlaceholder(metricType) {
		return nil
	}
	return []Problem{{
		Certain: true,
		Message: fmt.Sprintf("the %s trigger needs a metricType of Utilization or AverageValue", t.Type),
		Fix:     "Set metricType beside the trigger's type.",
	}}
}
