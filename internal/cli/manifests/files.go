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
)

const encodingAdvice = "save the file as UTF-8, or as UTF-16 with a byte-order mark"

var manifestExtensions = []string{".yaml", ".yml", ".json"}

// reader holds the state of one call of Read.
type reader struct {
	stdin io.Reader
	// manifestsIn counts by real path, so that nothing is read twice and a loop of links ends.
	manifestsIn map[string]int
	filesSeen   int
	bytesRead   int
	parser      parser
	documents   []Document
}

func (r *reader) readPath(path string) error {
	filesBefore := r.filesSeen
	var manifests int
	var err error
	info, statErr := os.Stat(path)
	switch {
	case path == "-":
		path = Stdin
		manifests, err = r.once(path, func() (int, error) { return r.readStream(Stdin, r.stdin) })
	case statErr != nil:
		return fileError(path, statErr)
	case info.IsDir():
		manifests, err = r.readFolder(path)
		if err == nil && manifests == 0 && r.filesSeen > filesBefore {
			return fmt.Errorf("%s: the folder has files, but no manifest in any that ends in %s", path,
				strings.Join(manifestExtensions, ", "))
		}
		return err
	default:
		manifests, err = r.readFile(path)
	}
	if err == nil && manifests == 0 {
		return fmt.Errorf("%s: no manifest found: expected YAML or JSON objects with apiVersion, kind and metadata", path)
	}
	return err
}

// once calls read only the first time for each file or folder, and returns its count of manifests every time.
func (r *reader) once(identity string, read func() (int, error)) (int, error) {
	if manifests, seen := r.manifestsIn[identity]; seen {
		return manifests, nil
	}
	r.manifestsIn[identity] = 0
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

func (r *reader) readFolder(folder string) (int, error) {
	return r.once(realPath(folder), func() (int, error) {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return 0, fileError(folder, err)
		}
		total := 0
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), ".") {
				continue
			}
			manifests, err := r.readEntry(filepath.Join(folder, entry.Name()))
			if err != nil {
				return 0, err
			}
			total += manifests
		}
		return total, nil
	})
}

func (r *reader) readEntry(path string) (int, error) {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return r.readFolder(path)
	}
	r.filesSeen++
	switch {
	case !slices.Contains(manifestExtensions, strings.ToLower(filepath.Ext(path))):
		return 0, nil
	case err != nil:
		return 0, fileError(path, err)
	case !info.Mode().IsRegular():
		return 0, nil
	}
	return r.readFile(path)
}

func (r *reader) readFile(path string) (int, error) {
	return r.once(realPath(path), func() (int, error) {
		file, err := os.Open(path)
		if err != nil {
			return 0, fileError(path, err)
		}
		defer file.Close()
		return r.readStream(path, file)
	})
}

// readStream returns the number of manifests, in which a list counts as one even if it is empty.
func (r *reader) readStream(name string, stream io.Reader) (int, error) {
	content, err := io.ReadAll(io.LimitReader(stream, MaxFileBytes+1))
	r.bytesRead += len(content)
	switch {
	case err != nil:
		return 0, fileError(name, err)
	case len(content) > MaxFileBytes:
		return 0, fmt.Errorf("%s: larger than the limit of %d MiB for one file; split it", name, MaxFileBytes>>20)
	case r.bytesRead > MaxTotalBytes:
		return 0, fmt.Errorf("%s: the files together are larger than the limit of %d MiB", name, MaxTotalBytes>>20)
	}
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), content)
	if err != nil {
		return 0, fmt.Errorf("%s:%d: the text is not UTF-8; %s", name, 1+bytes.Count(text, []byte("\n")), encodingAdvice)
	}
	manifests, err := r.readDocuments(name, text)
	if err != nil {
		return 0, fmt.Errorf("%s:%w", name, err)
	}
	return manifests, nil
}

// fileError names the path once, and not the system call.
func fileError(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
