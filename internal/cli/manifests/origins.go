package manifests

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
)

// This file leads from a rendered object back to where its fields are written.

// sourceFile is one that Kustomize has read.
type sourceFile struct {
	path      string
	text      []byte
	documents []parsed
}

func (run *rendering) addAll(resources resmap.ResMap) error {
	byPath, patches := map[string]sourceFile{}, new([]sourceFile)
	for _, file := range run.files {
		byPath[file.path] = file
	}
	origins := map[string]bool{}
	root, _ := filepath.Rel(run.top, run.root)
	run.reader.roots = append(run.reader.roots, filepath.ToSlash(root))
	for _, rendered := range resources.Resources() {
		origin, _ := rendered.GetOrigin()
		origin = cmp.Or(origin, &resource.Origin{})
		file := filepath.Join(run.root, cmp.Or(origin.Path, origin.ConfiguredIn))
		origins[file] = origin.Path != ""
		parts, err := run.parse(rendered)
		if err != nil {
			return fmt.Errorf("%s: once rendered: %w", file, err)
		}
		fields, _ := parts.value.(object)
		if run.reader.skipsEncrypted(file, fields) {
			continue
		}
		written := byPath[file].find(rendered.GetKind(), rendered.GetName())
		document := Document{
			File: file, Line: written.firstLine(), Root: filepath.ToSlash(root),
			lines: sync.OnceValue(written.lines), rendered: sync.OnceValue(parts.lines), patches: patches,
		}
		if err := run.reader.add(document, fields); err != nil {
			return fmt.Errorf("%s:%w", file, err)
		}
	}
	*patches = slices.DeleteFunc(run.files, func(file sourceFile) bool { return origins[file.path] })
	return nil
}

func (run *rendering) parse(rendered *resource.Resource) (parsed, error) {
	if err := rendered.SetOrigin(nil); err != nil {
		return parsed{}, err
	}
	text, err := rendered.MarshalJSON()
	if err != nil {
		return parsed{}, err
	}
	parts := parsed{source: source{text, 1}}
	return parts, parts.decode(text)
}

// find returns the document that an object came from. Kustomize may have added to its name.
func (f sourceFile) find(kind, name string) source {
	best, longest := source{line: 1}, -1
	for _, document := range f.documents {
		fields, _ := document.value.(object)
		metadata, _ := fields["metadata"].(object)
		written, _ := metadata["name"].(string)
		if !strings.Contains(name, written) {
			written = ""
		}
		if typeOf(fields).Kind == kind && len(written) > longest {
			best, longest = document.source, len(written)
		}
	}
	return best
}

// patched finds the patch that sets a field, by the first line that has its value or else its name.
func (d Document) patched(path string) (file string, line int, found bool) {
	if d.rendered == nil || len(segments(path)) == 0 {
		return "", 0, false
	}
	parts, rendered, written := segments(path), d.rendered().at(path), d.lines().at(path)
	if !written.present {
		written = nil
	}
	name, value, differs := rendered.firstDifference(parts[len(parts)-1], written)
	if !rendered.present || !differs {
		return "", 0, false
	}
	// A patch that names the object, or lies beside it, is likelier to be the one.
	patches := slices.Clone(*d.patches)
	rank := func(patch sourceFile) int {
		if bytes.Contains(patch.text, []byte(d.Object.GetName())) || filepath.Dir(patch.path) == filepath.Dir(d.File) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(patches, func(a, b sourceFile) int { return rank(a) - rank(b) })
	for _, word := range slices.DeleteFunc([]string{value, name}, func(word string) bool { return len(word) < 2 || word == "true" }) {
		whole := regexp.MustCompile(`(?:^|[^\w-])(` + regexp.QuoteMeta(strings.ToValidUTF8(word, "")) + `)(?:[^\w-]|$)`)
		for _, patch := range patches {
			if at := whole.FindSubmatchIndex(patch.text); at != nil {
				return patch.path, source{patch.text, 1}.from(at[2]).line, true
			}
		}
	}
	return "", 0, false
}

// firstDifference returns a field at or below a tree that another lacks, or has another value for. That may be nil.
func (t *lineTree) firstDifference(name string, other *lineTree) (_, value string, differs bool) {
	if other == nil || t.value != other.value {
		return name, t.value, true
	}
	for _, key := range slices.Sorted(maps.Keys(t.children)) {
		if name, value, differs := t.children[key].firstDifference(key, other.children[key]); differs {
			return name, value, true
		}
	}
	return "", "", false
}
