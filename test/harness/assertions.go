package harness

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	pollInterval = 50 * time.Millisecond
	waitTimeout  = 60 * time.Second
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
	deadline := time.Now().Add(waitTimeout)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("still after %s: %v", waitTimeout, err)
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

// Lacks returns an error if the text has any of the parts.
func Lacks(text string, parts ...string) error {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return fmt.Errorf("want no %q in:\n%s", part, text)
		}
	}
	return nil
}

// Failed returns an error unless err is one that mentions all of the parts.
func Failed(err error, parts ...string) error {
	if err == nil {
		return fmt.Errorf("want a failure with %q, got none", parts)
	}
	return Contains(err.Error(), parts...)
}

// Denied returns an error unless err is a webhook's 403 that mentions all of the parts.
// A denial by RBAC does not count.
func Denied(err error, parts ...string) error {
	if !apierrors.IsForbidden(err) {
		return fmt.Errorf("want a denial with status 403, got: %v", err) //nolint:errorlint // It may be nil.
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

// WantLacks reports the error of Lacks.
func WantLacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	report(t, Lacks(text, parts...))
}

// WantDenied reports the error of Denied.
func WantDenied(t *testing.T, err error, parts ...string) {
	t.Helper()
	report(t, Denied(err, parts...))
}

// WantWarned wants the user's warnings since the last TakeWarnings to mention the parts, or without parts, to be none.
func WantWarned(t *testing.T, user *User, parts ...string) {
	t.Helper()
	if warnings := user.TakeWarnings(); len(parts) == 0 {
		WantEqual(t, warnings, nil)
	} else {
		WantContains(t, strings.Join(warnings, "\n"), parts...)
	}
}

// Race sends requests all at once and returns how many were admitted. The others must be denied with all of the parts.
func Race(t *testing.T, count int, request func(i int) error, parts ...string) (admitted int) {
	t.Helper()
	results := make([]error, count)
	start := make(chan struct{})
	var senders sync.WaitGroup
	for i := range results {
		senders.Go(func() {
			<-start
			results[i] = request(i)
		})
	}
	close(start)
	senders.Wait()
	for _, err := range results {
		if err == nil {
			admitted++
		} else {
			WantDenied(t, err, parts...)
		}
	}
	return admitted
}

// AwaitOnEachManager waits until a check holds several times running, since the managers answer webhook calls in turn.
func (c *Cluster) AwaitOnEachManager(t *testing.T, check func() error) {
	t.Helper()
	Eventually(t, func() error {
		for range 3 * len(c.Managers) {
			if err := check(); err != nil {
				return err
			}
		}
		return nil
	})
}

func report(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}
