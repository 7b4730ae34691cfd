// Package manifests reads manifests as kubectl does, and validates each as the API server's schema would.
package manifests

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Limits on what one call of Read accepts.
const (
	// MaxFileBytes bounds one file, or standard input.
	MaxFileBytes = 16 << 20
	// MaxTotalBytes bounds all files together.
	MaxTotalBytes = 128 << 20
	// MaxDepth bounds the nesting of mappings and lists.
	MaxDepth = 100
	// MaxAliasBytes bounds what all aliases together expand to.
	MaxAliasBytes = 16 << 20
)

// Stdin is the File of documents that were read from the path "-".
const Stdin = "<stdin>"

// Document is one object of a manifest.
type Document struct {
	// Object is typed where the kind is known, and otherwise a *metav1.PartialObjectMetadata.
	// Its TypeMeta is set. If there are Problems, it may lack what could not be decoded.
	Object client.Object
	// JSON is the object as the API server would pass it to a webhook. Tenure's own kinds are pruned and
	// defaulted, and a v1beta1 Tenant is converted. Other kinds are as written, without Kubernetes' defaults.
	JSON []byte
	File string
	Line int
	// Root is the folder of the kustomization that was rendered, relative to the one path that was named, or "".
	Root string
	// Problems are the reasons why the API server would reject the document, before any webhook sees it.
	Problems []Problem

	// lines is called only when a line is asked for, since it parses the document again.
	lines func() *lineTree
	// With Kustomize, rendered is the tree of the result, and patches are the files that may have changed it.
	rendered func() *lineTree
	patches  *[]sourceFile
}

// Problem is one error in a document.
type Problem struct {
	// Field is a path such as spec.owners[0].kind. It is empty if no one field is at fault.
	Field string
	// Detail says what is wrong with the field.
	Detail string
	// Unknown is true for a field that the kind does not have. The rest of the object is intact.
	Unknown bool
}

func (p Problem) String() string {
	if p.Field == "" {
		return p.Detail
	}
	return p.Field + ": " + p.Detail
}

// Err returns the Problems, each with its file and line, or nil if there are none.
func (d Document) Err() error {
	var errs []error
	for _, problem := range d.Problems {
		kind := d.Object.GetObjectKind().GroupVersionKind().Kind
		file, line := d.Locate(problem.Field)
		errs = append(errs, fmt.Errorf("%s:%d: %s %q: %s", file, line, kind, d.Object.GetName(), problem))
	}
	return errors.Join(errs...)
}

// Locate returns the file and line of a field, or of the nearest enclosing one that is written down.
func (d Document) Locate(path string) (file string, line int) {
	if file, line, found := d.patched(path); found {
		return file, line
	}
	return d.File, d.lineOf(path)
}

func (d Document) lineOf(path string) int {
	if d.lines == nil {
		return d.Line
	}
	return d.lines().at(path).line
}

// Input is what Read has found.
type Input struct {
	Documents []Document
	// Notes name what was skipped and bears on no answer. Gaps name what was skipped and may.
	Notes, Gaps []string

	// roots are the kustomizations that were rendered, even to nothing.
	roots []string
}

// Objects returns those of the documents, whatever their problems.
func (in Input) Objects() []client.Object {
	objects := make([]client.Object, len(in.Documents))
	for i, document := range in.Documents {
		objects[i] = document.Object
	}
	return objects
}

// Paths say what to read.
type Paths struct {
	// Files are files, folders, and "-" for Stdin. Each of the Kustomizations is a folder that must have one.
	Files, Kustomizations []string
	// Exclude has patterns for what to leave out of folders and kustomizations.
	Exclude []string
	Stdin   io.Reader
}

// Read fails on what cannot be read at all. An object that merely is invalid comes with an Err.
func Read(paths Paths) (Input, error) {
	r := reader{
		stdin: paths.Stdin, excluded: compileExclusions(paths.Exclude), manifestsIn: map[string]int{}, rendered: sets.New[string](),
		parser: parser{names: map[string]string{}},
	}
	for _, folder := range paths.Kustomizations {
		if kustomizationIn(folder) == "" {
			return Input{}, fmt.Errorf("%s: not a folder with a kustomization.yaml", folder)
		}
	}
	all := slices.Concat(paths.Files, paths.Kustomizations)
	for _, named := range all {
		before := len(r.Documents)
		if err := r.readPath(named); err != nil {
			return Input{}, err
		}
		for i := before; i < len(r.Documents) && len(all) > 1; i++ {
			if document := &r.Documents[i]; document.Root != "" {
				document.Root = filepath.Join(named, document.Root)
			}
		}
	}
	return r.Input, nil
}
