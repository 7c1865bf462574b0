package findings

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/keda/scalers"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/spelling"
	"github.com/kedahealth/kedahealth/internal/tree"
)

const sourceCause = "For every trigger, cpu and cron included, KEDA resolves the whole environment of the scaled container, " +
	"and fails if part of it is absent. What an authentication names but cannot find is only logged: the scaler gets an empty value, " +
	"and complains of something else. A ClusterTriggerAuthentication reads from KEDA's namespace, not the workload's. " +
	"While the object still works this is a warning, because the next rebuild of its scalers may fail."

var authMissing = Check{
	Doc: Doc{
		ID:      "auth-missing",
		Summary: "An authenticationRef names nothing",
		Cause: "KEDA only logs this, and builds the scaler without credentials. The scaler then fails with a login error, or works " +
			"if the source needs none, which makes this a warning. Without `kind`, the reference means a TriggerAuthentication in the same namespace.",
		Fix: "Create the authentication, or correct the reference's `name` and `kind`.",
	},
	Static: true,
	Run: func(a *Analysis) {
		for _, auth := range a.authentications() {
			if !a.absent(auth.reference) {
				continue
			}
			n := a.absence(auth.reference, "so KEDA goes on without credentials")
			n.fix = "Create it, or correct or remove the authenticationRef."
			cluster := object.NewRef(keda.ClusterTriggerAuthentication.GroupKind(), "", auth.to.Name)
			if auth.to != cluster && a.get(cluster).Presence == object.Found {
				n.fix = "A ClusterTriggerAuthentication has that name: add kind: ClusterTriggerAuthentication to the authenticationRef."
			}
			a.reportAbsent(a.authMatters(auth, auth.reference), n)
		}
	},
}

var secretMissing = Check{
	Doc: Doc{
		ID: "secret-missing", Summary: "A Secret that KEDA needs does not exist", Cause: sourceCause,
		Fix: "Create the Secret in the namespace that the finding names, or correct the reference.",
	},
	Static: true,
	Run:    func(a *Analysis) { a.checkSources(object.Secret) },
}

var configMapMissing = Check{
	Doc: Doc{
		ID: "configmap-missing", Summary: "A ConfigMap that KEDA needs does not exist", Cause: sourceCause,
		Fix: "Create the ConfigMap in the namespace that the finding names, or correct the reference.",
	},
	Static: true,
	Run:    func(a *Analysis) { a.checkSources(object.ConfigMap) },
}

const keyCause = "KEDA reads an absent key as an empty value, without any error. The scaler then complains of a login or a parameter."

var secretKeyMissing = Check{
	Doc: Doc{
		ID: "secret-key-missing", Summary: "A Secret lacks the key that a trigger reads", Cause: keyCause,
		Fix: "Add the key to the Secret, or correct the reference. The finding lists the keys that it has, never their values.",
	},
	Static: true,
	Run:    func(a *Analysis) { a.checkKeys(object.Secret) },
}

var configMapKeyMissing = Check{
	Doc: Doc{
		ID: "configmap-key-missing", Summary: "A ConfigMap lacks the key that a trigger reads", Cause: keyCause,
		Fix: "Add the key to the ConfigMap, or correct the reference.",
	},
	Static: true,
	Run:    func(a *Analysis) { a.checkKeys(object.ConfigMap) },
}

// absent reports whether a reference deserves a finding. In a cluster, what could not
// be checked does not; among manifests it gets a warning.
func (a *Analysis) absent(r *reference) bool {
	return r.missing() || r != nil && !a.live && r.Presence == object.Unchecked
}

// absence words a reference that leads nowhere, and never calls an unchecked one missing.
func (a *Analysis) absence(r *reference, consequence string) note {
	n := note{ref: r, message: r.to.String() + " does not exist"}
	switch {
	case r.Presence == object.Unchecked && a.live:
		n.message = "KEDA reports that " + r.to.String() + " was not found"
		n.evidence = []string{"could not check it: " + r.Why}
	case r.Presence == object.Unchecked:
		n.message = fmt.Sprintf("could not check %s: %s", r.to, r.Why)
		return n
	case r.Why != "":
		n.message += " (" + r.Why + ")"
	}
	if consequence != "" {
		n.message += ", " + consequence
	}
	return n
}

// reportAbsent reports a reference once. It is an error if it breaks the object now.
func (a *Analysis) reportAbsent(matters bool, n note) {
	if slices.ContainsFunc(a.Findings, func(f Finding) bool {
		return f.link == n.ref.to && (f.ID != a.running || f.Message == n.message || n.ref.Presence != object.Found)
	}) {
		return
	}
	if !a.live {
		matters = n.ref.Presence != object.Unchecked
	} else if matters {
		n.evidence = append(n.evidence, a.failure.evidence...)
	}
	a.report(errorIf(matters), n)
}

