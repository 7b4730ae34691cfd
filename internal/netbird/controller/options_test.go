package controller

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestOptions(t *testing.T) {
	t.Chdir(t.TempDir())
	for file, token := range map[string]string{"write": "nbp_secretWrite\n", "copy": "nbp_secretWrite", "read": "nbp_secretRead", "empty": "\n"} {
		if err := os.WriteFile(file, []byte(token), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const all = "--netbird-management-url=https://netbird.example --netbird-token-file=write --netbird-proxy-token-file=read --netbird-namespaces=a,b "
	for _, c := range []struct{ args, refusal string }{
		{"", ""},
		{all, ""},
		{all + "--netbird-proxy-arg=--enable-reflector --netbird-proxy-arg=--ignored-username=a,b", ""},
		{"--netbird-namespaces=a", "needs --netbird-management-url, --netbird-token-file, --netbird-proxy-token-file"},
		{all + "--netbird-management-url=", "needs --netbird-management-url"},
		{all + "--netbird-proxy-token-file=", "needs --netbird-proxy-token-file"},
		{all + "--netbird-management-url=http://netbird.example", "loopback only"},
		{all + "--netbird-namespaces=Upper", `--netbird-namespaces: "Upper"`},
		{all + "--netbird-token-file=absent", "--netbird-token-file: reading"},
		{all + "--netbird-proxy-token-file=empty", "is empty"},
		{all + "--netbird-proxy-token-file=copy", "the token that may write"},
		{all + "--netbird-proxy-arg=enable-reflector", "--name=value"},
		{all + "--netbird-proxy-arg=--", "--name=value"},
		{all + "--netbird-proxy-image=", "must not be empty"},
		{all + "--netbird-client-image=netbirdio/netbird:0.77.1-rootless", "hides the caller's address"},
	} {
		options, flags := DefaultOptions(), pflag.NewFlagSet("", pflag.ContinueOnError)
		options.AddFlags(flags)
		if err := flags.Parse(strings.Fields(c.args)); err != nil {
			t.Fatal(err)
		}
		switch err := options.Validate(); {
		case c.refusal == "" && (err != nil || options.Enabled() != (c.args != "")):
			t.Errorf("%s: got %v, and enabled is %t", c.args, err, options.Enabled())
		case c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal) || strings.Contains(err.Error(), "nbp_")):
			t.Errorf("%s: got %v, want %q and no token", c.args, err, c.refusal)
		}
	}
}
