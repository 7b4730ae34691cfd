package programs

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
)

const (
	condaVersion = "1.34.3"
	condaEntry   = "kubernetes-conda-" + condaVersion
)

// conda is the path of micromamba, mamba or conda, which take the same arguments.
type conda string

func findConda() (conda, bool) {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return conda(path), true
		}
	}
	return "", false
}

// install keeps only the programs: they need nothing else from their environment.
func (c conda) install(ctx context.Context, job job) error {
	prefix := filepath.Join(job.workDir, "environment")
	command := exec.Command(string(c), "create", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge",
		"kubernetes-server="+condaVersion, "kubernetes-client="+condaVersion)
	if err := job.run(ctx, "Fetching Kubernetes "+condaVersion+" from conda-forge", command); err != nil {
		return err
	}
	for _, name := range kubernetesPrograms {
		if err := os.Rename(filepath.Join(prefix, "bin", name), filepath.Join(job.outputDir, name)); err != nil {
			return err
		}
	}
	return nil
}
