package repo

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kedahealth/kedahealth/internal/manifest"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/tree"
)

// loading is the state of one Load.
type loading struct {
	*survey
	builder  *builder
	identity identity
	roots    []*root
	// supplies has the ConfigMaps, Secrets and sources that were built, by kind and name.
	supplies map[object.Ref][]supplied
	deploys  int
}

// Load finds and builds the deploys of the repository at dir. It fails only if
// dir or a folder of charts cannot be read, or ctx ends.
func Load(ctx context.Context, dir string, opts Options) (*Repository, error) {
	top, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	f := files{Root: top}
	known := &charts{files: f}
	for _, folder := range opts.Charts {
		if folder, err = realPath(folder); err == nil {
			known.files.Others = append(known.files.Others, folder)
			err = known.addFolder(folder)
		}
		if err != nil {
			return nil, fmt.Errorf("reading a folder of charts: %w", err)
		}
	}
	l := &loading{supplies: map[object.Ref][]supplied{}}
	if l.survey, err = surveyOf(ctx, f, opts.Exclude, known); err != nil {
		return nil, err
	}
	l.identity = identify(l.survey, opts.URLs)
	if l.builder, err = newBuilder(f, opts); err != nil {
		return nil, err
	}
	defer l.builder.close()
	if err := l.findDeploys(ctx); err != nil {
		return nil, err
	}
	return &Repository{Deploys: append(l.list(), l.notDeployed()...)}, nil
}

// BuildKustomization builds one folder that the user named, whose files may lie anywhere.
// Of the options it heeds AllowRemote and Timeout. The documents' files start with dir.
func BuildKustomization(ctx context.Context, dir string, opts Options) ([]manifest.Document, error) {
	if _, err := realPath(dir); err != nil {
		return nil, err
	}
	here, err := realPath(".")
	if err != nil {
		return nil, err
	}
	f := files{Root: here, Unconfined: true}
	file := f.kustomizationIn(filepath.ToSlash(dir))
	if file == "" {
		return nil, fmt.Errorf("%s is not a folder with a kustomization.yaml; use -f for plain manifests", dir)
	}
	b, err := newBuilder(f, opts)
	if err != nil {
		return nil, err
	}
	defer b.close()
	var d Deploy
	if err := b.build(ctx, job{Kustomize: &kustomizeJob{Dir: dir, Whole: true}}, &d); err != nil {
		return nil, fmt.Errorf("building %s: %w", dir, err)
	}
	for _, gap := range d.Gaps {
		d.Manifests = append(d.Manifests, *gap.Object)
	}
	return d.Manifests, nil
}

// KustomizationIn returns the path of a folder's kustomization file, or "" if it has none.
func KustomizationIn(dir string) string {
	return filepath.FromSlash(files{Unconfined: true}.kustomizationIn(filepath.ToSlash(dir)))
}

// findDeploys starts from the outermost deployers, because those further in are
// changed by what deploys them. Each step takes only what the earlier ones did not read.
func (l *loading) findDeploys(ctx context.Context) error {
	entries := l.entries()
	slices.SortStableFunc(entries, byDepth)
	deploysFolder := func(e *entry) bool { return l.holds(e, func(m *manifestFile) bool { return m.deploysFolder }) }
	deploysChart := func(e *entry) bool { return l.holds(e, func(m *manifestFile) bool { return m.deploysChart }) }
	// The deployers of a kustomization that does not build are taken as they are written.
	stranded := l.looseEntries(func(_ string, m *manifestFile) bool { return m.deploysFolder && m.isResource })
	for _, step := range []struct {
		from   []*entry
		choose func(*entry, coverage) bool
	}{
		{entries, func(e *entry, _ coverage) bool { return deploysFolder(e) && !l.isTarget(e) }},
		{entries, func(e *entry, c coverage) bool { return deploysFolder(e) && !l.isSwitchedOff(e, c) }},
		{stranded, func(e *entry, c coverage) bool { return slices.ContainsFunc(e.own, c.isStranded) }},
		{entries, func(e *entry, c coverage) bool { return deploysChart(e) && !c.isClaimed(e.dir) }},
		{entries, func(e *entry, c coverage) bool { return !c.isClaimed(e.dir) && (!c.hasDeployers || c.mayDeploy(e.dir)) }},
	} {
		c := l.coverage()
		var chosen []*entry
		for _, e := range step.from {
			if e = c.unread(e); e != nil && step.choose(e, c) {
				chosen = append(chosen, e)
			}
		}
		if err := l.expand(ctx, chosen); err != nil {
			return err
		}
		l.dropNestedRoots()
	}
	return nil
}

