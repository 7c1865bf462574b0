package checks

import (
	"fmt"
	"strings"

	"github.com/kedahealth/kedahealth/internal/diagnose"
	"github.com/kedahealth/kedahealth/internal/keda/scalers"
	"github.com/kedahealth/kedahealth/internal/report"
)

// The ids of the findings about how a trigger is written.
const (
	UnknownScaler = "unknown-scaler"
	TriggerConfig = "trigger-config"
)

// ReadsParameter reports whether a check reads the value of a trigger's parameter,
// other than to compare it with those that the scaler allows.
func ReadsParameter(triggerType, name string) bool {
	return strings.HasSuffix(name, diagnose.FromEnv) || thresholdParameters[triggerType] == name
}

var unknownScaler = Check{
	Doc: Doc{
		ID:      UnknownScaler,
		Summary: "KEDA has no trigger of this type",
		Cause: "The type is misspelt, or belongs to another release. No webhook checks it, and one such trigger keeps " +
			"all the others from being built.",
		Fix: "Correct the trigger's `type`, or upgrade KEDA to a release that has it.",
	},
	Stage: StageSpec, Static: true, Supersedes: []string{FallbackBlocked},
	Run: func(f *diagnose.Facts) []Finding {
		var found []Finding
		for _, t := range f.Triggers {
			problem, unknown := scalers.CheckType(t.Type, f.Release.Minor)
			// After a bad edit the old loop can go on writing Ready=True.
			refused := diagnose.RefusesType(f.Failure.Text, t) || unknown && diagnose.RefusesType(f.Events.LastScalerError().Message, t)
			switch {
			case refused && !unknown:
				problem.Message = fmt.Sprintf("this release of KEDA has no trigger type %q", t.Type)
				problem.Fix = "Upgrade KEDA to a release that has it, or use another trigger."
			case !unknown, !refused && f.ScalersBuilt():
				continue // KEDA, which may be newer than our list, has the last word
			}
			found = append(found, Finding{
				Severity: errorUnlessPaused(f, refused || problem.Certain),
				Message:  problem.Message, Fix: problem.Fix, Evidence: f.Failure.Evidence, Field: t.Field("type"), Trigger: t,
			})
		}
		return found
	},
}

var triggerConfig = Check{
	Doc: Doc{
		ID:      TriggerConfig,
		Summary: "A trigger's parameter is missing, misspelt or not allowed",
		Cause: "A parameter may come from the trigger's `metadata`, from a variable of the container (`...FromEnv`) or from an " +
			"authentication, and no webhook checks any of them. KEDA ignores a name that it does not know, so a misspelt " +
			"optional parameter is a warning even on an object that works.",
		Fix: "Set or rename the parameter that the finding names.",
	},
	Stage: StageParameters, Static: true,
	Run: func(f *diagnose.Facts) []Finding {
		failure := f.Failure
		var found, causes []Finding
		for _, t := range f.Triggers {
			for _, problem := range parameterProblems(f, t) {
				n := Finding{
					Severity: errorIf(!f.Live && problem.Certain), Symptom: f.Live, // an absent Secret also reads as an absent parameter
					Message: problem.Message, Fix: problem.Fix, Field: t.Field("metadata", problem.Parameter), Trigger: t,
				}
				_, written := t.Metadata[problem.Parameter]
				switch {
				case failure.Stage == diagnose.Building && failure.Concerns(t) && (failure.BadParameters() || failure.Text == "" && problem.Certain):
					causes = append(causes, n)
				case written || !f.ScalersBuilt() && !failure.Certain():
					found = append(found, n)
				}
			}
		}
		if failure.BadParameters() || len(causes) > 0 {
			found = append(found, parameterRejection(f, causes))
		}
		return found
	},
}

func parameterProblems(f *diagnose.Facts, t *diagnose.Trigger) []scalers.Problem {
	described := scalers.Trigger{Type: t.Type, MetricType: t.MetricType, Metadata: t.Metadata, HasEnv: f.Env.MayDefine}
	if t.Auth != nil {
		described.Auth = scalers.AuthOf(t.Auth.Object)
	} else if t.AuthName != "" {
		described.Auth.Unknown = true // its name is still a placeholder
	}
	return scalers.CheckParameters(described, f.Release.Minor)
}

// parameterRejection joins KEDA's error and what the parameter table makes of it into one finding.
func parameterRejection(f *diagnose.Facts, causes []Finding) Finding {
	n := Finding{Severity: report.Error, Symptom: true, Evidence: f.Failure.Evidence, Trigger: soleFailingTrigger(f)}
	if len(causes) == 0 {
		n.Message = fmt.Sprintf("KEDA rejects the parameters of %s: %s", failingTriggers(f), oneLine(f.Failure.Text))
		n.Fix = "Correct the parameter that the error names, in the trigger's metadata or in its authentication." + uncheckedSources(f)
		return n
	}
	var messages, fixes []string
	for _, cause := range causes {
		messages, fixes = append(messages, cause.Message), append(fixes, cause.Fix)
	}
	n.Message, n.Fix = strings.Join(messages, "; "), strings.Join(fixes, " ")
	n.Field, n.Trigger = causes[0].Field, causes[0].Trigger
	return n
}
