package harness

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	pollInterval = 50 * time.Millisecond
	patience     = 60 * time.Second
	// steadyPeriod is many times what a controller needs to react.
	steadyPeriod = time.Second
)

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits for check to return nil, and ends the test with its last error if it never does.
func Eventually(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("still after %s: %v", patience, err)
		}
		time.Sleep(pollInterval)
	}
}

// Consistently ends the test if check returns an error at any time within a second.
func Consistently(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(steadyPeriod); time.Now().Before(deadline); time.Sleep(pollInterval) {
		Must(t, check())
	}
	Must(t, check())
}

// Equal returns the difference as an error. Nil and empty collections are equal.
func Equal[T any](got, want T) error {
	if difference := cmp.Diff(want, got, cmpopts.EquateEmpty()); difference != "" {
		return fmt.Errorf("(-want +got):\n%s", difference)
	}
	return nil
}

// Contains returns an error unless the text has all of the parts.
func Contains(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("want %q in:\n%s", part, text)
		}
	}
	return nil
}

// Refused returns an error unless err is a webhook's 403 that mentions all of the parts.
// A refusal by RBAC does not count.
func Refused(err error, parts ...string) error {
	if !apierrors.IsForbidden(err) {
		return fmt.Errorf("want a refusal with status 403, got: %v", err) //nolint:errorlint // It may be nil.
	}
	return Contains(err.Error(), append([]string{"admission webhook"}, parts...)...)
}

// WantEqual reports the error of Equal. Like each Want function, it fails the test and lets it go on.
func WantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	report(t, Equal(got, want))
}

// WantContains reports the error of Contains.
func WantContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	report(t, Contains(text, parts...))
}

// WantRefused reports the error of Refused.
func WantRefused(t *testing.T, err error, parts ...string) {
	t.Helper()
	report(t, Refused(err, parts...))
}

// WantWarned wants the user's warnings since the last look to mention the parts, or without parts, to be none.
func WantWarned(t *testing.T, user *User, parts ...string) {
	t.Helper()
	if warnings := user.TakeWarnings(); len(parts) == 0 {
		WantEqual(t, warnings, nil)
	} else {
		WantContains(t, strings.Join(warnings, "\n"), parts...)
	}
}

func report(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}
