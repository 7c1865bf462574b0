//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// triggerSeed is an entry of testdata/triggers.yaml, which explains the fields.
type triggerSeed struct {
	Type       string            `json:"type"`
	MetricType string            `json:"metricType"`
	Address    map[string]string `json:"address"`
	Metadata   map[string]string `json:"metadata"`
	Optional   map[string]string `json:"optional"`
	Auth       []string          `json:"auth"`
	Reached    string            `json:"reached"`
}

// mutant is a seed after one change.
type mutant struct {
	triggerSeed
	change string
}

// oddValues are what people write by mistake. Each is valid for some parameter.
var oddValues = []string{"", "0", "-1", "1.5", ".5", "05", "1e2", "10s", "80%", "1,000", "ten", "True", "yes", "a: b"}

// mutants returns the seed itself, then changes to it. They know nothing of the product's tables.
func (s triggerSeed) mutants(random *rand.Rand) []mutant {
	var all []mutant
	add := func(change string, edit func(m *mutant)) {
		m := mutant{s, change}
		m.Metadata = maps.Clone(s.Metadata)
		edit(&m)
		all = append(all, m)
	}
	add("no change", func(*mutant) {})
	set := func(key, value string) {
		add(fmt.Sprintf("%s: %q", key, value), func(m *mutant) { m.Metadata[key] = value })
	}

	for _, key := range slices.Sorted(maps.Keys(s.Metadata)) {
		if random.IntN(2) == 0 {
			add("no "+key, func(m *mutant) { delete(m.Metadata, key) })
		} else {
			add(key+" misspelt", func(m *mutant) { m.Metadata[key[1:]] = m.Metadata[key]; delete(m.Metadata, key) })
		}
	}
	valid := maps.Clone(s.Metadata)
	maps.Copy(valid, s.Optional)
	for _, key := range slices.Sorted(maps.Keys(valid)) {
		set(key, oddValues[random.IntN(len(oddValues))])
		near := []string{strings.ToUpper(valid[key]), valid[key] + "0", "-" + valid[key], valid[key][1:], "0"}
		set(key, near[random.IntN(len(near))])
	}
	// Valid values that do not go together.
	optional := slices.Sorted(maps.Keys(s.Optional))
	for range len(optional) - 1 {
		random.Shuffle(len(optional), func(i, j int) { optional[i], optional[j] = optional[j], optional[i] })
		add("with "+optional[0]+" and "+optional[1], func(m *mutant) {
			m.Metadata[optional[0]], m.Metadata[optional[1]] = s.Optional[optional[0]], s.Optional[optional[1]]
		})
	}
	for i, name := range s.Auth {
		add("no "+name+" in the authentication", func(m *mutant) { m.Auth = slices.Delete(slices.Clone(s.Auth), i, i+1) })
	}
	metricType := []string{"", "Value", "value", "Utilization", "AverageValue", "Average"}[random.IntN(6)]
	add("metricType "+metricType, func(m *mutant) { m.MetricType = metricType })
	return all
}

// manifests writes a ScaledObject for the Deployment "worker", and an authentication that reads the Secret "login".
func (m mutant) manifests(name, label string) string {
	type fields = map[string]any
	metadata := maps.Clone(m.Metadata)
	maps.Copy(metadata, m.Address)
	trigger := fields{"type": m.Type, "metadata": metadata}
	if m.MetricType != "" {
		trigger["metricType"] = m.MetricType
	}
	if len(m.Auth) > 0 {
		trigger["authenticationRef"] = fields{"name": m.authName()}
	}
	text, _ := json.Marshal(trigger) // strings always encode
	return fmt.Sprintf(`
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: %s, labels: {%s: "true"}}
spec: {scaleTargetRef: {name: worker}, triggers: [%s]}
`, name, label, text)
}

func (m mutant) authName() string { return strings.ToLower(strings.Join(m.Auth, "-")) }

func (m mutant) authentication() string {
	var entries []string
	for _, name := range m.Auth {
		entries = append(entries, "{parameter: "+name+", name: login, key: word}")
	}
	return fmt.Sprintf("\n---\napiVersion: keda.sh/v1alpha1\nkind: TriggerAuthentication\nmetadata: {name: %s}\nspec: {secretTargetRef: [%s]}\n",
		m.authName(), strings.Join(entries, ", "))
}
