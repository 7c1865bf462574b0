package repo

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

const (
	sourceGroup   = "source.toolkit.fluxcd.io"
	gitRepository = "GitRepository"
	// bootstrapSource is the name that `flux bootstrap` and the Flux Operator give to the repository that they sync.
	bootstrapSource = "flux-system"
)

// sourceUse is a path that a deployer wants from a repository, which it names by url or through a GitRepository.
type sourceUse struct {
	file, url, source, path string
	// isRef is set for a source that only lends its files as values.
	isRef bool
}

// identity tells this repository from others.
type identity struct {
	files files
	// urls are its addresses, and others those that are known not to be.
	urls, others []string
	// certain is set if urls are what the user or Git said, not what the paths suggest.
	certain bool
	// sources are GitRepositories that are declared elsewhere, and whose paths are here.
	sources map[string]bool
}

var urlParts = regexp.MustCompile(`^(?:[a-z+]+://)?(?:.*@)?([^/:]*)(?::\d+/|[:/])?/*([^?]*)`)

// normalURL spells the addresses of one repository alike, without scheme, credentials and port.
func normalURL(url string) string {
	parts := urlParts.FindStringSubmatch(strings.ToLower(strings.TrimSpace(url)))
	return strings.TrimSuffix(strings.TrimRight(parts[1]+"/"+parts[2], "/"), ".git")
}

// identify trusts the given addresses if any deployer uses one. A fork, a mirror or
// a copy without Git has none, and is then the source whose paths it holds.
func identify(s *survey, given []string) identity {
	id := identity{files: s.files, sources: map[string]bool{bootstrapSource: true}}
	present, absent := map[string]map[string]bool{}, map[string]int{}
	const undeclared = ""
	for _, use := range s.uses {
		urls := []string{use.url}
		if use.source != "" {
			if urls = s.gitURLs[use.source]; len(urls) == 0 {
				urls = []string{undeclared}
				id.sources[use.source] = id.sources[use.source] || s.files.exists(use.path)
			}
		}
		for _, url := range urls {
			if present[url] == nil {
				present[url] = map[string]bool{}
			}
			if !s.files.exists(use.path) {
				absent[url]++
			} else if use.path != "." {
				present[url][use.path] = true
			}
		}
	}
	elsewhere := len(present[undeclared])
	delete(present, undeclared)
	all := slices.Sorted(maps.Keys(present))
	for _, url := range given {
		id.urls = append(id.urls, normalURL(url))
	}
	id.certain = slices.ContainsFunc(all, func(url string) bool { return slices.Contains(id.urls, url) })
	if !id.certain {
		most := 0
		for _, url := range all {
			most = max(most, len(present[url]))
		}
		bootstrapped := s.gitURLs[bootstrapSource]
		for _, url := range all {
			found := len(present[url])
			isFork := slices.ContainsFunc(given, func(own string) bool { return path.Base(normalURL(own)) == path.Base(url) })
			fits := found == most && found >= absent[url] && len(bootstrapped) == 0
			// One path, or only the root, may be here by chance.
			alone := len(given) == 0 && (found > elsewhere || len(all) == 1 && elsewhere == 0) || isFork
			if slices.Contains(bootstrapped, url) || fits && (found > 1 || alone) {
				id.urls = append(id.urls, url)
			}
		}
	}
	id.others = slices.DeleteFunc(all, func(url string) bool { return slices.Contains(id.urls, url) })
	return id
}

// has tells whether url is this repository. dir is what a deployer wants from it.
func (id identity) has(url, dir string) bool {
	url = normalURL(url)
	// An address that only a build revealed has had no say in identify.
	return slices.Contains(id.urls, url) || !id.certain && !slices.Contains(id.others, url) && dir != "." && id.files.exists(dir)
}

// hasUndeclared is has for a GitRepository that the repository does not declare.
func (id identity) hasUndeclared(name, dir string) bool {
	return id.sources[name] || id.files.exists(dir) || path.Dir(dir) != "." && id.files.exists(path.Dir(dir))
}

// isOwn tells whether a use that the survey found is of this repository.
func (l *loading) isOwn(use sourceUse) bool {
	urls := l.gitURLs[use.source]
	if use.source == "" {
		urls = []string{use.url}
	}
	return len(urls) == 0 || slices.ContainsFunc(urls, func(url string) bool { return slices.Contains(l.identity.urls, url) })
}
