package manifests

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/util/sets"
)

const encodingAdvice = "save the file as UTF-8, or as UTF-16 with a byte-order mark"

var manifestExtensions = []string{".yaml", ".yml", ".json"}

// reader holds the state of one call of Read.
type reader struct {
	Input

	stdin    io.Reader
	excluded exclusions
	// manifestsIn counts by real path, so that nothing is read twice.
	manifestsIn map[string]int
	// rendered has the real paths of what kustomizations have used.
	rendered  sets.Set[string]
	bytesRead int
	parser    parser
}

func (r *reader) readPath(path string) error {
	var manifests int
	var err error
	info, statErr := os.Stat(path)
	switch {
	case path == "-":
		path = Stdin
		manifests, err = r.once(path, func() (int, error) {
			text, err := r.readText(Stdin, r.stdin)
			if err != nil {
				return 0, err
			}
			return r.readDocuments(Stdin, text)
		})
	case statErr != nil:
		return fileError(path, statErr)
	case info.IsDir():
		return r.readFolder(path)
	case isKustomization(filepath.Base(path)):
		return r.readFolder(filepath.Dir(path))
	default:
		manifests, err = r.readFile(path, nil)
	}
	if err == nil && manifests == 0 {
		return fmt.Errorf("%s: no manifest found: expected YAML or JSON objects with apiVersion, kind and metadata", path)
	}
	return err
}

// once calls read only the first time for each file, and returns its count of manifests every time.
func (r *reader) once(identity string, read func() (int, error)) (int, error) {
	if manifests, seen := r.manifestsIn[identity]; seen {
		return manifests, nil
	}
	manifests, err := read()
	r.manifestsIn[identity] = manifests
	return manifests, err
}

// realPath falls back on the name given, since a pipe such as /dev/fd/63 has no other.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// readFolder renders the kustomizations that no other uses, and then reads the files that are outside all of them.
func (r *reader) readFolder(folder string) error {
	found := tree{top: folder, excluded: r.excluded, visited: sets.New[string]()}
	if err := found.walk(folder, place{}); err != nil {
		return err
	}
	total := 0
	for _, root := range rootsAmong(found.kustomizations) {
		manifests, err := r.once(realPath(root), func() (int, error) { return 1, r.render(folder, root) })
		if err != nil {
			return err
		}
		total += manifests
	}
	for _, file := range found.files {
		if r.rendered.Len() > 0 && r.rendered.Has(realPath(file.path)) {
			continue
		}
		manifests, err := r.readFile(file.path, &file.place)
		if err != nil {
			return err
		}
		total += manifests
	}
	if total == 0 && found.anyFile && len(r.Gaps) == 0 {
		return fmt.Errorf("%s: the folder has files, but no manifest in any that ends in %s", folder, strings.Join(manifestExtensions, ", "))
	}
	return nil
}

// readFile returns the number of manifests, in which a list counts as one even if it is empty. A file that was found in a folder
// has a place, and may be skipped. One that was named is not.
func (r *reader) readFile(path string, found *place) (int, error) {
	return r.once(realPath(path), func() (int, error) {
		text, err := r.load(path)
		if found != nil && err == nil && r.skips(path, text, *found) {
			return 0, nil
		}
		manifests, before := 0, len(r.Documents)
		if err == nil {
			manifests, err = r.readDocuments(path, text)
		}
		if _, located := errors.AsType[lineError](err); located && found != nil && !mentionsTenancy(text) {
			r.Documents = r.Documents[:before]
			r.note("%s is skipped, since it names nothing of tenancy and is no valid manifest: %v", path, err)
			return 0, nil
		}
		return manifests, err
	})
}

func (r *reader) load(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fileError(path, err)
	}
	defer file.Close()
	return r.readText(path, file)
}

// readText returns UTF-8. If the content is not valid, it comes with the error.
func (r *reader) readText(name string, stream io.Reader) ([]byte, error) {
	content, err := r.readBytes(name, stream)
	if err != nil {
		return nil, err
	}
	return decodeText(name, content)
}

func (r *reader) readBytes(name string, stream io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(stream, MaxFileBytes+1))
	r.bytesRead += len(content)
	switch {
	case err != nil:
		return nil, fileError(name, err)
	case len(content) > MaxFileBytes:
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB for one file; split it", name, MaxFileBytes>>20)
	case r.bytesRead > MaxTotalBytes:
		return nil, fmt.Errorf("%s: the files together are larger than the limit of %d MiB", name, MaxTotalBytes>>20)
	}
	return content, nil
}

func decodeText(name string, content []byte) ([]byte, error) {
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), content)
	if err != nil {
		return content, fmt.Errorf("%s:%w", name, errorAt(1+bytes.Count(text, []byte("\n")), "the text is not UTF-8; %s", encodingAdvice))
	}
	return text, nil
}

func isManifestName(name string) bool {
	return slices.Contains(manifestExtensions, strings.ToLower(filepath.Ext(name)))
}

// fileError names the path once, and not the system call.
func fileError(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
