// Command gen writes the table of trigger facts from the KEDA module that a go.mod pins.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"go/format"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const kedaModule = "github.com/kedacore/keda/v2"

type schema struct {
	Scalers []struct {
		Type       string      `json:"type"`
		Parameters []parameter `json:"parameters"`
	} `json:"scalers"`
}

type parameter struct {
	Name       string   `json:"name"`
	Optional   bool     `json:"optional"`
	Default    string   `json:"default"`
	Allowed    []string `json:"allowedValue"`
	Deprecated string   `json:"deprecated"`
	Metadata   bool     `json:"metadataVariableReadable"`
	Env        bool     `json:"envVariableReadable"`
	Auth       bool     `json:"triggerAuthenticationVariableReadable"`
}

func main() {
	pin := flag.String("module", "", "directory of a module that requires KEDA")
	out := flag.String("out", "", "file to write")
	flag.Parse()
	if err := run(*pin, *out); err != nil {
		fmt.Fprintln(os.Stderr, "generating the scaler table:", err)
		os.Exit(1)
	}
}

func run(pin, out string) error {
	download := exec.CommandContext(context.Background(), "go", "mod", "download", "-json", kedaModule)
	download.Dir, download.Stderr = pin, os.Stderr
	answer, err := download.Output()
	if err != nil {
		return fmt.Errorf("downloading %s: %w: %s", kedaModule, err, answer)
	}
	var module struct{ Dir, Version string }
	if err := json.Unmarshal(answer, &module); err != nil {
		return err
	}
	source, err := generate(os.DirFS(module.Dir), module.Version)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Clean(out), source, 0o600)
}

func generate(module fs.FS, version string) ([]byte, error) {
	raw, err := fs.ReadFile(module, "schema/generated/scalers-schema.json")
	if err != nil {
		return nil, err
	}
	var described schema
	if err := json.Unmarshal(raw, &described); err != nil {
		return nil, err
	}
	types, err := builtTypes(module)
	if err != nil {
		return nil, err
	}
	aliases, err := aliasGroups(module)
	if err != nil {
		return nil, err
	}

	var b bytes.Buffer
	fmt.Fprintf(&b, "// Code generated from KEDA %s by internal/keda/scalers/gen. DO NOT EDIT.\n\npackage scalers\n\n", version)
	fmt.Fprintf(&b, "// describedMinor is the 2.x release that this table describes.\nconst describedMinor = %s\n\n", strings.Split(version, ".")[1])
	fmt.Fprintf(&b, "func describedTypes() []string {\nreturn []string{\n\"%s\",\n}\n}\n\n", strings.Join(types, "\",\n\""))
	b.WriteString("func describedParameters(triggerType string) []parameter {\nswitch triggerType {\n")
	for _, scaler := range described.Scalers {
		fmt.Fprintf(&b, "case %q:\nreturn []parameter{\n", scaler.Type)
		for _, p := range scaler.Parameters {
			b.WriteString(literal(p, aliasOf(p.Name, scaler.Parameters, aliases)))
		}
		b.WriteString("}\n")
	}
	b.WriteString("}\nreturn nil\n}\n")
	return format.Source(b.Bytes())
}

// builtTypes reads the operator's own switch, which accepts types that the schema leaves out.
func builtTypes(module fs.FS) ([]string, error) {
	source, err := fs.ReadFile(module, "pkg/scaling/scalers_builder.go")
	if err != nil {
		return nil, err
	}
	_, cases, _ := bytes.Cut(source, []byte("TRIGGERS-START"))
	cases, _, _ = bytes.Cut(cases, []byte("TRIGGERS-END"))
	var types []string
	for _, match := range regexp.MustCompile(`case "([^"]+)":`).FindAllSubmatch(cases, -1) {
		types = append(types, string(match[1]))
	}
	if len(types) == 0 {
		return nil, errors.New("no trigger types between TRIGGERS-START and TRIGGERS-END")
	}
	slices.Sort(types)
	return types, nil
}

// aliasGroups finds parameters with two names. The schema lists each name as required by itself.
func aliasGroups(module fs.FS) ([][2]string, error) {
	files, err := fs.Glob(module, "pkg/scalers/*_scaler.go")
	if err != nil {
		return nil, err
	}
	tag := regexp.MustCompile(`keda:"name=(\w+);(\w+)`)
	var groups [][2]string
	for _, file := range files {
		source, err := fs.ReadFile(module, file)
		if err != nil {
			return nil, err
		}
		for _, match := range tag.FindAllSubmatch(source, -1) {
			groups = append(groups, [2]string{string(match[1]), string(match[2])})
		}
	}
	return groups, nil
}

// alias says how a name takes part in a pair: the first name stands for both.
type alias struct {
	other  string
	second bool
}

func aliasOf(name string, siblings []parameter, groups [][2]string) alias {
	for _, group := range groups {
		i := slices.Index(group[:], name)
		if i >= 0 && slices.ContainsFunc(siblings, func(p parameter) bool { return p.Name == group[1-i] }) {
			return alias{other: group[1-i], second: i == 1}
		}
	}
	return alias{}
}

func literal(p parameter, a alias) string {
	var sources []string
	for source, readable := range map[string]bool{"metadata": p.Metadata, "env": p.Env, "auth": p.Auth} {
		if readable {
			sources = append(sources, source)
		}
	}
	slices.Sort(sources)
	fields := []string{fmt.Sprintf("name: %q", p.Name)}
	if len(sources) > 0 {
		fields = append(fields, "from: "+strings.Join(sources, "|"))
	}
	if !p.Optional && p.Default == "" && p.Deprecated == "" && !a.second {
		fields = append(fields, "required: true")
		if a.other != "" {
			fields = append(fields, fmt.Sprintf("alias: %q", a.other))
		}
	}
	if len(p.Allowed) > 0 {
		fields = append(fields, fmt.Sprintf("allowed: %q", strings.Join(p.Allowed, " ")))
	}
	if match := regexp.MustCompile(`removed in v2\.(\d+)`).FindStringSubmatch(p.Deprecated); match != nil {
		fields = append(fields, "removedIn: "+match[1])
		if advice := regexp.MustCompile(`Use '(\w+)'`).FindStringSubmatch(p.Deprecated); advice != nil {
			fields = append(fields, fmt.Sprintf("successor: %q", advice[1]))
		}
	}
	return "{" + strings.Join(fields, ", ") + "},\n"
}
