package manifests

import (
	"crypto/sha256"
	"io"
	"os"
	"slices"
	"sync"
)

// Memo lets several reads decode a file's content once, as suits two versions of one folder. They
// then share its objects, and must not change them. The zero value is ready, for concurrent use.
type Memo struct {
	mutex sync.Mutex
	files map[[sha256.Size]byte]decodedFile
}

type decodedFile struct {
	documents []Document
	manifests int
}

// Read is the package's Read.
func (m *Memo) Read(paths []string, stdin io.Reader) ([]Document, error) {
	return (&reader{memo: m, stdin: stdin}).readAll(paths)
}

// Prepare decodes a folder from its end, so that it and a Read from the start each do half of the work.
func (m *Memo) Prepare(path string) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		// The Read that follows reports any fault.
		_, _ = (&reader{memo: m, backwards: true}).readAll([]string{path})
	}
}

// recall is readDocuments, for content that the reader's memo may have.
func (r *reader) recall(file string, text []byte) (int, error) {
	if r.memo == nil {
		return r.readDocuments(file, text)
	}
	digest, start := sha256.Sum256(text), len(r.documents)
	r.memo.mutex.Lock()
	known, found := r.memo.files[digest]
	r.memo.mutex.Unlock()
	if found {
		for _, document := range known.documents {
			document.File = file
			r.documents = append(r.documents, document)
		}
		return known.manifests, nil
	}

	manifests, err := r.readDocuments(file, text)
	if err == nil {
		r.memo.mutex.Lock()
		defer r.memo.mutex.Unlock()
		if r.memo.files == nil {
			r.memo.files = map[[sha256.Size]byte]decodedFile{}
		}
		r.memo.files[digest] = decodedFile{slices.Clone(r.documents[start:]), manifests}
	}
	return manifests, err
}
