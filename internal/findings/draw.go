package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/redact"
	"github.com/kedahealth/kedahealth/internal/report"
)

// Chain gives the object and all that it depends on, with the broken links marked.
func (a *Analysis) Chain() *report.Link {
	top := a.mark(report.Link{Kind: a.ref.Kind, Namespace: a.ref.Namespace, Name: a.ref.Name}, object.Ref{})
	switch {
	case a.below != nil:
		child := a.below.Chain()
		child.Note = string(a.below.verdict.State)
		top.Links = append(top.Links, a.mark(*child, a.child.to))
	case a.child != nil:
		top.Links = append(top.Links, a.draw(a.child, ""))
	}
	if a.target != nil {
		top.Links = append(top.Links, a.drawTarget())
	} else {
		top.Links = append(top.Links, a.drawSources(a.env.sources)...)
	}
	if a.hpa != nil {
		top.Links = append(top.Links, a.drawHPA())
	}
	if a.service != nil {
		top.Links = append(top.Links, a.draw(a.service, ""))
	}
	for _, t := range a.triggers {
		link := report.Link{Kind: t.link().Kind, Name: redact.Credentials(t.label())}
		if t.auth != nil {
			link.Links = []report.Link{a.drawAuth(t.auth)}
		}
		top.Links = append(top.Links, a.mark(link, t.link()))
	}
	switch {
	case a.isAuthentication():
		top.Links = append(top.Links, a.drawSources(a.auth.sources)...)
	case a.auth != nil:
		top.Links = append(top.Links, a.drawAuth(a.auth))
	}
	for _, rival := range a.rivals {
		top.Links = append(top.Links, a.draw(rival, rival.use))
	}
	return &top
}

func (t *trigger) link() object.Ref { return object.Ref{Kind: "trigger", Name: t.label()} }

func (a *Analysis) drawTarget() report.Link {
	var note string
	if count, known := a.target.value().At("spec", "replicas").Integer(); known {
		note = replicas(count)
	}
	link := a.draw(a.target, note)
	link.Links = a.drawSources(a.env.sources)
	return link
}

func (a *Analysis) drawHPA() report.Link {
	spec := a.hpa.value().At("spec")
	link := a.draw(a.hpa, fmt.Sprintf("%d to %d replicas", spec.At("minReplicas").IntegerOr(1), spec.At("maxReplicas").IntegerOr(0)))
	if active := a.scalingActive(); a.hpa.found() && active.isFalse() && active.reason != "ScalingDisabled" {
		link.Note += ", gets no metrics"
	}
	if link.Status == report.LinkMissing && link.Findings == nil {
		// KEDA makes none while it is paused or has failed earlier, so this is not where the chain breaks.
		link.Status, link.Note = report.LinkUnused, "not created"
		if a.paused() {
			link.Note = "none while paused"
		}
	}
	return link
}

func (a *Analysis) drawAuth(auth *authentication) report.Link {
	link := a.draw(auth.reference, "")
	link.Links = a.drawSources(auth.sources)
	return link
}

// drawSources gives one link to each Secret or ConfigMap, however many keys are read.
func (a *Analysis) drawSources(sources []*reference) []report.Link {
	var links []report.Link
	for i, r := range sources {
		if slices.ContainsFunc(sources[:i], func(earlier *reference) bool { return earlier.to == r.to }) {
			continue
		}
		var uses []string
		optional := true
		for _, same := range sources[i:] {
			if same.to != r.to {
				continue
			}
			optional = optional && same.optional
			use := same.use
			if same.key != "" {
				use = "key " + same.key
			}
			if !slices.Contains(uses, use) {
				uses = append(uses, use)
			}
		}
		link := a.draw(r, strings.Join(uses, ", "))
		if link.Status == report.LinkMissing && optional && link.Findings == nil {
			link.Status, link.Note = report.LinkUnused, "absent, and optional"
		}
		links = append(links, link)
	}
	return links
}

func (a *Analysis) draw(r *reference, note string) report.Link {
	link := a.mark(report.Link{Kind: r.to.Kind, Namespace: r.to.Namespace, Name: r.to.Name, Note: note}, r.to)
	switch r.Presence {
	case object.Missing:
		link.Status, link.Note = report.LinkMissing, r.Why
	case object.Unchecked:
		link.Note = "could not check: " + r.Why
		if link.Status == report.LinkOK {
			link.Status = report.LinkUnchecked
		}
	}
	return link
}

// mark adds the findings that point at a link.
func (a *Analysis) mark(link report.Link, at object.Ref) report.Link {
	link.Status = cmp.Or(link.Status, report.LinkOK)
	for _, f := range a.Findings {
		if f.link != at || slices.Contains(link.Findings, f.ID) {
			continue
		}
		link.Findings = append(link.Findings, f.ID)
		switch {
		case f.Severity == report.Error:
			link.Status = report.LinkBroken
		case f.Severity == report.Warning && link.Status == report.LinkOK:
			link.Status = report.LinkSuspect
		}
	}
	return link
}
