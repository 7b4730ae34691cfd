package templating

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func data() map[string]any {
	return map[string]any{"team": map[string]any{"name": "oil.north", "zones": []any{"b", "a"}, "size": int64(3)}}
}

func render(text string, set Set) (string, error) {
	parsed, err := Parse(text, set)
	if err != nil {
		return "", err
	}
	return parsed.Render(data())
}

func TestRender(t *testing.T) {
	for text, want := range map[string]string{
		``:                    "",
		`{{/* nothing */}}`:   "",
		`a {{ .team.name }}!`: "a oil.north!",
		`{{ .team.name | regexQuoteMeta }} {{ .team.name | upper | b64enc }}`:         `oil\.north T0lMLk5PUlRI`,
		`{{ range $i, $z := sortAlpha .team.zones }}{{ $i }}{{ $z }}{{ end }}`:        "0a1b",
		`{{ define "x" }}<{{ . }}>{{ end }}{{ template "x" .team.size }}`:             "<3>",
		`{{ dig "team" "lead" "nobody" . }} {{ index .team "lead" | default "n/a" }}`: "nobody n/a",
		`{{ printf "%03d-%s" 7 "x" }} {{ repeat 2 "ab" }} {{ seq 3 }} {{ until 2 }}`:  "007-x abab 1 2 3 [0 1]",
		`{{ untilStep 0 2000000000 1000000000 }}{{ nindent 1 "a" }}`:                  "[0 1000000000]\n a",
		`{{ keys .team }} {{ values (dict "b" 2 "c" 3 "a" 1) }}`:                      "[name size zones] [1 2 3]",
		`{{ merge (dict "a" 1) (dict "a" 2 "b" 2) }}`:                                 "map[a:1 b:2]",
		`{{ mergeOverwrite (dict "a" 1) (dict "a" 2) }}`:                              "map[a:2]",
		`{{ regexMatch "(" "a" }}`:                                                    "false",
		`{{ deterministicUUID " a" "b " }}`:                                           "F04CDCED-9736-569D-A610-3F08A4DAAF8C",
		`{{ toToml (dict "a" 1) }}{{ toToml nil }}{{ (fromToml "b = 2").b }}`:         "a = 1\n2",
		`{{ hasKey (fromToml "=") "Error" }}`:                                         "true",
		`{{ fromYamlArray "[a, 1]" }} {{ fromJsonArray "[true]" }}`:                   "[a 1] [true]",
		`{{ len (fromYamlArray "a: b") }} {{ len (fromJsonArray "{") }}`:              "1 1",
	} {
		if got, err := render(text, Repeatable); err != nil || got != want {
			t.Errorf("%s gave %q and %v, want %q", text, got, err, want)
		}
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	for text, want := range map[string]string{
		`{{ .team.lead }}`:             `no entry for key "lead"`,
		`{{ .team.name`:                "unclosed action",
		`{{ mustRegexMatch "(" "a" }}`: "missing closing )",
		`{{ _printable 1 }}`:           `"_printable" is not available`,
	} {
		if _, err := render(text, All); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestEveryAllowedFunctionExists(t *testing.T) {
	for name, f := range library() {
		if f.call == nil {
			t.Errorf("%s is allowed, but the library lacks it", name)
		}
	}
}

// These are only parsed, so nothing is ever looked up.
func TestNoSetReachesOutside(t *testing.T) {
	for _, name := range []string{"env", "expandEnv", "expandenv", "getHostByName", "call"} {
		for _, text := range []string{`{{ NAME "x" }}`, `{{ define "a" }}{{ if (NAME "x").y }}{{ end }}{{ end }}`} {
			if _, err := Parse(strings.Replace(text, "NAME", name, 1), All); err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("%s in %s gave %v", name, text, err)
			}
		}
	}
}

func TestChanceAndClockAreNotRepeatable(t *testing.T) {
	for text, prefix := range map[string]string{
		`{{ len (randAlpha 5) }}`:            "5",
		`{{ len uuidv4 }}`:                   "36",
		`{{ now | date "2006" }}`:            "2",
		`{{ generateAgeKey.Identity }}`:      "AGE-SECRET-KEY-1",
		`{{ generateAgePQKey.Recipient }}`:   "age1pq1",
		`{{ genPrivateKey "ed25519" }}`:      "-----BEGIN",
		`{{ shuffle "aa" }}{{ randInt 1 2}}`: "aa1",
	} {
		if _, err := render(text, Repeatable); err == nil || !strings.Contains(err.Error(), "not available here") {
			t.Errorf("%s gave %v among the repeatable functions", text, err)
		}
		if got, err := render(text, All); err != nil || !strings.HasPrefix(got, prefix) {
			t.Errorf("%s gave %q and %v, want %q first", text, got, err, prefix)
		}
	}
}

func TestLimits(t *testing.T) {
	const big = `{{ $s := repeat 100000 "a" }}`
	for text, want := range map[string]error{
		`{{ range 1000 }}{{ repeat 1000 "a" }}{{ end }}`:                                                              nil,
		`{{ range 2000 }}{{ repeat 1000 "a" }}{{ end }}`:                                                              errTooLarge,
		`{{ range 1000000000000 }}{{ end }}`:                                                                          errTooLong,
		`{{ define "a" }}{{ template "a" }}{{ end }}{{ range 9 }}{{ template "a" }}{{ end }}`:                         errTooLong,
		`{{ $s := "a" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}`:                                                errTooLarge,
		`{{ $l := list }}{{ range 99 }}{{ $l = list $l $l }}{{ end }}`:                                                errTooLarge,
		`{{ $d := dict }}{{ $_ := set $d "self" $d }}`:                                                                errTooLarge,
		big + `{{ $d := dict }}{{ $l := list $d $d $d $d }}{{ $l = list $l $l $l }}{{ $_ := set $d "a" $s }}{{ $l }}`: errTooLarge,
		big + `{{ range 1000 }}{{ $_ := sha256sum $s }}{{ end }}`:                                                     errTooMuch,
		big + `{{ replace "a" $s $s }}`:                                                                               errTooMuch,
		big + `{{ regexReplaceAll "a" $s $s }}`:                                                                       errTooMuch,
		big + `{{ join $s (until 10000) }}`:                                                                           errTooMuch,
		`{{ repeat 1000000000000 "a" }}`:                                                                              errTooMuch,
		`{{ until 1000000000000 }}`:                                                                                   errTooMuch,
		`{{ seq 1000000000000 }}`:                                                                                     errTooMuch,
		`{{ seq 0 -1 -1000000000000 }}`:                                                                               errTooMuch,
		`{{ untilStep 9223372036854775800 9223372036854775807 100 }}`:                                                 errTooMuch,
		`{{ indent 1000000000000 "a" }}`:                                                                              errTooMuch,
		`{{ randAlpha 1000000000000 }}`:                                                                               errTooMuch,
		`{{ printf "%999999d" (until 10000) }}`:                                                                       errTooMuch,
		`{{ fromToml (print "a=" (repeat 900000 "[")) }}`:                                                             errTooMuch,
		`{{ range 9 }}{{ $_ := genPrivateKey "ed25519" }}{{ end }}`:                                                   errTooMuch,
		`{{ $d := dict "a" (dict) }}{{ $_ := merge $d (dict "a" $d) (dict "a" $d) }}{{ len $d }}`:                     nil,
	} {
		// The bubble's clock stands still, so only the counted limits can apply.
		synctest.Test(t, func(t *testing.T) {
			if _, err := render(text, All); !errors.Is(err, want) {
				t.Errorf("%s gave %.200v, want %v", text, err, want)
			}
		})
	}
}

func TestTheClockEndsWhatCountingMisses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := newLimiter(t.Context())
		time.Sleep(2 * maxTime)
		var err error
		for err == nil {
			_, err = run.Write(nil)
		}
		if !errors.Is(err, errTooSlow) || run.steps != stepsPerClockCheck {
			t.Errorf("got %v after %d steps", err, run.steps)
		}
	})
}

