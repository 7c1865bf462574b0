package audit

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/adapters/flux"
	"github.com/kedahealth/kedahealth/health"
	"github.com/kedahealth/kedahealth/internal/audit/engine"
	"github.com/kedahealth/kedahealth/internal/codegen"
	"github.com/kedahealth/kedahealth/internal/gitops"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/recorded"
	"github.com/kedahealth/kedahealth/lua"
)

// Host is the tool that runs a check.
type Host string

// The hosts.
const (
	ArgoCD Host = "argocd"
	Flux   Host = "flux"
)

// Holder is argocd-cm, an ArgoCD resource, a Kustomization, a HelmRelease, or a piece of
// one without a kind: Helm values for Argo CD, or a bare healthCheckExprs list.
type Holder struct {
	*unstructured.Unstructured
	// File is where it was read, and empty for a cluster.
	File string
	// Supplied marks a holder that the user named as the checks to try. If it does not show
	// which objects it manages, it is tried on all.
	Supplied bool
}

// HoldsChecks reports whether an object is of a sort that [Run] reads checks from.
func HoldsChecks(obj *unstructured.Unstructured) bool {
	_, isArgoCD := argoCDSettings(obj)
	return isArgoCD || isFlux(obj)
}

// host is how one tool finds, runs and acts on checks.
type host interface {
	// checksFor lists what may judge a kind. It is empty if that cannot be known.
	checksFor(health.Table) []inForce
	ask(context.Context, *engine.Runner, inForce, *unstructured.Unstructured) (engine.Answer, error)
	// disagreement gives the id of the finding that an answer deserves, if any, and the right answer.
	disagreement(engine.Answer, health.Verdict, *unstructured.Unstructured, health.Policy, inForce) (id, want string)
}

// inForce is one check. Without an engine it is the host's way with a kind that has none.
type inForce struct {
	name   string
	engine engine.Check
}

// generated reports whether `kedahealth generate` made the check, and under which policy.
func (c inForce) generated() (health.Policy, bool) {
	cel := c.engine.CEL
	if policy, stamped := codegen.ReadStamp(c.engine.Lua.Source + cel.InProgress + "\n" + cel.Failed); stamped {
		return policy, true
	}
	// The first release's expressions for the default policy carry no stamp.
	return health.Policy{}, strings.Contains(cel.InProgress+cel.Failed+cel.Current, health.DegradedAnnotation)
}

// flags spells the part of a policy that the check's host knows.
func (c inForce) flags(policy health.Policy) string {
	if c.engine.Lua.Source == "" {
		policy.Paused = ""
	}
	return codegen.Flags(policy)
}

// isCurrent overlooks white space, which YAML formatters and editors change.
func (c inForce) isCurrent(table health.Table, policy health.Policy) bool {
	same := func(a, b string) bool { return slices.Equal(strings.Fields(a), strings.Fields(b)) }
	if c.engine.Lua.Source != "" {
		return same(c.engine.Lua.Source, lua.Compile(table, policy))
	}
	got, want := c.engine.CEL, flux.Compile(table, policy)
	return same(got.InProgress, want.InProgress) && same(got.Failed, want.Failed) && same(got.Current, want.Current)
}

// checkSet is the checks of one holder, and the objects that they apply to.
type checkSet struct {
	holder   Holder
	hostName Host
	host     host
	subjects []Subject
	// problems are those of the installation, whatever the checks answer.
	problems []Finding
	// fix is the command that installs the right checks in this holder.
	fix func(health.Policy) string
}

func (s checkSet) newItem() Item {
	h := s.holder
	return Item{
		APIVersion: h.GetAPIVersion(), Kind: h.GetKind(), Namespace: h.GetNamespace(), Name: h.GetName(), File: h.File,
		Host: s.hostName, Findings: []Finding{},
	}
}

// policyOf is the one that the host's generated checks were made with, so that a fix keeps it.
func policyOf(h host, asked health.Policy) health.Policy {
	for _, table := range health.Checks() {
		for _, check := range h.checksFor(table) {
			if made, ours := check.generated(); ours {
				return overlay(made, asked)
			}
		}
	}
	return asked
}

func (s checkSet) policy(asked health.Policy) health.Policy { return policyOf(s.host, asked) }

func checkSets(request Request) []checkSet {
	var sets []checkSet
	unclaimed := slices.Clone(request.Objects)
	for _, holder := range request.Holders {
		if !isFlux(holder.Unstructured) {
			continue
		}
		inventory := gitops.InventoryOf(holder.Unstructured)
		var members []*unstructured.Unstructured
		if gitops.DestinationOf(holder.Unstructured).Local() {
			members = inventory.Members(request.Objects)
		}
		claimed := make(map[*unstructured.Unstructured]bool, len(members))
		for _, member := range members {
			claimed[member] = true
		}
		unclaimed = slices.DeleteFunc(unclaimed, func(u *unstructured.Unstructured) bool { return claimed[u] })

		// A manifest has no inventory, and may manage anything.
		blind := len(members) == 0 && holder.File != "" && len(inventory.Objects) == 0
		subjects := request.subjectsFor(members, false)
		if blind || holder.Supplied && len(members) == 0 {
			subjects = request.subjectsFor(request.Objects, true)
		}
		if set, relevant := fluxSet(holder, subjects, request.Policy); relevant {
			sets = append(sets, set)
		}
	}
	for _, holder := range request.Holders {
		if settings, ok := argoCDSettings(holder.Unstructured); ok {
			sets = append(sets, argoCDSet(holder, settings, request.subjectsFor(unclaimed, true), request.Policy))
		}
	}
	if len(sets) == 0 {
		sets = append(sets, plainKStatusSet(request.subjectsFor(request.Objects, true)))
	}
	return sets
}

// subjectsFor is the objects themselves, or the recorded states: of their kinds, or of every kind.
func (r Request) subjectsFor(objects []*unstructured.Unstructured, everyKind bool) []Subject {
	var subjects []Subject
	if !r.Recorded {
		for _, obj := range objects {
			subjects = append(subjects, Subject{object.RefOf(obj).String(), obj})
		}
		return subjects
	}
	if len(objects) == 0 && !everyKind {
		return nil
	}
	for _, state := range recorded.States() {
		kind := state.Object.GetKind()
		if everyKind || slices.ContainsFunc(objects, func(u *unstructured.Unstructured) bool { return u.GetKind() == kind }) {
			subjects = append(subjects, Subject{kind + " " + state.Name, state.Object})
		}
	}
	return subjects
}

// gate names the finding for a check that lets a deploy through when it should not, or the reverse.
func gate(passes, shouldPass bool) string {
	switch {
	case passes && !shouldPass:
		return falsePass
	case !passes && shouldPass:
		return falseBlock
	default:
		return ""
	}
}
