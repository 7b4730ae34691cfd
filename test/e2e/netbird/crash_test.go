package netbird

import (
	"errors"
	"testing"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/netbird/management"
	"github.com/tenure-project/tenure/test/harness"
)

// crashAfter kills the manager once NetBird has carried out each of the writes, and before it has answered any.
// The kinds have a worker each, so one crash can follow a write of every kind.
func (s *scene) crashAfter(cause func(), writes ...string) (restart func()) {
	s.Helper()
	link.withhold(writes...)
	defer link.withhold()
	cause()
	s.eventually(func() error { return harness.Equal(link.withheldSoFar(), sorted(writes...)) })
	cluster.Managers[0].Kill()
	return func() { cluster.Managers[0].Start(s.T) }
}

// trio has one object of each remote kind, none of which waits for another.
type trio struct {
	group  *v1alpha1.Group
	key    *v1alpha1.SetupKey
	policy *v1alpha1.Policy
}

func (s *scene) trio() trio {
	policy := s.policy(named("All"), named("All"))
	policy.Spec.Enabled = new(false)
	return trio{s.group("group"), s.key(), policy}
}

var creations = []string{"POST groups", "POST setup-keys", "POST policies"}

func TestACrashAfterAnyRemoteWriteLeaksAndDuplicatesNothing(t *testing.T) {
	s := newScene(t)
	o, other := s.trio(), s.group("other")
	s.create(other)
	s.awaitReady(other)
	awaitExactlyOneOfEach := func() {
		t.Helper()
		s.awaitReady(o.group, o.key, o.policy)
		s.eventually(func() error {
			return errors.Join(s.checkKeyStored(o.key),
				harness.Equal(s.inNetBird(), sorted(other.Status.GroupID, o.group.Status.GroupID, o.key.Status.SetupKeyID, o.policy.Status.PolicyID)))
		})
	}

	restart := s.crashAfter(func() { s.create(o.group, o.key, o.policy) }, creations...)
	since := link.record()
	restart()
	awaitExactlyOneOfEach()
	// The group and the policy are adopted. The key's value is lost, so it has to go.
	s.must(harness.Equal(writesAmong(since()), []string{"DELETE setup-keys", "POST setup-keys"}))

	restart = s.crashAfter(func() {
		s.edit(o.group, func() { o.group.Spec.Name += "-renamed" })
		s.edit(o.key, func() { o.key.Spec.AutoGroups = references{local(other)} })
		s.edit(o.policy, func() { o.policy.Spec.Ports = []int32{8443} })
	}, "PUT groups", "PUT setup-keys", "PUT policies")
	since = link.record()
	restart()
	awaitExactlyOneOfEach()
	s.must(harness.Equal(writesAmong(since()), nil))

	for _, write := range []string{"POST setup-keys", "DELETE setup-keys"} {
		replaced := o.key.Status.SetupKeyID
		s.crashAfter(func() {
			_, err := s.netbird.UpdateSetupKey(s.ctx(), replaced, management.SetupKeyUpdate{Revoked: true})
			s.must(err)
			s.poke(o.key)
		}, write)()
		awaitExactlyOneOfEach()
		if o.key.Status.SetupKeyID == replaced {
			t.Fatalf("after a crash at %s, the revoked key is still the recorded one", write)
		}
	}

	s.crashAfter(func() { s.delete(o.group, o.key, o.policy) }, "DELETE groups", "DELETE setup-keys", "DELETE policies")()
	s.awaitGone(o.group, o.key, o.policy)
	s.must(harness.Equal(s.inNetBird(), []string{other.Status.GroupID}))
}

func TestDeletionFindsWhatACrashLeftUnrecorded(t *testing.T) {
	s := newScene(t)
	o := s.trio()
	restart := s.crashAfter(func() { s.create(o.group, o.key, o.policy) }, creations...)
	s.delete(o.group, o.key, o.policy)
	unrecorded := s.inNetBird()
	restart()
	s.must(harness.Equal(len(unrecorded), 3))
	s.awaitGone(o.group, o.key, o.policy)
	s.must(harness.Equal(s.inNetBird(), nil))
}
