package preflight

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kedahealth/kedahealth/adapters/flux"
	"github.com/kedahealth/kedahealth/health"
	"github.com/kedahealth/kedahealth/internal/findings"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/report"
	"github.com/kedahealth/kedahealth/internal/tree"
)

// checkKustomizations looks at the Flux Kustomizations among the manifests, and at the live one that deploys them.
func (p *pass) checkKustomizations() {
	given := slices.DeleteFunc(slices.Clone(p.manifests), func(m *declaration) bool { return m.ref.GroupKind() != flux.Kustomization })
	if len(given) == 0 && !p.live() {
		return
	}
	folders := p.kindsByFolder()
	for _, k := range given {
		applied, known := folders[strings.TrimPrefix(path.Clean("/"+text(k.Object, "spec", "path")), "/")]
		if !known && len(given) == 1 {
			applied = folders[""]
		}
		p.checkExpressions(k, k.Object, applied)
	}

	first := slices.IndexFunc(p.manifests, func(m *declaration) bool { return m.ofKEDA })
	for _, deploy := range slices.Sorted(maps.Keys(p.deploys)) {
		namespace, name, marked := strings.Cut(deploy, "/")
		if ref := object.NewRef(flux.Kustomization, namespace, name); marked && p.Tool == Flux && first >= 0 && p.byRef[ref] == nil {
			if k := p.Before.live.Get(ref).Object; k != nil && !lists(annotation(k, IgnoreAnnotation), findings.HealthExprsMissing) {
				p.checkExpressions(p.manifests[first], k, folders[""])
			}
		}
	}
}

// kindsByFolder maps each way to name a folder above a manifest, such as "apps" and "apps/shop",
// to the KEDA kinds below it. The repository's root is not known, and "" stands for it.
func (p *pass) kindsByFolder() map[string]map[schema.GroupKind]bool {
	folders := map[string]map[schema.GroupKind]bool{}
	add := func(folder string, m *declaration) {
		if folders[folder] == nil {
			folders[folder] = map[schema.GroupKind]bool{}
		}
		if m.ofKEDA {
			folders[folder][m.ref.GroupKind()] = true
		}
	}
	for _, m := range p.manifests {
		add("", m)
		parts := strings.Split(filepath.ToSlash(filepath.Dir(m.File)), "/")
		for from := range parts {
			for to := from + 1; to <= len(parts); to++ {
				add(path.Join(parts[from:to]...), m)
			}
		}
	}
	return folders
}

// checkExpressions tells m of the kinds that a Kustomization waits for with Flux's built-in check.
func (p *pass) checkExpressions(m *declaration, kustomization *unstructured.Unstructured, applied map[schema.GroupKind]bool) {
	if flux.NeverRuns(kustomization) != "" {
		return
	}
	awaited, field := applied, "wait"
	if spec := tree.Of(kustomization).At("spec"); !spec.At("wait").IsTrue() {
		awaited, field = map[schema.GroupKind]bool{}, "healthChecks"
		for _, entry := range spec.At(field).List() {
			awaited[schema.FromAPIVersionAndKind(entry.At("apiVersion").Text(), entry.At("kind").Text()).GroupKind()] = true
		}
	}
	covered := map[schema.GroupKind]bool{}
	for _, check := range flux.ChecksOf(kustomization) {
		covered[check.GroupKind()] = true
	}
	var bare []string
	for _, table := range health.Checks() {
		if kind := table.GroupKind(); awaited[kind] && !covered[kind] {
			bare = append(bare, kind.Kind)
		}
	}
	if len(bare) == 0 {
		return
	}
	ref := object.RefOf(kustomization)
	f := finding(findings.HealthExprsMissing, report.Warning, []string{"spec", field},
		fmt.Sprintf("%s waits for %s without healthCheckExprs, so Flux can take a broken object for ready, or wait on a working one", ref, strings.Join(bare, ", ")),
		"Add the output of `kedahealth generate flux` to the Kustomization's spec.")
	f.Object = ref
	p.report(m, f)
}
