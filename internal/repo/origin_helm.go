package repo

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/internal/manifest"
	"github.com/kedahealth/kedahealth/internal/tree"
)

// templateOrigin places a field of a rendered object. A template is not YAML, so it
// looks for the field's keys in turn, and from there for the value that the template prints.
type templateOrigin struct {
	*inputs
	built *unstructured.Unstructured
	// file is empty if the template is not in the repository.
	file string
	// start is the line, from 0, where the object begins.
	start int
}

func newTemplateOrigin(in *inputs, u *unstructured.Unstructured, file string) *templateOrigin {
	o := &templateOrigin{inputs: in, built: u, file: file}
	lines := o.lines()
	o.start = max(0, slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "kind: "+u.GetKind() }))
	if o.start > 0 && strings.HasPrefix(lines[o.start-1], "apiVersion:") {
		o.start--
	}
	return o
}

func (o *templateOrigin) lines() []string {
	text, _ := o.builder.files.read(o.file)
	return strings.Split(string(text), "\n")
}

var printedValue = regexp.MustCompile(`\.Values((?:\.\w+)+)`)

func (o *templateOrigin) Locate(field ...string) (string, int) {
	if file, line, ok := o.patchOf(o.built, field); ok {
		return file, line
	}
	if o.file == "" {
		return o.deployer.Locate(o.inlineValues()...)
	}
	lines, at, found := o.lines(), o.start, 0
	for ; found < len(field); found++ {
		next := findStep(lines, at, field[found])
		if next < 0 {
			break
		}
		at = next
	}
	// What is not written out comes from the next line, as in `triggers:` and then `{{ toYaml .Values.triggers }}`.
	text := lines[at]
	if strings.HasSuffix(strings.TrimSpace(text), ":") && at+1 < len(lines) && strings.Contains(lines[at+1], "toYaml") {
		text = lines[at+1]
	}
	if printed := printedValue.FindStringSubmatch(text); printed != nil && found > 0 {
		if file, line, ok := o.valueAt(strings.Split(printed[1][1:], "."), field[found:]); ok {
			return file, line
		}
	}
	return o.file, at + 1
}

// findStep returns the line of a key or an index below the line at, or -1.
func findStep(lines []string, at int, step string) int {
	index, err := strconv.Atoi(step)
	for i, dashIndent := at, -1; i < len(lines) && (i == at || !strings.HasPrefix(lines[i], "---")); i++ {
		text := strings.TrimLeft(lines[i], " ")
		indent := len(lines[i]) - len(text)
		if err != nil && strings.HasPrefix(strings.TrimPrefix(text, "- "), step+":") {
			return i
		}
		if err == nil && i > at && strings.HasPrefix(text, "- ") && (dashIndent < 0 || indent == dashIndent) {
			if dashIndent, index = indent, index-1; index < 0 {
				return i
			}
		}
	}
	return -1
}

// inlineValues returns the field of the deployer that holds its values.
func (o *templateOrigin) inlineValues() []string {
	spec := tree.Of(o.deployer.Object).At("spec")
	if spec.At("source").Exists() {
		return []string{"spec", "source", "helm", "valuesObject"}
	}
	if i := slices.IndexFunc(spec.At("sources").List(), func(s tree.Value) bool { return s.At("helm").Exists() }); i >= 0 {
		return []string{"spec", "sources", strconv.Itoa(i), "helm", "valuesObject"}
	}
	return []string{"spec", "values"}
}

// valueAt finds where a value is set: in the deployer, a file of values, or the chart's defaults. rest leads on into it.
func (o *templateOrigin) valueAt(key, rest []string) (file string, line int, ok bool) {
	sets := func(d manifest.Document, key []string) bool {
		if _, depth := follow(d.Object.Object, key); depth == len(key) {
			file, line = d.Locate(slices.Concat(key, rest)...)
			ok = !isOutside(file)
		}
		return ok
	}
	if sets(*o.deployer, slices.Concat(o.inlineValues(), key)) {
		return file, line, true
	}
	for _, v := range slices.Backward(slices.Concat([]values{{File: o.helm.Chart.Path + "/values.yaml"}}, o.helm.Defaults, o.helm.Values)) {
		if v.File != "" && slices.ContainsFunc(o.builder.documentsIn(v.File), func(d manifest.Document) bool { return sets(d, key) }) {
			break
		}
	}
	return file, line, ok
}
