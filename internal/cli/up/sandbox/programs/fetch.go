package programs

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// These follow controlplane.mod.
const (
	etcdVersion       = "3.7.0"
	kubernetesMinor   = "37"
	kubernetesVersion = "v1." + kubernetesMinor + ".2"
)

const (
	condaVersion = "1.34.3"
	condaEntry   = "kubernetes-conda-" + condaVersion
)

// A plain build of Kubernetes calls itself v0.0.0, which clients and the server itself reject.
const linkerFlags = "-s -w -X k8s.io/component-base/version.gitVersion=" + kubernetesVersion +
	" -X k8s.io/component-base/version.gitMajor=1 -X k8s.io/component-base/version.gitMinor=" + kubernetesMinor

// The module that pins the sources. Under its usual file names it could not be embedded.
var (
	//go:embed controlplane.mod
	goMod []byte
	//go:embed controlplane.sum
	goSum []byte
)

// source is a cache entry that is built from Go modules.
type source struct {
	entry    string
	duration string
	programs []mainPackage
}

type mainPackage struct{ name, importPath string }

var (
	etcdSource = source{
		entry:    "etcd-v" + etcdVersion,
		duration: "about a minute",
		programs: []mainPackage{{etcd, "go.etcd.io/etcd/server/v3"}},
	}
	kubernetesSource = source{
		entry:    "kubernetes-" + kubernetesVersion,
		duration: "about ten minutes on two cores",
		programs: []mainPackage{
			{apiServer, "k8s.io/kubernetes/cmd/kube-apiserver"},
			{controllerManager, "k8s.io/kubernetes/cmd/kube-controller-manager"},
			{kubectl, "k8s.io/kubernetes/cmd/kubectl"},
		},
	}
)

func (s source) build(ctx context.Context, cache cache) error {
	goTool, err := exec.LookPath("go")
	if err != nil {
		return fmt.Errorf("%s is not installed, and building it needs Go on PATH; or set %s to a folder that holds it",
			s.entry, BinDirVariable)
	}
	if err := errors.Join(
		os.WriteFile(filepath.Join(cache.workDir(), "go.mod"), goMod, 0o600),
		os.WriteFile(filepath.Join(cache.workDir(), "go.sum"), goSum, 0o600),
	); err != nil {
		return err
	}
	fmt.Fprintf(cache.progress, "Building %s from source. This happens once, and takes %s.\n", s.entry, s.duration)
	for _, program := range s.programs {
		command := exec.Command(goTool, "build", "-mod=readonly", "-buildvcs=false", "-ldflags", linkerFlags,
			"-o", filepath.Join(cache.outputDir(), program.name), program.importPath)
		// The caller's workspace and target platform are not meant for this build.
		command.Env = append(os.Environ(), "GOWORK=off", "GOOS=", "GOARCH=")
		if err := cache.run(ctx, "Compiling "+program.name, command); err != nil {
			return err
		}
	}
	return nil
}

// conda is the path of micromamba, mamba or conda, which take the same arguments.
type conda string

// fetchKubernetes prefers conda-forge to a build from source.
func fetchKubernetes(ctx context.Context, cache cache) (string, error) {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		dir, err := cache.fill(ctx, condaEntry, conda(path).install)
		if err == nil || ctx.Err() != nil {
			return dir, err
		}
		fmt.Fprintf(cache.progress, "Falling back to a build from source: %v\n", err)
		break
	}
	return cache.fill(ctx, kubernetesSource.entry, kubernetesSource.build)
}

// install keeps only the programs: they need nothing else from their environment.
func (c conda) install(ctx context.Context, cache cache) error {
	prefix := filepath.Join(cache.workDir(), "environment")
	command := exec.Command(string(c), "create", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge",
		"kubernetes-server="+condaVersion, "kubernetes-client="+condaVersion)
	if err := cache.run(ctx, "Fetching Kubernetes "+condaVersion+" from conda-forge", command); err != nil {
		return err
	}
	for _, name := range kubernetesPrograms {
		if err := os.Rename(filepath.Join(prefix, "bin", name), filepath.Join(cache.outputDir(), name)); err != nil {
			return err
		}
	}
	return nil
}