func TestRenderingLeavesTheDataAlone(t *testing.T) {
	parsed, err := Parse(`{{ .team.name }}{{ $_ := set .team "name" "gas" }} {{ .team.name }}`, Repeatable)
	if err != nil {
		t.Fatal(err)
	}
	shared := data()
	for range 2 {
		if got, err := parsed.Render(shared); err != nil || got != "oil.north gas" {
			t.Errorf("got %q and %v", got, err)
		}
	}
}

func TestOutline(t *testing.T) {
	for text, want := range map[string]struct{ readsSize, quotes bool }{
		`{{ .team.name | regexQuoteMeta }}`:                               {false, true},
		`{{ $n := .team.name }}{{ regexQuoteMeta $n }}`:                   {false, true},
		`{{ regexQuoteMeta .team.name | lower }}`:                         {false, false},
		`{{ range .team.zones }}{{ . }}{{ end }}`:                         {false, false},
		`{{ range .team.zones }}{{ $.team.size }}{{ end }}`:               {true, false},
		`{{ with .team }}{{ .size }}{{ end }}`:                            {true, false},
		`{{ with .other }}{{ else }}{{ if toJson . }}x{{ end }}{{ end }}`: {true, true},
	} {
		parsed, err := Parse(text, Repeatable)
		if err != nil {
			t.Fatal(err)
		}
		if reads, quotes := parsed.MayRead("team", "size"), parsed.QuotesForRegexp(); reads != want.readsSize || quotes != want.quotes {
			t.Errorf("%s reads the size: %t, quotes: %t; want %+v", text, reads, quotes, want)
		}
	}
}

func TestACallThatCannotBeInterruptedIsLeftBehind(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	run, release := newLimiter(ctx), make(chan struct{})
	defer close(release)
	if err := run.detach(func() { panic("of the function") }); err == nil || err.Error() != "of the function" {
		t.Errorf("a panic gives %v", err)
	}
	if err := run.detach(func() { cancel(); <-release }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if _, err := run.Write(nil); !errors.Is(err, context.Canceled) {
		t.Errorf("the next step gives %v", err)
	}
}

func TestSmallTextsThatExpandAreRefusedBeforeTheyDo(t *testing.T) {
	for text, want := range map[string]error{
		`{{ regexMatch (repeat 1000 "a{1000}") "" }}`:                                              errTooMuch,
		`{{ regexMatch "a{1000}" "" }}`:                                                            nil,
		`{{ printf "a: &a %s\nb: [%s]" (repeat 500000 "x") (repeat 100 "*a,") | fromYaml | len }}`: errTooMuch,
		`{{ "a: &a x\nb: [*a, *a]" | fromYaml | len }}`:                                            nil,
	} {
		parsed, err := Parse(text, All)
		if err == nil {
			_, err = parsed.Render(nil)
		}
		if !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", text, err, want)
		}
	}
}
