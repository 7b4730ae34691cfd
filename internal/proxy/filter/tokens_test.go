package filter

import (
	"bytes"
	"encoding/base64"
	"strings"
	"testing"
	"unicode/utf8"
)

func sealerOf(tb testing.TB, fill byte) *sealer {
	tb.Helper()
	s, err := newSealer(bytes.Repeat([]byte{fill}, TokenKeyBytes))
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

func TestATokenHidesThePageItNames(t *testing.T) {
	tokens := sealerOf(t, 1)
	short := tokens.seal(continuation{cursor: cursor{Page: "hidden"}}, "scope")
	long := tokens.seal(continuation{cursor: cursor{Page: strings.Repeat("hidden", 80)}}, "scope")
	if len(short) != len(long) {
		t.Errorf("the lengths %d and %d tell the pages apart", len(short), len(long))
	}
	if sealed, err := base64.RawURLEncoding.DecodeString(long); err != nil || bytes.Contains(sealed, []byte("hidden")) {
		t.Errorf("the token is readable, or not fit for a URL: %v", err)
	}
}

func FuzzTokens(f *testing.F) {
	f.Add("oil/app", "eyJ2IjoxfQ", "alice", "bob", 0, byte(1))
	f.Add("", "", "", "\x00", 40, byte(0x80))
	ours, replica, stranger := sealerOf(f, 1), sealerOf(f, 1), sealerOf(f, 2)
	f.Fuzz(func(t *testing.T, after, page, scope, otherScope string, at int, flip byte) {
		content := continuation{cursor{Version: "7", After: after, Page: page}, "view"}
		token := ours.seal(content, scope)
		if opened, err := replica.open(token, scope); err != nil || (opened != content && utf8.ValidString(after+" "+page)) {
			t.Fatalf("sealed %+v, opened %+v: %v", content, opened, err)
		}

		refuses := func(what string, s *sealer, token, scope string) {
			if _, err := s.open(token, scope); err == nil {
				t.Errorf("%s was accepted", what)
			}
		}
		refuses("another key's token", stranger, token, scope)
		refuses("arbitrary text", ours, page, scope)
		at = int(uint(at) % uint(len(token)))
		refuses("a truncated token", ours, token[:at], scope)
		if otherScope != scope {
			refuses("another scope's token", ours, token, otherScope)
		}
		if damaged := []byte(token); flip != 0 {
			damaged[at] ^= flip
			refuses("a damaged token", ours, string(damaged), scope)
		}
	})
}
