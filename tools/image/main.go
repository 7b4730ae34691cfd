// Command image builds the OCI image of a Go program with Go alone. It has no base: only the static binary and the public authorities.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

type options struct {
	program, name, platforms, source, archive string
	push                                      bool
}

func main() {
	var o options
	flag.StringVar(&o.program, "program", "", "the folder of the main package, whose name the binary gets")
	flag.StringVar(&o.name, "name", "", "the image's repository and tag")
	flag.StringVar(&o.platforms, "platforms", "linux/amd64", "the platforms, separated by commas")
	flag.StringVar(&o.source, "source", "", "the URL of the source, for the image's label")
	flag.StringVar(&o.archive, "archive", "", "a file to write the image to, as a tar of an OCI layout")
	flag.BoolVar(&o.push, "push", false, "push the image, with the login in Docker's or Podman's configuration file")
	flag.Parse()
	if err := run(context.Background(), o); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	// Without the strictness, a name with no registry would be pushed to Docker Hub.
	tag, err := name.NewTag(o.name, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("the name %q must look like registry.example.com/tenure:tag: %w", o.name, err)
	}
	if o.program == "" || o.archive == "" && !o.push {
		return errors.New("give -program, and -archive or -push")
	}
	work, err := os.MkdirTemp("", "image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)

	var images []v1.Image
	for text := range strings.SplitSeq(o.platforms, ",") {
		system, architecture, _ := strings.Cut(strings.TrimSpace(text), "/")
		if system != "linux" || architecture == "" {
			return fmt.Errorf("the platform %q must look like linux/amd64", text)
		}
		binary := filepath.Join(work, architecture, filepath.Base(o.program))
		if err := compile(ctx, o.program, architecture, binary); err != nil {
			return err
		}
		image, err := assemble(binary, architecture, o.source)
		if err != nil {
			return err
		}
		images = append(images, image)
	}
	return publish(ctx, o, tag, filepath.Join(work, "layout"), images)
}

func compile(ctx context.Context, program, architecture, binary string) error {
	// Go takes the binary's version from the checkout, even if GOFLAGS says not to.
	command := exec.CommandContext(ctx, "go", "build", "-C", program, "-trimpath", "-buildvcs=auto", "-ldflags=-s -w", "-o", binary, ".")
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+architecture)
	command.Stderr = os.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("compiling for linux/%s: %w", architecture, err)
	}
	return nil
}
