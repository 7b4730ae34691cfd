package kubeconfig_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/tenure-project/tenure/internal/cli/kubeconfig"
)

const work = `# Ask Sam before changing this.
apiVersion: v1
kind: Config
unknown: kept
clusters:
- name: work
  cluster: {server: "https://api.example", certificate-authority: relative/ca.crt}
users:
- name: me
  user:
    token: secret # Ends in May.
contexts:
- name: work
  context: {cluster: work, user: me, namespace: "no"}
`

var proxy = kubeconfig.Proxy{Server: "https://proxy.example", Authority: []byte("authority")}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func load(t *testing.T, files ...string) *api.Config {
	t.Helper()
	config, err := (&clientcmd.ClientConfigLoadingRules{Precedence: files}).Load()
	must(t, err)
	return config
}

func add(t *testing.T, to kubeconfig.Proxy, from, name string, files ...string) error {
	t.Helper()
	context, err := kubeconfig.NewContext(load(t, files...), from, name)
	if err != nil {
		return err
	}
	return errors.Join(context.Save(to), context.Use(files))
}

func TestAddingLosesNothing(t *testing.T) {
	target, link := write(t, work), filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(target, link))
	must(t, add(t, proxy, "work", "", link))

	text := read(t, target)
	for line := range strings.Lines(work) {
		if !strings.Contains(text, line) {
			t.Errorf("lost %q:\n%s", line, text)
		}
	}
	if info, err := os.Stat(target); err != nil || info.Mode().Perm() != 0o600 || strings.Count(text, "secret") != 1 {
		t.Errorf("the mode is %v, with %v:\n%s", info, err, text)
	}
	config := load(t, link)
	context, cluster := config.Contexts[config.CurrentContext], config.Clusters["work-tenure"]
	if context.Cluster != "work-tenure" || context.AuthInfo != "me" || context.Namespace != "no" ||
		cluster.Server != proxy.Server || string(cluster.CertificateAuthorityData) != "authority" {
		t.Errorf("got:\n%s", text)
	}
}

func TestAddingAgainUpdatesTheAddress(t *testing.T) {
	path := write(t, work)
	must(t, add(t, proxy, "work", "", path))
	for _, from := range []string{"work", "work-tenure"} {
		moved := kubeconfig.Proxy{Server: "https://" + from + ".example"}
		must(t, add(t, moved, from, "", path))
		config := load(t, path)
		if cluster := config.Clusters["work-tenure"]; len(config.Contexts) != 2 || cluster.Server != moved.Server ||
			len(cluster.CertificateAuthorityData) > 0 {
			t.Errorf("from %s:\n%s", from, read(t, path))
		}
	}
}

func TestTheFileThatNamesTheCurrentContextIsTheOneToChange(t *testing.T) {
	first, second := write(t, `{"apiVersion": "v1", "kind": "Config", "clusters": null, "current-context": "work"}`), write(t, work)
	must(t, add(t, proxy, "work", "", first, second))
	if load(t, first, second).CurrentContext != "work-tenure" || load(t, second).Contexts["work-tenure"] == nil {
		t.Errorf("got:\n%s\n%s", read(t, first), read(t, second))
	}
}

func TestARefusalChangesNothing(t *testing.T) {
	for want, c := range map[string]struct {
		content, from, name string
		prepare             func(path string) error
	}{
		"already has another": {content: work, from: "work", name: "work"},
		"has no context":      {content: work, from: "play"},
		"single YAML mapping": {content: work + "---\nmore: data\n", from: "work"},
		"YAML anchors":        {content: strings.Replace(work, "clusters:", "clusters: &all", 1), from: "work"},
		"read-only":           {work, "work", "", func(path string) error { return os.Chmod(path, 0o400) }},
		"locking":             {work, "work", "", func(path string) error { return os.WriteFile(path+".lock", nil, 0o600) }},
	} {
		path := write(t, c.content)
		if c.prepare != nil {
			must(t, c.prepare(path))
		}
		if err := add(t, proxy, c.from, c.name, path); err == nil || !strings.Contains(err.Error(), want) || read(t, path) != c.content {
			t.Errorf("want %q, got %v:\n%s", want, err, read(t, path))
		}
	}
}

func TestAGivenAddressMustBeHTTPS(t *testing.T) {
	for server, valid := range map[string]bool{"https://proxy.example:9001/k8s": true, "http://proxy.example": false} {
		// With both given, the cluster is not asked.
		if _, err := kubeconfig.Find(t.Context(), nil, kubeconfig.Proxy{Server: server, Authority: []byte("given")}); (err == nil) != valid {
			t.Errorf("%s: %v", server, err)
		}
	}
}
