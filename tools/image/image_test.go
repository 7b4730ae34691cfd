package main

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"debug/elf"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func filesOf(content io.Reader) map[string][]byte {
	files, archive := map[string][]byte{}, tar.NewReader(content)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		files[header.Name] = must(io.ReadAll(archive))
	}
	return files
}

func TestTheImageIsPushedAndArchived(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	o := options{
		program: "testdata/hello", name: server.Listener.Addr().String() + "/hello:1", platforms: "linux/" + runtime.GOARCH,
		archive: filepath.Join(t.TempDir(), "dist", "image.tar"), push: true,
	}
	var digests []v1.Hash
	for range 2 {
		if err := run(t.Context(), o); err != nil {
			t.Fatal(err)
		}
		digests = append(digests, must(remote.Head(must(name.NewTag(o.name)))).Digest)
	}
	if digests[0] != digests[1] {
		t.Errorf("two builds have the digests %s", digests)
	}
	listed := string(filesOf(bytes.NewReader(must(os.ReadFile(o.archive))))["index.json"])
	if !strings.Contains(listed, digests[0].String()) || !strings.Contains(listed, o.name) {
		t.Errorf("the archive lists %s", listed)
	}

	image := must(remote.Image(must(name.NewTag(o.name)), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH})))
	if config := must(image.ConfigFile()).Config; config.User != "65532:65532" || !slices.Equal(config.Entrypoint, []string{"/usr/local/bin/hello"}) {
		t.Errorf("the configuration is %+v", config)
	}
	files := filesOf(mutate.Extract(image))
	if libraries := must(must(elf.NewFile(bytes.NewReader(files["usr/local/bin/hello"]))).ImportedLibraries()); len(libraries) > 0 {
		t.Errorf("the binary needs %s", libraries)
	}
	if !x509.NewCertPool().AppendCertsFromPEM(files["etc/ssl/certs/ca-certificates.crt"]) {
		t.Error("the image has no authorities")
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, o := range map[string]options{
		"must look like registry":    {program: "testdata/hello", name: "tenure:1", platforms: "linux/amd64", archive: "unused"},
		"must look like linux/amd64": {program: "testdata/hello", name: "registry.invalid/tenure:1", platforms: "amd64", archive: "unused"},
		"-archive or -push":          {program: "testdata/hello", name: "registry.invalid/tenure:1", platforms: "linux/amd64"},
	} {
		if err := run(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
