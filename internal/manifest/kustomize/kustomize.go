// Package kustomize builds a kustomization, and traces each object back to the file that declares it.
package kustomize

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/kedahealth/kedahealth/internal/manifest"
)

// File returns the path of a folder's kustomization file, or "" if it has none.
func File(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// Build renders a folder as Flux does: files may lie outside it, and no plugin runs. The lines of a
// document are those of its base, whatever patches apply; a generated one points at its kustomization.
func Build(dir string) ([]manifest.Document, error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, err
	}
	root := File(dir)
	if root == "" {
		return nil, fmt.Errorf("%s is not a folder with a kustomization.yaml; use -f for plain manifests", dir)
	}
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone
	built, err := krusty.MakeKustomizer(options).Run(withOrigins{filesys.MakeFsOnDisk(), info}, dir)
	if err != nil {
		return nil, fmt.Errorf("building %s: %w", dir, err)
	}

	var documents []manifest.Document
	sources := map[string][]manifest.Document{}
	for _, r := range built.Resources() {
		source := manifest.Document{File: root, Line: 1}
		if origin, _ := r.GetOrigin(); origin != nil && origin.Repo == "" && !strings.Contains(origin.Path, "://") {
			source = locate(r, filepath.Join(dir, origin.Path+origin.ConfiguredIn), sources)
		}
		rendered, err := render(r, source.File)
		if err != nil {
			return nil, err
		}
		for _, document := range rendered {
			source.Object = document.Object
			documents = append(documents, source)
		}
	}
	return documents, nil
}

// render passes an object through the reader of all other input, which checks it.
func render(r *resource.Resource, file string) ([]manifest.Document, error) {
	if err := r.SetOrigin(nil); err != nil {
		return nil, err
	}
	text, err := r.AsYAML()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return manifest.ReadBytes(file+" (as built)", text, manifest.Options{})
}

// locate finds the declaration of an object, whose name may have gained a prefix or a suffix since.
func locate(r *resource.Resource, file string, sources map[string][]manifest.Document) manifest.Document {
	declared, read := sources[file]
	if !read {
		declared, _ = manifest.Read([]string{file}, manifest.Options{}) // without its lines, the file is still the place to look
		sources[file] = declared
	}
	best, bestScore := manifest.Document{File: file, Line: 1}, 0
	kind, name, namespace := r.GetKind(), r.GetName(), r.GetNamespace()
	for _, d := range declared {
		if d.Object.GetKind() != kind || !strings.Contains(name, d.Object.GetName()) {
			continue
		}
		score := 2 * len(d.Object.GetName())
		if d.Object.GetNamespace() == namespace {
			score++
		}
		if score > bestScore {
			best, bestScore = d, score
		}
	}
	return best
}

// withOrigins reads the root kustomization as if it asked for origin annotations.
type withOrigins struct {
	filesys.FileSystem
	root os.FileInfo
}

func (w withOrigins) ReadFile(path string) ([]byte, error) {
	text, err := w.FileSystem.ReadFile(path)
	if info, statErr := os.Stat(path); err != nil || statErr != nil || !os.SameFile(info, w.root) {
		return text, err
	}
	var kustomization types.Kustomization
	if err := kustomization.Unmarshal(text); err != nil {
		return nil, err
	}
	if !slices.Contains(kustomization.BuildMetadata, types.OriginAnnotations) {
		kustomization.BuildMetadata = append(kustomization.BuildMetadata, types.OriginAnnotations)
	}
	return yaml.Marshal(kustomization)
}
