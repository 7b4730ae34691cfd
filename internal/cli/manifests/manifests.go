// Package manifests reads manifests as kubectl does, and validates each as the API server's schema would.
package manifests

import (
	"errors"
	"fmt"
	"io"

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
	// Problems are the reasons why the API server would reject the document, before any webhook sees it.
	Problems []Problem

	// lines is called only when a line is asked for, since it parses the document again.
	lines func() *lineTree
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
		errs = append(errs, fmt.Errorf("%s:%d: %s %q: %s", d.File, d.LineOf(problem.Field), kind, d.Object.GetName(), problem))
	}
	return errors.Join(errs...)
}

// LineOf returns the line of a field, or of the nearest enclosing one that is written down.
func (d Document) LineOf(path string) int {
	if d.lines == nil {
		return d.Line
	}
	return d.lines().at(path).line
}

// Read returns the objects in files, in folders and their subfolders, and for "-" in stdin.
// It fails on what cannot be read at all. An object that merely is invalid comes with an Err.
func Read(paths []string, stdin io.Reader) ([]Document, error) {
	r := reader{stdin: stdin, manifestsIn: map[string]int{}, parser: parser{names: map[string]string{}}}
	for _, path := range paths {
		if err := r.readPath(path); err != nil {
			return nil, err
		}
	}
	return r.documents, nil
}
