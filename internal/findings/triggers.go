package findings

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kedahealth/kedahealth/internal/keda/scalers"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/report"
)

// fromEnv is the suffix of a trigger parameter that names a variable of the container.
const fromEnv = "FromEnv"

// ReadsParameter reports whether a check reads the value of a trigger's parameter,
// other than to compare it with those that the scaler allows.
func ReadsParameter(triggerType, name string) bool {
	return strings.HasSuffix(name, fromEnv) || thresholdParameters[triggerType] == name
}

var (
	noScaler    = regexp.MustCompile(`no scaler found for type: (\S*)`)
	badMetadata = regexp.MustCompile(`(?i)(?:pars(?:e|ing)|unable to get) [\w -]*metadata|missing required parameter|no [\w -]+ given|must be one of`)
)

var unknownScaler = Check{
	Doc: Doc{
		ID:      idUnknownScaler,
		Summary: "KEDA has no trigger of this type",
		Cause: "The type is misspelt, or belongs to another release. No webhook checks it, and one such trigger keeps " +
			"all the others from being built.",
		Fix: "Correct the trigger's `type`, or upgrade KEDA to a release that has it.",
	},
	Static: true,
	Run: func(a *Analysis) {
		for _, t := range a.triggers {
			problem, unknown := scalers.CheckType(t.kind, a.release().Minor)
			refused := refusesType(a.failure.text, t)
			if unknown && !refused {
				// After a bad edit the old loop can go on writing Ready=True.
				refused = refusesType(a.lastScalerError().message, t)
			}
			switch {
			case refused && !unknown:
				problem.Message = fmt.Sprintf("this release of KEDA has no trigger type %q", t.kind)
				problem.Fix = "Upgrade KEDA to a release that has it, or use another trigger."
			case !unknown, !refused && a.scalersBuilt():
				continue // KEDA, which may be newer than our list, has the last word
			}
			a.report(errorIf(a.counts(refused || problem.Certain)), note{
				message: problem.Message, fix: problem.Fix, evidence: a.failure.evidence, field: t.field("type"), trigger: t,
			})
		}
	},
}

func refusesType(text string, t *trigger) bool {
	match := noScaler.FindStringSubmatch(text)
	return match != nil && match[1] == t.kind
}

// scalersBuilt reports whether KEDA has been seen to accept the triggers.
func (a *Analysis) scalersBuilt() bool {
	return a.live && !a.paused() && (a.ready.isTrue() && a.failure.stage != building || a.failure.stage == polling)
}

// counts keeps a fault from being an error while a pause keeps it from mattering.
func (a *Analysis) counts(certain bool) bool { return certain && (!a.live || !a.paused()) }

var triggerConfig = Check{
	Doc: Doc{
		ID:      idTriggerConfig,
		Summary: "A trigger's parameter is missing, misspelt or not allowed",
		Cause: "A parameter may come from the trigger's `metadata`, from a variable of the container (`...FromEnv`) or from an " +
			"authentication, and no webhook checks any of them. KEDA ignores a name that it does not know, so a misspelt " +
			"optional parameter is a warning even on an object that works.",
		Fix: "Set or rename the parameter that the finding names.",
	},
	Static: true,
	Run: func(a *Analysis) {
		if a.live && a.explained() {
			return // an absent Secret also reads as an absent parameter
		}
		rejected := a.failure.stage == building && badMetadata.MatchString(a.failure.text) && !unreachable.MatchString(a.failure.text)
		var causes []note
		for _, t := range a.triggers {
			for _, problem := range a.parameterProblems(t) {
				n := note{message: problem.Message, fix: problem.Fix, field: t.field("metadata", problem.Parameter), trigger: t}
				_, written := t.metadata[problem.Parameter]
				switch {
				case !a.live:
					a.report(errorIf(problem.Certain), n)
				case a.failure.stage == building && a.failure.concerns(t) && (rejected || a.failure.text == "" && problem.Certain):
					causes = append(causes, n)
				case written || !a.scalersBuilt() && !a.failure.certain():
					a.report(report.Warning, n)
				}
			}
		}
		if rejected || len(causes) > 0 {
			a.report(report.Error, a.metadataRejection(causes))
		}
	},
}

func (a *Analysis) parameterProblems(t *trigger) []scalers.Problem {
	described := scalers.Trigger{Type: t.kind, MetricType: t.metricType, Metadata: t.metadata, HasEnv: a.env.mayDefine}
	if t.auth != nil {
		described.Auth = scalers.AuthOf(t.auth.Object)
	} else if a.obj.At("spec", "triggers").List()[t.index].At("authenticationRef").Exists() {
		described.Auth.Unknown = true // its name is still a placeholder
	}
	return scalers.CheckParameters(described, a.release().Minor)
}

