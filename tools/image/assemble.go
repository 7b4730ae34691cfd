package main

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"errors"
	"io"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// user is a number, so that a kubelet can see that it is not root.
const user = "65532:65532"

// assemble records no time, so the same binary gives the same digest.
func assemble(binary, architecture, source string) (v1.Image, error) {
	program, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	entrypoint := "/usr/local/bin/" + filepath.Base(binary)

	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	for _, folder := range []string{"etc/", "etc/ssl/", "etc/ssl/certs/", "usr/", "usr/local/", "usr/local/bin/"} {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: folder, Mode: 0o755}))
	}
	add := func(name string, mode int64, content []byte) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content))}); err != nil {
			return err
		}
		_, err := archive.Write(content)
		return err
	}
	if err := errors.Join(
		err, add("etc/ssl/certs/ca-certificates.crt", 0o644, authorities()), add(entrypoint[1:], 0o755, program), archive.Close(),
	); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}

	config := &v1.ConfigFile{OS: "linux", Architecture: architecture, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{
		User: user, Entrypoint: []string{entrypoint}, Env: []string{"PATH=/usr/local/bin"},
		Labels: map[string]string{"org.opencontainers.image.licenses": "Apache-2.0"},
	}}
	if source != "" {
		config.Config.Labels["org.opencontainers.image.source"] = source
	}
	blank := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(blank, config)
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

// authorities returns Mozilla's, which NetBird's management server needs. PEM cannot say that one is only partly trusted, so
// such a one is left out.
func authorities() (all []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			all = append(all, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return all
}
