package main

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// publish joins the platforms' images in one index, writes and pushes it as asked, and prints its name with its digest.
func publish(ctx context.Context, o options, tag name.Tag, folder string, images []v1.Image) error {
	var index v1.ImageIndex = empty.Index
	for _, image := range images {
		config, err := image.ConfigFile()
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: config.Platform()}})
	}
	if o.archive != "" {
		if err := writeArchive(o.archive, tag, folder, index); err != nil {
			return fmt.Errorf("writing %s: %w", o.archive, err)
		}
	}
	if o.push {
		if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
			return fmt.Errorf("pushing %s: %w", tag, err)
		}
	}
	digest, err := index.Digest()
	if err == nil {
		_, err = fmt.Printf("%s@%s\n", tag, digest)
	}
	return err
}

func writeArchive(path string, tag name.Tag, folder string, index v1.ImageIndex) error {
	written, err := layout.Write(folder, empty.Index)
	if err != nil {
		return err
	}
	names := map[string]string{"io.containerd.image.name": tag.String(), "org.opencontainers.image.ref.name": tag.TagStr()}
	if err := errors.Join(written.AppendIndex(index, layout.WithAnnotations(names)), os.MkdirAll(filepath.Dir(path), 0o750)); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(file)
	return errors.Join(archive.AddFS(os.DirFS(folder)), archive.Close(), file.Close())
}
