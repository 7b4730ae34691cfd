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

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var manifestExtensions = []string{".yaml", ".yml", ".json"}

// reader holds the state of one call of Read.
type reader struct {
	kinds *kinds
	stdin io.Reader
	// memo may be nil.
	memo      *Memo
	backwards bool
	// manifestsIn counts by real path, so that nothing is read twice and a loop of links ends.
	manifestsIn map[string]int
	filesSeen   int
	bytesRead   int
	converter   converter
	documents   []Document
}

func (r *reader) readPath(path string) error {
	filesBefore := r.filesSeen
	var manifests int
	var err error
	switch info, statErr := os.Stat(path); {
	case path == "-":
		path = Stdin
		manifests, err = r.once(path, func() (int, error) { return r.readStream(Stdin, r.stdin, true) })
	case statErr != nil:
		return fileError(path, statErr)
	case info.IsDir():
		if manifests, err = r.readFolder(path); err == nil && manifests == 0 && r.filesSeen > filesBefore {
			return fmt.Errorf("%s: the folder has files, but no manifest in any that ends in %s", path, strings.Join(manifestExtensions, ", "))
		}
		return err
	default:
		manifests, err = r.readFile(path, true)
	}
	if err == nil && manifests == 0 {
		return fmt.Errorf("%s: no manifest found: expected YAML or JSON objects with apiVersion, kind and metadata", path)
	}
	return err
}

// once returns what read counted the first time that it met the file or folder.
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
		if r.backwards {
			slices.Reverse(entries)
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
	return r.readFile(path, false)
}

func (r *reader) readFile(path string, named bool) (int, error) {
	return r.once(realPath(path), func() (int, error) {
		file, err := os.Open(path)
		if err != nil {
			return 0, fileError(path, err)
		}
		defer file.Close()
		return r.readStream(path, file, named)
	})
}

// readStream returns the number of manifests, in which a list counts as one even if it is empty.
func (r *reader) readStream(name string, stream io.Reader, named bool) (int, error) {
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
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return 0, fileError(name, err)
	}

	manifests, err := r.recall(name, text)
	if err == nil {
		return manifests, nil
	}
	if !named && !r.kinds.mentionedIn(bytes.ReplaceAll(text, []byte{0}, nil)) {
		// The faults of a file that merely lies beside the manifests are not ours to report.
		return 0, nil
	}
	return 0, fmt.Errorf("%s:%w", name, err)
}

// fileError names the path once, and not the system call.
func fileError(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
