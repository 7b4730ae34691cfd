package output_test

import (
	"os"
	"strings"
	"testing"

	"github.com/tenure-project/tenure/internal/cli/output"
)

func TestColourIsOnlyForATerminalThatWantsIt(t *testing.T) {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Skip("there is no pseudo-terminal:", err)
	}
	defer terminal.Close()
	for _, test := range []struct{ term, noColour, want string }{
		{"xterm", "", "\x1b[31ma\\a\x1b[0m"}, {"xterm", "1", `a\a`}, {"dumb", "", `a\a`},
	} {
		t.Setenv("TERM", test.term)
		t.Setenv("NO_COLOR", test.noColour)
		if got := output.Paint(terminal, output.Red, "a\a"); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
		if got := output.Paint(&strings.Builder{}, output.Red, "a\a"); got != `a\a` {
			t.Errorf("%+v, with no terminal: got %q", test, got)
		}
	}
}
