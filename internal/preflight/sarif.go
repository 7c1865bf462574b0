package preflight

import (
	"net/url"
	"path/filepath"
	"slices"

	"github.com/kedahealth/kedahealth/internal/findings"
	"github.com/kedahealth/kedahealth/internal/manifest"
	"github.com/kedahealth/kedahealth/internal/report"
)

// The part of SARIF 2.1.0 that code scanning reads.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Results []sarifResult `json:"results"`
	}
	sarifDriver struct {
		Name  string      `json:"name"`
		Rules []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
		Help             sarifText `json:"help"`
	}
	sarifResult struct {
		RuleID    string          `json:"ruleId"`
		RuleIndex int             `json:"ruleIndex"`
		Level     string          `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations"`
	}
	sarifLocation struct {
		PhysicalLocation struct {
			ArtifactLocation struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

func sarifOf(items []report.Item) sarifLog {
	// An absent list of results would mean that the tool failed to run.
	run := sarifRun{Results: []sarifResult{}}
	rules := []sarifRule{}
	for _, item := range items {
		for _, f := range item.Findings {
			index := slices.IndexFunc(rules, func(rule sarifRule) bool { return rule.ID == f.ID })
			if index < 0 {
				index, rules = len(rules), append(rules, sarifRuleOf(f.ID))
			}
			result := sarifResult{RuleID: f.ID, RuleIndex: index, Level: string(f.Severity), Message: sarifText{comment(item, f)}, Locations: make([]sarifLocation, 1)}
			if f.Severity == report.Info {
				result.Level = "note"
			}
			result.Locations[0].PhysicalLocation.ArtifactLocation.URI = uriOf(f.File)
			result.Locations[0].PhysicalLocation.Region.StartLine = max(f.Line, 1)
			run.Results = append(run.Results, result)
		}
	}
	run.Tool.Driver = sarifDriver{Name: "kedahealth", Rules: rules}
	return sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}}
}

func sarifRuleOf(id string) sarifRule {
	checks := findings.Checks()
	check := checks[slices.IndexFunc(checks, func(c findings.Check) bool { return c.ID == id })]
	return sarifRule{ID: id, ShortDescription: sarifText{check.Summary}, Help: sarifText{check.Cause + "\n\n" + check.Fix}}
}

func uriOf(file string) string {
	if file == manifest.StdinName {
		return "stdin"
	}
	uri := url.URL{Path: repositoryPath(file)}
	if filepath.IsAbs(uri.Path) {
		uri.Scheme = "file"
	}
	return uri.String()
}
