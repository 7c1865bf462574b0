// Command gen prints schema.tsv from the CRDs of each KEDA release that changed them.
// Released CRDs never change, so it is run by hand, after adding a release to the list:
//
//	go run ./internal/keda/webhook/gen > internal/keda/webhook/schema.tsv
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// releases pairs the first release of a schema with the module to read it from.
func releases() [][2]string {
	return [][2]string{
		{"2.7.0", "v2.7.1"}, {"2.8.0", "v2.8.2"}, {"2.9.0", "v2.9.3"}, {"2.12.0", "v2.12.1"}, {"2.13.0", "v2.13.1"},
		{"2.14.0", "v2.14.1"}, {"2.15.0", "v2.15.1"}, {"2.16.0", "v2.16.1"}, {"2.17.0", "v2.17.2"}, {"2.18.0", "v2.18.3"},
		{"2.19.0", "v2.19.0"}, {"2.20.0", "v2.20.0"}, {"2.20.2", "v2.20.2"}, {"2.21.0", "v2.21.0"},
	}
}

type limits struct {
	Type      string   `json:"type,omitempty"`
	Required  []string `json:"required,omitempty"`
	Enum      []string `json:"enum,omitempty"`
	Minimum   *int64   `json:"minimum,omitempty"`
	MinLength int      `json:"minLength,omitempty"`
	MinItems  int      `json:"minItems,omitempty"`
	Opaque    bool     `json:"opaque,omitempty"`
}

type schema struct {
	limits
	Default    json.RawMessage    `json:"default"`
	Properties map[string]*schema `json:"properties"`
	Items      *schema            `json:"items"`
	Values     *schema            `json:"additionalProperties"`
}

type crd struct {
	Spec struct {
		Names    struct{ Kind string }
		Versions []struct {
			Schema struct{ OpenAPIV3Schema schema }
		}
	}
}

// table holds the rows of each path, and the limits that the last of them gave.
type table struct {
	rows   map[string][]string
	latest map[string]string
}

func main() {
	t := table{map[string][]string{}, map[string]string{}}
	for _, release := range releases() {
		if err := t.read(release[0], release[1]); err != nil {
			fmt.Fprintf(os.Stderr, "reading KEDA %s: %v\n", release[1], err)
			os.Exit(1)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(t.rows)) {
		fmt.Println(strings.Join(t.rows[path], "\n"))
	}
}

func (t table) read(since, version string) error {
	list := exec.CommandContext(context.Background(), "go", "mod", "download", "-json", "github.com/kedacore/keda/v2@"+version)
	list.Dir, list.Stderr = os.TempDir(), os.Stderr
	answer, err := list.Output()
	var module struct{ Dir string }
	if err != nil || json.Unmarshal(answer, &module) != nil {
		return fmt.Errorf("go mod download: %s", answer)
	}
	files, err := filepath.Glob(filepath.Join(module.Dir, "config", "crd", "bases", "*.yaml"))
	if err != nil {
		return err
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		var definition crd
		if err := yaml.Unmarshal(text, &definition); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		// A cluster-wide kind has the spec of its namespaced twin.
		if kind := definition.Spec.Names.Kind; !strings.HasPrefix(kind, "Cluster") {
			if err := t.add(kind, since, definition.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t table) add(path, since string, s *schema) error {
	s.Opaque = path == "ScaledJob.jobTargetRef"
	s.Required = slices.DeleteFunc(s.Required, func(name string) bool { return s.Properties[name].Default != nil })
	encoded, err := json.Marshal(s.limits)
	if err != nil {
		return err
	}
	if t.latest[path] != string(encoded) {
		t.latest[path] = string(encoded)
		t.rows[path] = append(t.rows[path], path+"\t"+since+"\t"+string(encoded))
	}
	children := map[string]*schema{"[]": s.Items, "*": s.Values}
	maps.Copy(children, s.Properties)
	for name, child := range children {
		if child != nil && !s.Opaque {
			if err := t.add(path+"."+name, since, child); err != nil {
				return err
			}
		}
	}
	return nil
}
