package scalers

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kedahealth/kedahealth/internal/spelling"
)

// source is a set of places that a parameter may come from.
type source uint8

const (
	metadata source = 1 << iota
	env
	auth
)

// fromEnv is the suffix of a metadata key that names a variable of the scaled container.
const fromEnv = "FromEnv"

type parameter struct {
	name      string
	alias     string
	from      source
	required  bool
	allowed   string // separated by spaces
	removedIn int
	successor string
}

// Trigger is one entry of spec.triggers, with what is known of its surroundings.
type Trigger struct {
	Type       string
	MetricType string
	Metadata   map[string]string
	// Auth is what its authenticationRef supplies. The zero value means that it has none.
	Auth Auth
	// HasEnv reports whether the scaled container defines a variable. Nil means unknown.
	HasEnv func(name string) bool
}

// CheckParameters finds missing, misspelt, removed and disallowed parameters for KEDA 2.minor.
// A minor of 0 means that the release is unknown. A type that CheckType rejects has no problems here.
func CheckParameters(t Trigger, minor int) []Problem {
	parameters := describedParameters(t.Type)
	typos := misspellings(t, parameters)
	// Older releases parse by hand, and accept a little more or less than the schema says.
	exact := minor == describedMinor

	problems := checkMetricType(t)
	for _, p := range parameters {
		value := strings.TrimSpace(t.Metadata[p.name])
		switch {
		case p.removedIn != 0 && minor >= p.removedIn && value != "":
			problems = append(problems, removed(t.Type, p))
		case p.required && !t.supplies(p.name, p.from) && !t.supplies(p.alias, p.from):
			problem := t.missing(p, typos)
			problem.Certain = exact || alwaysRequired(t.Type, p.name)
			delete(typos, problem.Parameter)
			problems = append(problems, problem)
		case p.from&metadata != 0 && !p.allows(value):
			problem := disallowed(t.Type, p, value)
			problem.Certain = exact
			problems = append(problems, problem)
		}
	}
	if strings.HasPrefix(t.Type, "external") {
		return problems // The rest of the metadata belongs to the user's own scaler.
	}
	for _, key := range slices.Sorted(maps.Keys(typos)) {
		problems = append(problems, Problem{
			Parameter: key,
			Message:   fmt.Sprintf("the %s trigger ignores %q; did you mean %q?", t.Type, key, typos[key]),
			Fix:       fmt.Sprintf("Rename %q to %q.", key, typos[key]),
		})
	}
	return problems
}

// alwaysRequired names the parameters that every supported release insists on.
func alwaysRequired(triggerType, name string) bool {
	switch triggerType {
	case "cpu", "memory", "cron", "kafka", "rabbitmq", "redis", "redis-streams", "aws-sqs-queue", "azure-queue",
		"metrics-api", "external", "external-push", "postgresql", "kubernetes-workload":
		return true
	case "prometheus":
		return name != "threshold"
	}
	return false
}

func (t Trigger) supplies(name string, from source) bool {
	if name == "" {
		return false
	}
	variable := t.Metadata[name+fromEnv]
	return from&metadata != 0 && strings.TrimSpace(t.Metadata[name]) != "" ||
		from&env != 0 && variable != "" && (t.HasEnv == nil || IsPlaceholder(variable) || t.HasEnv(variable)) ||
		from&auth != 0 && (t.Auth.Unknown || slices.Contains(t.Auth.Parameters, name))
}

// misspellings maps each metadata key that the scaler does not read to the unset one that it resembles.
func misspellings(t Trigger, parameters []parameter) map[string]string {
	typos := map[string]string{}
	for key := range t.Metadata {
		name := strings.TrimSuffix(key, fromEnv)
		if slices.ContainsFunc(parameters, func(p parameter) bool { return p.name == name || p.name == key }) {
			continue
		}
		var unset []string
		for _, p := range parameters {
			if p.from&metadata != 0 && p.removedIn == 0 && t.Metadata[p.name] == "" {
				unset = append(unset, p.name)
			}
			if p.from&env != 0 && t.Metadata[p.name+fromEnv] == "" {
				unset = append(unset, p.name+fromEnv)
			}
		}
		if meant := spelling.Closest(key, unset); meant != "" {
			typos[key] = meant
		}
	}
	return typos
}