// metadataRejection joins KEDA's error and what the parameter table makes of it into one finding.
func (a *Analysis) metadataRejection(causes []note) note {
	n := note{evidence: a.failure.evidence, trigger: a.soleCulprit()}
	if len(causes) == 0 {
		n.message = fmt.Sprintf("KEDA rejects the parameters of %s: %s", a.culprits(), oneLine(a.Mask(a.failure.text)))
		n.fix = "Correct the parameter that the error names, in the trigger's metadata or in its authentication." + a.uncheckedSources()
		return n
	}
	var messages, fixes []string
	for _, cause := range causes {
		messages, fixes = append(messages, cause.message), append(fixes, cause.fix)
	}
	n.message, n.fix = strings.Join(messages, "; "), strings.Join(fixes, " ")
	n.field, n.trigger = causes[0].field, causes[0].trigger
	return n
}

var triggerFailing = Check{
	Doc: Doc{
		ID:      idTriggerFailing,
		Summary: "A trigger cannot reach or read its source",
		Cause: "The source is down, refuses the login, or answers with an error. KEDA's conditions often say only " +
			"\"failed to ensure HPA is correctly created\", or stay at Ready=True, so the finding quotes the real error from " +
			"an Event or from the HPA. It is a warning when a recent Event is the only sign.",
		Fix: "Mend the source, or the trigger's address or credentials. KEDA retries by itself.",
	},
	Run: func(a *Analysis) {
		f := a.failure
		if f.stage == working || a.explained() {
			return
		}
		n := note{fix: a.triggerRemedy(), evidence: f.evidence, trigger: a.soleCulprit()}
		switch f.stage {
		case building:
			n.message = "KEDA cannot build the scaler for " + a.culprits()
		case polling:
			n.message = "KEDA cannot read " + a.culprits()
		default:
			n.message = "KEDA recently could not read " + a.culprits() + ", and nothing shows that it has recovered"
		}
		if f.text != "" {
			n.message += ": " + oneLine(a.Mask(f.text))
		} else if f.stage == building && a.hpa != nil {
			n.message += ", or cannot write the HPA; before 2.18 it does not say which"
		}
		if count, known := a.replicaCount(); known && count < a.obj.At("spec", "minReplicaCount").IntegerOr(0) {
			n.evidence = append(slices.Clone(n.evidence), fmt.Sprintf("%s has %s, below its minimum", a.target.to, replicas(count)))
		}
		a.report(errorIf(f.certain()), n)
	},
}

func (a *Analysis) culprits() string {
	if len(a.failure.triggers) == 0 {
		return "one of the triggers"
	}
	return joined(a.failure.triggers)
}

func (a *Analysis) soleCulprit() *trigger {
	if len(a.failure.triggers) != 1 {
		return nil
	}
	return a.failure.triggers[0]
}

func (a *Analysis) triggerRemedy() string {
	text := a.failure.text
	external := slices.ContainsFunc(a.triggers, func(t *trigger) bool { return strings.HasPrefix(t.kind, "external") })
	switch {
	case text == "":
		return "No Event with the cause was found; look for this object in " + a.operatorLog() + "." + a.uncheckedSources()
	case a.complaint().exists():
		c := a.complaint()
		return fmt.Sprintf("Check that the %s %s exists, and that KEDA's operator may read it.", c.kind, c.name)
	case external && strings.Contains(text, "metric spec"):
		return "The external scaler does not answer. Check that the service in the trigger's scalerAddress runs, and that KEDA's operator can reach it."
	case refusedLogin.MatchString(text):
		fix := "The source refuses the login. Update the credentials that the trigger uses"
		if secrets := a.culpritSecrets(func(*reference) bool { return true }); len(secrets) > 0 {
			fix += ", in " + joined(secrets)
		}
		return fix + "." + a.uncheckedSources()
	case untrusted.MatchString(text):
		return "The TLS handshake fails. Give the trigger the source's CA through its authentication, or correct the host name."
	case unreachable.MatchString(text):
		return "Check that the source is up, that the trigger has its address right, and that KEDA's namespace may reach it. KEDA retries by itself."
	}
	return "Mend what the error names, at the source or in the trigger. KEDA retries by itself." + a.uncheckedSources()
}

// culpritSecrets lists the Secrets behind the failing triggers' authentications.
func (a *Analysis) culpritSecrets(keep func(*reference) bool) []object.Ref {
	var secrets []object.Ref
	for _, t := range a.triggers {
		if t.auth == nil || !a.failure.concerns(t) {
			continue
		}
		for _, r := range t.auth.sources {
			if r.to.GroupKind() == object.Secret && keep(r) && !slices.Contains(secrets, r.to) {
				secrets = append(secrets, r.to)
			}
		}
	}
	return secrets
}

// uncheckedSources is a sentence on where else the cause may hide, or nothing.
func (a *Analysis) uncheckedSources() string {
	hidden := a.culpritSecrets(func(r *reference) bool { return r.Presence == object.Unchecked })
	for _, t := range a.triggers {
		if t.auth != nil && t.auth.Presence == object.Unchecked && a.failure.concerns(t) && !slices.Contains(hidden, t.auth.to) {
			hidden = append(hidden, t.auth.to)
		}
	}
	if len(hidden) == 0 {
		return ""
	}
	return fmt.Sprintf(" Could not check %s: if it or a key is absent, KEDA goes on with an empty value.", joined(hidden))
}
