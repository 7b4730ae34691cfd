// Package programs finds the programs of a Kubernetes control plane on this machine, and fetches
// the missing ones into the user's cache folder.
package programs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// BinDirVariable names the environment variable that Finder.BinDir defaults to.
const BinDirVariable = "TENURE_BIN_DIR"

const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	kubectl           = "kubectl"
)

// kubernetesPrograms always come from one folder, so that their versions agree.
var kubernetesPrograms = []string{apiServer, controllerManager, kubectl}

// Set holds the absolute path of each program.
type Set struct {
	Etcd, APIServer, ControllerManager, Kubectl string
	// EtcdVersion, such as "3.7.0", decides how some of its flags are spelled.
	EtcdVersion string
}

func (s *Set) setKubernetesDir(dir string) {
	s.APIServer = filepath.Join(dir, apiServer)
	s.ControllerManager = filepath.Join(dir, controllerManager)
	s.Kubectl = filepath.Join(dir, kubectl)
}

// Finder says where to look. The zero value uses the environment and is silent.
type Finder struct {
	// BinDir is searched before PATH.
	BinDir string
	// CacheDir keeps what was fetched. The default is "tenure" in the user's cache folder.
	CacheDir string
	// Progress is told what is being fetched.
	Progress io.Writer
}

// Find returns all four programs. What is not installed comes from conda-forge if a conda client
// is on PATH, and is built from source otherwise.
func (f Finder) Find(ctx context.Context) (Set, error) {
	set, err := f.Installed(ctx)
	if err != nil || (set.Etcd != "" && set.APIServer != "") {
		return set, err
	}
	cache, err := f.cache()
	if err != nil {
		return Set{}, err
	}
	unlock, err := cache.lock(ctx)
	if err != nil {
		return Set{}, err
	}
	defer unlock()

	// Whoever held the lock may have fetched them.
	set, err = f.Installed(ctx)
	if err != nil {
		return Set{}, err
	}
	if set.APIServer == "" {
		dir, err := fetchKubernetes(ctx, cache)
		if err != nil {
			return Set{}, err
		}
		set.setKubernetesDir(dir)
	}
	if set.Etcd == "" {
		dir, err := cache.fill(ctx, etcdSource.entry, etcdSource.build)
		if err != nil {
			return Set{}, err
		}
		set.Etcd, set.EtcdVersion = filepath.Join(dir, etcd), etcdVersion
	}
	return set, nil
}

// Installed returns the programs that are in BinDir, on PATH or in the cache, in that order of
// preference. It fetches nothing, and leaves the paths of the others empty.
func (f Finder) Installed(ctx context.Context) (Set, error) {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	if binDir := cmp.Or(f.BinDir, os.Getenv(BinDirVariable)); binDir != "" {
		binDir, err := filepath.Abs(binDir)
		if err != nil {
			return Set{}, err
		}
		if err := checkBinDir(binDir); err != nil {
			return Set{}, err
		}
		dirs = slices.Insert(dirs, 0, binDir)
	}
	// A machine without a cache folder can still have everything installed.
	if cache, err := f.cache(); err == nil {
		dirs = append(dirs, cache.path(etcdSource.entry), cache.path(kubernetesSource.entry), cache.path(condaEntry))
	}

	var set Set
	for _, dir := range dirs {
		if !filepath.IsAbs(dir) {
			continue
		}
		if set.APIServer == "" && len(missing(dir, kubernetesPrograms...)) == 0 {
			set.setKubernetesDir(dir)
		}
		if path := filepath.Join(dir, etcd); set.Etcd == "" && isExecutable(path) {
			version, err := usableEtcdVersion(ctx, path)
			if err != nil {
				fmt.Fprintf(f.progress(), "Skipping %s: %v\n", path, err)
				continue
			}
			set.Etcd, set.EtcdVersion = path, version
		}
	}
	return set, nil
}

func (f Finder) progress() io.Writer { return cmp.Or(f.Progress, io.Discard) }

// checkBinDir fails if the given folder is incomplete, since the search would otherwise skip it silently.
func checkBinDir(dir string) error {
	if _, err := os.Stat(dir); err != nil {
		return fmt.Errorf("the folder of control plane programs: %w", err)
	}
	absent := missing(dir, kubernetesPrograms...)
	onlyEtcd := len(absent) == len(kubernetesPrograms) && isExecutable(filepath.Join(dir, etcd))
	if len(absent) > 0 && !onlyEtcd {
		return fmt.Errorf("the folder of control plane programs, %s, lacks %s", dir, strings.Join(absent, ", "))
	}
	return nil
}

func missing(dir string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return isExecutable(filepath.Join(dir, name)) })
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// oldestEtcd is the first release whose progress notifications the API server trusts for streaming lists.
var oldestEtcd = version.MustParseGeneric("3.5.13")

func usableEtcdVersion(ctx context.Context, path string) (string, error) {
	output, err := exec.CommandContext(ctx, path, "--version").Output()
	if err != nil {
		return "", fmt.Errorf("asking for its version: %w", err)
	}
	firstLine, _, _ := strings.Cut(string(output), "\n")
	found, err := version.ParseGeneric(strings.TrimPrefix(firstLine, "etcd Version:"))
	if err != nil {
		return "", fmt.Errorf("reading its version: %w", err)
	}
	if found.LessThan(oldestEtcd) {
		return "", fmt.Errorf("version %s is older than %s", found, oldestEtcd)
	}
	return found.String(), nil
}