func (t Trigger) missing(p parameter, typos map[string]string) Problem {
	problem := Problem{
		Parameter: p.name,
		Message:   fmt.Sprintf("the %s trigger needs the parameter %q", t.Type, p.name),
		Fix:       "Set " + p.places() + ".",
	}
	for _, key := range slices.Sorted(maps.Keys(typos)) {
		if meant := typos[key]; strings.TrimSuffix(meant, fromEnv) == p.name {
			problem.Parameter = key
			problem.Message += fmt.Sprintf(" and has %q; did you mean %q?", key, meant)
			problem.Fix = fmt.Sprintf("Rename %q to %q.", key, meant)
			return problem
		}
	}
	variable := t.Metadata[p.name+fromEnv]
	switch {
	case variable != "" && p.from&env != 0:
		problem.Parameter = p.name + fromEnv
		problem.Message += fmt.Sprintf(", but the container has no variable %q", variable)
	case variable != "":
		problem.Parameter = p.name + fromEnv
		problem.Message += ", and does not read it from the environment"
	case t.Metadata[p.name] != "" && p.from&metadata == 0:
		problem.Message += ", and does not read it from metadata"
	case slices.Contains(t.Auth.Parameters, p.name):
		problem.Message += ", and does not read it from an authentication"
	case p.from&auth != 0:
		if near := spelling.Closest(p.name, t.Auth.Parameters); near != "" {
			problem.Message += fmt.Sprintf(", but its authentication supplies %q", near)
			problem.Fix = fmt.Sprintf("Rename the authentication's parameter %q to %q.", near, p.name)
		}
	}
	return problem
}

func (p parameter) places() string {
	var places []string
	if p.from&metadata != 0 {
		places = append(places, "metadata."+p.name)
	}
	if p.from&env != 0 {
		places = append(places, "metadata."+p.name+fromEnv+" to a variable of the container")
	}
	if p.from&auth != 0 {
		places = append(places, fmt.Sprintf("the parameter %q in a TriggerAuthentication", p.name))
	}
	return strings.Join(places, ", or ")
}

func (p parameter) allows(value string) bool {
	if p.allowed == "" || value == "" || IsPlaceholder(value) {
		return true
	}
	for item := range strings.SplitSeq(value, ",") {
		if !slices.Contains(strings.Fields(p.allowed), strings.TrimSpace(item)) {
			return false
		}
	}
	return true
}

func disallowed(triggerType string, p parameter, value string) Problem {
	allowed := strings.Fields(p.allowed)
	message := fmt.Sprintf("the %s trigger does not allow %q for %q", triggerType, value, p.name)
	if meant := spelling.Closest(value, allowed); meant != "" {
		message += fmt.Sprintf("; did you mean %q?", meant)
	}
	return Problem{Parameter: p.name, Message: message, Fix: "Use one of: " + strings.Join(allowed, ", ") + "."}
}

func removed(triggerType string, p parameter) Problem {
	fix := fmt.Sprintf("Remove metadata.%s.", p.name)
	switch p.successor {
	case "":
	case p.name:
		fix = fmt.Sprintf("Supply %q from the environment or a TriggerAuthentication.", p.name)
	case "metricType":
		fix = fmt.Sprintf("Replace metadata.%s with metricType, beside the trigger's type.", p.name)
	default:
		fix = fmt.Sprintf("Replace metadata.%s with metadata.%s.", p.name, p.successor)
	}
	return Problem{
		Parameter: p.name,
		Certain:   true,
		Message:   fmt.Sprintf("since KEDA 2.%d the %s trigger refuses the parameter %q", p.removedIn, triggerType, p.name),
		Fix:       fix,
	}
}
