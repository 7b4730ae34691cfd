package up

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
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