// unseen reports whether KEDA has yet to say anything of the object.
func (a *Analysis) unseen() bool { return a.ready.reason == "" && !a.ready.isTrue() && !a.paused() }

var addressParameter = regexp.MustCompile(`(?i)^parameter \w*(?:host|address|connection|url|uri|server|endpoint|port)`)

// authMatters reports whether a gap in an authentication is what breaks the object.
func (a *Analysis) authMatters(auth *authentication, gap *reference) bool {
	if !a.hasTriggers() {
		return !a.isAuthentication()
	}
	used := slices.ContainsFunc(a.triggers, func(t *trigger) bool {
		return t.auth != nil && t.auth.to == auth.to && a.failure.concerns(t)
	})
	// Some drivers take an empty address for localhost, so that the error looks like an outage.
	lacksAddress := a.failure.certain() && !a.complaint().exists() && addressParameter.MatchString(gap.use)
	return a.unseen() || used && (lacksAddress || a.couldBeCredentials())
}

func (a *Analysis) couldBeCredentials() bool {
	return a.failure.certain() && !unreachable.MatchString(a.failure.text) && !a.complaint().exists() &&
		!noScaler.MatchString(a.failure.text)
}

// envMatters is authMatters for the environment, which KEDA resolves before all else.
func (a *Analysis) envMatters(r *reference) bool {
	f := a.failure
	return a.unseen() || f.stage == building || f.stage == polling && (f.text == "" || a.complaint().isAbout(r))
}

func (a *Analysis) checkSources(kind schema.GroupKind) {
	c := a.complaint()
	notFound := a.failure.certain() && c.kind == kind.Kind && strings.HasSuffix(a.failure.text, "not found")
	sources := a.env.sources
	if notFound && !a.env.known && !a.explained() { // the workload is out of sight, so there is only KEDA's word
		to := object.NewRef(kind, a.ref.Namespace, c.name)
		sources = []*reference{{Lookup: a.get(to), to: to, from: a.ref}}
	}
	for _, r := range sources {
		confirmed := notFound && r.Presence == object.Unchecked && c.isAbout(r)
		if r.to.GroupKind() != kind || r.optional || !a.absent(r) && !confirmed {
			continue
		}
		n := a.absence(r, "and KEDA needs the container's whole environment to build any trigger")
		if r.use != "" {
			n.evidence = append(n.evidence, fmt.Sprintf("container %s of %s names it for %s", a.env.container, r.from, r.use))
		}
		n.fix = "Create it, or correct the reference in the workload, or mark that optional: true."
		a.reportAbsent(a.envMatters(r), n)
	}
	for _, auth := range a.authentications() {
		for _, r := range auth.sources {
			if r.to.GroupKind() != kind || !a.absent(r) {
				continue
			}
			n := a.absence(r, fmt.Sprintf("so %s of %s is empty", r.use, auth.to))
			n.fix = fmt.Sprintf("Create it with the key %q, or correct the name in the authentication.", r.key)
			if beside := object.NewRef(kind, a.ref.Namespace, r.to.Name); beside != r.to && beside.Namespace != "" && a.get(beside).Presence == object.Found {
				n.evidence = append(n.evidence, beside.String()+" exists, but is not where KEDA looks")
				n.fix = fmt.Sprintf("A ClusterTriggerAuthentication reads from KEDA's namespace. Put the %s in %s, or use a TriggerAuthentication.",
					kind.Kind, r.to.Namespace)
			}
			a.reportAbsent(a.authMatters(auth, r), n)
		}
	}
}

func (a *Analysis) checkKeys(kind schema.GroupKind) {
	lacksKey := func(r *reference) bool {
		return r.to.GroupKind() == kind && r.found() && r.key != "" && !scalers.IsPlaceholder(r.key) && !r.hasKey(r.key)
	}
	for _, auth := range a.authentications() {
		for _, r := range auth.sources {
			if lacksKey(r) {
				a.reportAbsent(a.authMatters(auth, r), keyAbsence(r))
			}
		}
	}
	for _, r := range a.env.sources {
		if lacksKey(r) && a.triggersRead(r.variable) {
			a.reportAbsent(a.unseen() || a.couldBeCredentials(), keyAbsence(r))
		}
	}
}