// coverage is what the deploys so far account for.
type coverage struct {
	// built has the files that were read by a build that succeeded, and tried those read by any.
	built, tried map[string]bool
	// stranded has the manifests that a kustomization which does not build would lead to.
	stranded map[string]bool
	// synced has the folders that a Flux Kustomization built, and unbuilt those of deployers that were not built.
	synced, unbuilt map[string]bool
	// guessed has the folders below which an ApplicationSet that was not expanded finds its Applications.
	guessed map[string]bool
	// hasDeployers is set if a Kustomization or Application deploys a folder of this repository.
	hasDeployers bool
}

func (l *loading) coverage() coverage {
	c := coverage{
		built: map[string]bool{}, tried: map[string]bool{}, stranded: map[string]bool{},
		synced: map[string]bool{}, unbuilt: map[string]bool{}, guessed: map[string]bool{},
	}
	for _, r := range l.roots {
		for _, n := range r.nodes {
			for _, file := range n.Files {
				c.tried[file], c.built[file] = true, c.built[file] || n.Skipped == nil
			}
			c.hasDeployers = c.hasDeployers || n.isHere && n.Tool != FluxHelmRelease
			switch {
			case n.isApplicationSet() && (n.Skipped != nil || len(n.Gaps) > 0):
				for _, source := range sourcesOf(tree.Of(n.Object.Object).At("spec", "template", "spec")) {
					if dir := source.At("path"); dir.Exists() && l.identity.has(source.At("repoURL").Text(), fixedPart(dir.Text())) {
						c.guessed[fixedPart(dir.Text())] = true
					}
				}
			case n.Skipped != nil && (n.isHere || n.Object == nil):
				c.unbuilt[n.Path] = n.isHere || c.unbuilt[n.Path]
				for _, file := range l.reach(n.Path, map[string]bool{}) {
					c.stranded[file] = true
				}
			case n.Tool == FluxKustomization && n.isHere:
				c.synced[n.Path] = true
			}
		}
		for _, file := range r.entry.own {
			c.built[file] = true // so that it is not started again
		}
	}
	return c
}

// unread returns what is left of an entry, or nil.
func (c coverage) unread(e *entry) *entry {
	left := *e
	left.own = slices.DeleteFunc(slices.Clone(e.own), func(file string) bool { return c.built[file] })
	if !e.isKustomization {
		left.reach = left.own
	}
	if len(left.own) == 0 {
		return nil
	}
	return &left
}

func (c coverage) isStranded(file string) bool { return c.stranded[file] }

// isClaimed tells whether dir lies in the folder of a deployer, which decides what is applied from there.
func (c coverage) isClaimed(dir string) bool {
	return isBelow(c.synced, dir) || isBelow(c.unbuilt, dir)
}

func (c coverage) mayDeploy(dir string) bool { return isBelow(c.guessed, dir) }

func isBelow(dirs map[string]bool, name string) bool {
	for ; !dirs[name]; name = path.Dir(name) {
		if name == path.Dir(name) {
			return false
		}
	}
	return true
}

// isSwitchedOff recognises Flux objects that were left out of the kustomization above them.
// Applications are often applied by hand, wherever they lie.
func (l *loading) isSwitchedOff(e *entry, c coverage) bool {
	return isBelow(c.synced, e.dir) && !c.synced["."] && !l.holds(e, func(m *manifestFile) bool { return m.isArgoCD })
}

// dropNestedRoots forgets the roots that turned out to be deployed from another.
func (l *loading) dropNestedRoots() {
	readers := map[string][]*root{}
	for _, r := range l.roots {
		for _, n := range r.nodes[1:] {
			for _, file := range n.Files {
				if n.Skipped == nil && n.isHere {
					readers[file] = append(readers[file], r)
				}
			}
		}
	}
	dropped := map[*root]bool{}
	for _, r := range slices.Backward(l.roots) {
		dropped[r] = !slices.ContainsFunc(r.entry.own, func(file string) bool {
			return !slices.ContainsFunc(readers[file], func(other *root) bool { return other != r && !dropped[other] })
		})
	}
	l.roots = slices.DeleteFunc(l.roots, func(r *root) bool { return dropped[r] })
}

