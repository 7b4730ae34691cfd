package address_test

import (
	"path/filepath"
	"testing"

	"github.com/tenure-project/tenure/internal/proxy/address"
)

func TestValidate(t *testing.T) {
	const server = "https://proxy.example:9001"
	absent := filepath.Join(t.TempDir(), "absent")
	for options, valid := range map[address.Options]bool{
		{}:                                   true,
		{URL: server}:                        true,
		{URL: "http://proxy.example"}:        false,
		{URL: "https://"}:                    false,
		{URL: "https://me:pw@proxy.example"}: false,
		{URL: server + "?token=1"}:           false,
		{CAFile: absent}:                     false,
		{URL: server, CAFile: absent}:        false,
	} {
		if err := options.Validate(); (err == nil) != valid {
			t.Errorf("%+v: %v", options, err)
		}
	}
}