func keyAbsence(r *reference) note {
	keys := slices.Sorted(maps.Keys(keysOf(r.value())))
	n := note{
		message:  fmt.Sprintf("%s has no key %q, so %s of %s is empty", r.to, r.key, r.use, r.from),
		fix:      "Add the key, or correct the reference.",
		evidence: []string{fmt.Sprintf("it has the keys %q", keys)},
	}
	if meant := spelling.Closest(r.key, keys); meant != "" {
		n.fix = fmt.Sprintf("Change the reference's key to %q, or add the key %q.", meant, r.key)
	}
	atKey := *r
	atKey.field = append(slices.Clone(r.field[:len(r.field)-1]), "key")
	n.ref = &atKey
	return n
}

// triggersRead reports whether a trigger takes a parameter from a variable of the container.
func (a *Analysis) triggersRead(variable string) bool {
	for _, t := range a.triggers {
		for key, name := range t.metadata {
			if name == variable && strings.HasSuffix(key, fromEnv) {
				return true
			}
		}
		if t.auth != nil && slices.ContainsFunc(t.auth.value().At("spec", "env").List(),
			func(entry tree.Value) bool { return entry.At("name").Text() == variable }) {
			return true
		}
	}
	return false
}

var staleScalerCache = Check{
	Doc: Doc{
		ID:      "stale-scaler-cache",
		Summary: "KEDA asks for a ConfigMap or Secret that the workload no longer uses",
		Cause: "KEDA keeps the pod template from when it first built the scalers. After a generated ConfigMap or Secret is renamed and " +
			"the old one pruned, 2.7 and 2.8 ask for the old name for good, and so does 2.9 at zero replicas.",
		Fix: "Edit any field of the object's spec, or restart the operator. KEDA 2.10 and later recover by themselves.",
	},
	Run: func(a *Analysis) {
		c := a.complaint()
		if !c.exists() || !a.env.known || c.among(a.env.sources) != nil {
			return
		}
		n := note{
			message: fmt.Sprintf("KEDA still asks for %s %s, which the workload no longer refers to: it has cached an old pod template", c.kind, c.name),
			fix: "Clear the cache: edit any field of this object's spec, or run " + a.restartOperator() +
				". KEDA 2.10 and later clear it by themselves.",
			evidence: slices.Clone(a.failure.evidence),
		}
		for _, r := range a.env.sources {
			if r.to.Kind == c.kind {
				n.evidence = append(n.evidence, fmt.Sprintf("container %s now uses %s", a.env.container, r.to))
			}
		}
		a.report(errorIf(a.failure.certain()), n)
	},
}

var optionalRefRejected = Check{
	Doc: Doc{
		ID:      "optional-ref-rejected",
		Summary: "An old KEDA treats an optional reference as required",
		Cause:   "Up to 2.8.1, KEDA ignores `optional: true` on a `secretKeyRef` or `configMapKeyRef`. The pods start, but no scaler can be built.",
		Fix:     "Upgrade KEDA to 2.8.2, 2.9 or later. Until then, create the Secret or ConfigMap; it may be empty.",
	},
	Static: true,
	Run: func(a *Analysis) {
		const fix = "Upgrade KEDA to 2.8.2, 2.9 or later. Until then, create it; it may be empty."
		c := a.complaint()
		if c.optional && !a.env.known {
			a.report(errorIf(a.failure.certain()), note{
				message: fmt.Sprintf("KEDA requires %s %s although the reference to it is optional", c.kind, c.name),
				fix:     fix, evidence: a.failure.evidence,
			})
		}
		for _, r := range a.env.sources {
			if !r.optional || r.variable == "" || r.found() {
				continue
			}
			// Once the Event has expired, the capital of "Failed" is all that dates the release.
			likely := a.failure.text == "" && !a.release().Known() && a.readySays("Failed to ensure HPA")
			if c.optional && c.isAbout(r) || r.missing() && (a.before(8, 2) || likely) {
				a.reportAbsent(a.envMatters(r), note{
					message: fmt.Sprintf("KEDA requires %s although %s marks it optional, a fault of releases up to 2.8.1", r.to, r.use),
					fix:     fix, ref: r,
				})
			}
		}
	},
}

var serviceMissing = Check{
	Doc: Doc{
		ID:      "service-missing",
		Summary: "The Service that the HTTP add-on forwards to does not exist",
		Cause:   "The add-on never checks it, so the object is Ready while every request fails.",
		Fix:     "Create the Service, or correct its name.",
	},
	Static: true,
	Run: func(a *Analysis) {
		if a.absent(a.service) && !a.terminating() {
			n := a.absence(a.service, "so the interceptor has nowhere to send requests")
			n.fix = "Create it, or correct " + strings.Join(a.service.field, ".") + "."
			a.report(errorIf(a.service.missing()), n)
		}
	},
}