// list returns the deploys, each with its parent, its cluster and an ID of its own.
func (l *loading) list() []*Deploy {
	var listed []*node
	count := map[string]int{}
	for _, r := range l.roots {
		isListed := map[*node]bool{}
		for _, n := range r.nodes {
			if !l.isDeploy(n) {
				continue
			}
			up := n.parent
			for up != nil && !isListed[up] {
				up = up.parent
			}
			if up != nil {
				n.Parent = up.Deploy
			}
			n.Cluster = cmp.Or(n.destination, r.cluster)
			n.ID = strings.TrimSpace(fmt.Sprintf("%s %s %s", n.Tool, n.Name, n.Cluster))
			slices.Sort(n.Files)
			n.Files = slices.Compact(n.Files)
			isListed[n], listed = true, append(listed, n)
			count[n.ID]++
			count[n.Name]++
		}
	}
	var deploys []*Deploy
	taken := map[string]int{}
	for _, n := range listed {
		where := n.Cluster
		if count[n.ID] > 1 || where == "" {
			where = n.root.entry.dir
		}
		if count[n.ID] > 1 {
			n.ID += " " + where
		}
		if taken[n.ID]++; taken[n.ID] > 1 {
			n.ID += fmt.Sprint(" ", taken[n.ID])
		}
		if count[n.Name] > 1 && n.Object != nil {
			n.Name += " (" + where + ")"
		}
		deploys = append(deploys, n.Deploy)
	}
	return deploys
}

// isDeploy leaves out the nodes that only lead to others, or that another repeats.
func (l *loading) isDeploy(n *node) bool {
	switch {
	case n.excluded:
		return false
	case n.isApplicationSet():
		n.Manifests = nil
		if n.Skipped == nil && len(n.Gaps) > 0 {
			n.Skipped, n.Gaps = &n.Gaps[0], n.Gaps[1:]
		}
		return n.Skipped != nil
	case n.Object != nil:
		return true
	}
	if n.Skipped != nil {
		// If a deployer fails on the same file, the fault is reported there.
		return !slices.ContainsFunc(l.roots, func(r *root) bool {
			return slices.ContainsFunc(r.nodes[1:], func(other *node) bool {
				return other.Skipped != nil && other.Skipped.Reason == n.Skipped.Reason && other.isHere && other.Reads(n.root.entry.own[0]) && other.Object.File != n.root.entry.own[0]
			})
		})
	}
	applied := map[string]bool{}
	for _, other := range n.root.nodes[1:] {
		for _, d := range other.Manifests {
			applied[d.File] = true
		}
	}
	n.Manifests = slices.DeleteFunc(n.Manifests, func(d manifest.Document) bool { return applied[d.File] })
	return len(n.Gaps) > 0 || slices.ContainsFunc(n.Manifests, func(d manifest.Document) bool { return !isDeployer(d.Object) })
}

// notDeployed lists, by folder, the files and charts about KEDA that no deploy reads.
func (l *loading) notDeployed() []*Deploy {
	c := l.coverage()
	var deploys []*Deploy
	for _, e := range l.looseEntries(func(name string, m *manifestFile) bool {
		return m.mentionsKEDA && !m.isInput && !c.tried[name] && !c.stranded[name] && !isBelow(c.unbuilt, name)
	}) {
		deploys = append(deploys, &Deploy{Path: e.dir, Files: e.own, Skipped: gapf(NotDeployed, "nothing in the repository deploys %s", strings.Join(e.own, ", ")).at(e.own[0], 0)})
	}
	for _, dir := range l.kedaCharts {
		if file := path.Join(dir, chartFile); !c.tried[file] && !isBelow(c.unbuilt, dir) {
			deploys = append(deploys, &Deploy{Path: dir, Files: []string{file}, Skipped: gapf(NotDeployed, "no HelmRelease or Application gives this chart its values").at(file, 0)})
		}
	}
	for _, d := range deploys {
		d.ID, d.Name, d.Tool = string(NotDeployed)+" "+d.Path, d.Path, Manifests
	}
	return deploys
}
