package up

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestIsThisMachine(t *testing.T) {
	interfaces := []net.Addr{&net.IPNet{IP: net.IPv4(192, 0, 2, 7), Mask: net.CIDRMask(24, 32)}}
	for host, want := range map[string]bool{
		"localhost":         true,
		"127.0.0.1":         true,
		"::1":               true,
		"192.0.2.7":         true,
		"192.0.2.8":         false,
		"localhost.invalid": false,
		"127.0.0.1.invalid": false,
		"":                  false,
	} {
		if got := isThisMachine(host, interfaces); got != want {
			t.Errorf("isThisMachine(%q) = %t", host, got)
		}
	}
}

func TestFolderOfAnotherFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, formatFile), []byte("99\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := openFolder(dir); err == nil || !strings.Contains(err.Error(), `format "99"`) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyAnEmptyFolderOrItsOwnIsUsed(t *testing.T) {
	for files, owned := range map[string]bool{
		"": true, ".gitignore": true, "lock=": true, "format=1 notes=a": true,
		"admin.kubeconfig=a": false, "ready=a": false, "lock=a": false, "format=a": false,
	} {
		dir := t.TempDir()
		for file := range strings.FieldsSeq(files) {
			name, content, _ := strings.Cut(file, "=")
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if err := checkOwned(dir); (err == nil) != owned || err != nil && !strings.Contains(err.Error(), "did not make it") {
			t.Errorf("%q: %v", files, err)
		}
	}
}

func TestSuggestedPathsSurviveTheShell(t *testing.T) {
	for path, want := range map[string]string{
		".tenure/alice.kubeconfig": ".tenure/alice.kubeconfig",
		"my dir/it's":              `'my dir/it'\''s'`,
	} {
		if got := shellWord(path); got != want {
			t.Errorf("shellWord(%q) = %s, want %s", path, got, want)
		}
	}
}

func TestFeatureFlagsReachTheManager(t *testing.T) {
	for _, want := range []bool{true, false} {
		options, flags := DefaultOptions(), pflag.NewFlagSet("up", pflag.ContinueOnError)
		options.AddFlags(flags)
		if err := flags.Parse([]string{"--force-namespace-cleanup=" + strconv.FormatBool(want)}); err != nil {
			t.Fatal(err)
		}
		if got := options.managerOptions(0, 0).ForceNamespaceCleanup; got != want {
			t.Errorf("got %t, want %t", got, want)
		}
	}
}
