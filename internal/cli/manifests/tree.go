package manifests

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// tree is what is found in a folder and below it.
type tree struct {
	top      string
	excluded exclusions
	// visited has real paths, so that a loop of links ends.
	visited sets.Set[string]

	// kustomizations are the outermost folders that have one.
	kustomizations []string
	files          []foundFile
	anyFile        bool
}

// place has the outermost folders around a file that are a kustomization or a Helm chart. Each may be "".
type place struct{ kustomization, chart string }

type foundFile struct {
	path string
	place
}

func (t *tree) walk(folder string, within place) error {
	if t.visited.Has(realPath(folder)) {
		return nil
	}
	t.visited.Insert(realPath(folder))
	entries, err := os.ReadDir(folder)
	if err != nil {
		return fileError(folder, err)
	}
	for _, entry := range entries {
		if entry.Name() == "Chart.yaml" {
			within.chart = cmp.Or(within.chart, folder)
		} else if isKustomization(entry.Name()) && within.kustomization == "" {
			within.kustomization, t.kustomizations = folder, append(t.kustomizations, folder)
		}
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if strings.HasPrefix(entry.Name(), ".") || t.excluded.cover(t.top, path) {
			continue
		}
		if err := t.visit(path, within); err != nil {
			return err
		}
	}
	return nil
}

func (t *tree) visit(path string, within place) error {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return t.walk(path, within)
	}
	t.anyFile = true
	switch {
	case !isManifestName(path):
	case err != nil:
		return fileError(path, err)
	case info.Mode().IsRegular():
		t.files = append(t.files, foundFile{path, within})
	}
	return nil
}

// exclusions are the patterns of --exclude.
type exclusions []*regexp.Regexp

var wildcards = strings.NewReplacer(`\*\*/`, `(?:.*/)?`, `\*\*`, `.*`, `\*`, `[^/]*`, `\?`, `[^/]`)

// compileExclusions makes each pattern match whole names anywhere in a path.
func compileExclusions(patterns []string) (compiled exclusions) {
	for _, pattern := range patterns {
		pattern = strings.Trim(strings.TrimPrefix(filepath.ToSlash(strings.ToValidUTF8(pattern, "")), "./"), "/")
		// Quoted and valid text always compiles.
		compiled = append(compiled, regexp.MustCompile(`(?:^|/)`+wildcards.Replace(regexp.QuoteMeta(pattern))+`(?:/|$)`))
	}
	return compiled
}

// cover reports whether a path in or beside the named folder is excluded. A match within that folder's own name does not count, or
// the two sides of a diff would be read differently.
func (e exclusions) cover(top, path string) bool {
	return slices.ContainsFunc(e, func(pattern *regexp.Regexp) bool {
		relative, _ := filepath.Rel(top, path)
		return pattern.MatchString(filepath.ToSlash(relative)) ||
			pattern.MatchString(filepath.ToSlash(path)) && !pattern.MatchString(filepath.ToSlash(top))
	})
}

func (e exclusions) match(name string) bool {
	return slices.ContainsFunc(e, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
}
