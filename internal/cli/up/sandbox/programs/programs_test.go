package programs

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

const (
	recentEtcd = `echo "etcd Version: 3.5.13"`
	// fakeGo writes a program to the path after -o, and counts its runs beside itself.
	fakeGo = `echo run >> "$0.runs"; while [ "$1" != -o ]; do shift; done
printf '#!/bin/sh\necho "etcd Version: 3.7.0"\n' > "$2"; /bin/chmod +x "$2"`
	fakeConda = `/bin/mkdir -p "$4/bin"; for name in kube-apiserver kube-controller-manager kubectl; do /bin/cp "$0" "$4/bin/$name"; done`
)

type scripts map[string]string

var wholeKubernetes = scripts{apiServer: "", controllerManager: "", kubectl: ""}

func folderOf(t *testing.T, contents ...scripts) string {
	t.Helper()
	dir := t.TempDir()
	for _, content := range contents {
		for name, body := range content {
			if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+body+"\n"), 0o700); err != nil {
				t.Fatal(err)
			}
		}
	}
	return dir
}

func finderWithPath(t *testing.T, dirs ...string) Finder {
	t.Helper()
	t.Setenv(BinDirVariable, "")
	t.Setenv("PATH", strings.Join(dirs, string(os.PathListSeparator)))
	return Finder{CacheDir: t.TempDir()}
}

func wantFound(t *testing.T, finder Finder, etcdDir, kubernetesDir string) {
	t.Helper()
	want := Set{Etcd: filepath.Join(etcdDir, etcd)}
	want.setKubernetesDir(kubernetesDir)
	got, err := finder.Find(t.Context())
	want.EtcdVersion = got.EtcdVersion
	if err != nil || got != want || got.EtcdVersion == "" {
		t.Errorf("Find = %+v, %v; want %+v", got, err, want)
	}
}

func wantFailure(t *testing.T, finder Finder, text string) {
	t.Helper()
	if _, err := finder.Find(t.Context()); err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("Find gave %v, want an error with %q", err, text)
	}
}

func TestFlagBeatsVariableBeatsPath(t *testing.T) {
	complete := func() string { return folderOf(t, wholeKubernetes, scripts{etcd: recentEtcd}) }
	onPath, byVariable, byFlag := complete(), complete(), complete()
	finder := finderWithPath(t, onPath)
	wantFound(t, finder, onPath, onPath)
	t.Setenv(BinDirVariable, byVariable)
	wantFound(t, finder, byVariable, byVariable)
	finder.BinDir = byFlag
	wantFound(t, finder, byFlag, byFlag)
}

func TestLoneKubectlAndOldEtcdArePassedOver(t *testing.T) {
	old := folderOf(t, scripts{kubectl: "", etcd: `echo "etcd Version: 3.5.12"`})
	good := folderOf(t, wholeKubernetes, scripts{etcd: recentEtcd})
	wantFound(t, finderWithPath(t, old, good), good, good)
}

func TestIncompleteBinDirIsRefused(t *testing.T) {
	finder := finderWithPath(t)
	finder.BinDir = folderOf(t, scripts{apiServer: "", kubectl: "", etcd: recentEtcd})
	wantFailure(t, finder, "lacks kube-controller-manager")
	finder.BinDir = filepath.Join(finder.BinDir, "absent")
	wantFailure(t, finder, "absent")
}

func TestCondaComesBeforeSource(t *testing.T) {
	finder := finderWithPath(t, folderOf(t, scripts{"go": fakeGo, "micromamba": fakeConda}))
	wantFound(t, finder, filepath.Join(finder.CacheDir, etcdSource.entry), filepath.Join(finder.CacheDir, condaEntry))
}

func TestFailedCondaFallsBackToSource(t *testing.T) {
	finder := finderWithPath(t, folderOf(t, scripts{"go": fakeGo, "conda": "echo no such package; exit 1"}))
	var progress bytes.Buffer
	finder.Progress = &progress
	wantFound(t, finder, filepath.Join(finder.CacheDir, etcdSource.entry), filepath.Join(finder.CacheDir, kubernetesSource.entry))
	if !strings.Contains(progress.String(), "no such package") {
		t.Errorf("the cause is not shown:\n%s", &progress)
	}
}

func TestSimultaneousFindersBuildOnce(t *testing.T) {
	tools := folderOf(t, scripts{"go": fakeGo})
	finder := finderWithPath(t, tools)
	var finders sync.WaitGroup
	for range 3 {
		finders.Go(func() {
			wantFound(t, finder, filepath.Join(finder.CacheDir, etcdSource.entry), filepath.Join(finder.CacheDir, kubernetesSource.entry))
		})
	}
	finders.Wait()
	if runs, _ := os.ReadFile(filepath.Join(tools, "go.runs")); bytes.Count(runs, []byte("run")) != 4 {
		t.Errorf("want one build of each of four programs, got:\n%s", runs)
	}
}

func TestFailedBuildLeavesNoEntry(t *testing.T) {
	finder := finderWithPath(t, folderOf(t, scripts{"go": fakeGo + "\ncase $2 in */kubectl) echo disk full; exit 1; esac"}))
	wantFailure(t, finder, "disk full")
	if set, err := finder.Installed(t.Context()); err != nil || set != (Set{}) {
		t.Errorf("Installed = %+v, %v; want nothing", set, err)
	}
}

func TestWithoutGoTheErrorSaysWhatToDo(t *testing.T) {
	wantFailure(t, finderWithPath(t), "needs Go on PATH")
}

func TestVersionsFollowTheModule(t *testing.T) {
	for _, requirement := range []string{"k8s.io/kubernetes " + kubernetesVersion, "go.etcd.io/etcd/server/v3 v" + etcdVersion} {
		if !bytes.Contains(goMod, []byte(requirement+" ")) {
			t.Errorf("controlplane.mod does not require %s", requirement)
		}
	}
}
