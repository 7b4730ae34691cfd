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
func (f *fixture) crashAfter(cause func(), writes ...string) (restart func()) {
	f.Helper()
	link.withhold(writes...)
	defer link.withhold()
	cause()
	f.eventually(func() error { return harness.Equal(link.withheldSoFar(), sorted(writes...)) })
	cluster.Managers[0].Kill()
	return func() { cluster.Managers[0].Start(f.T) }
}

// remoteObjects has one object of each remote kind, none of which waits for another.
type remoteObjects struct {
	group  *v1alpha1.Group
	key    *v1alpha1.SetupKey
	policy *v1alpha1.Policy
}

func (f *fixture) remoteObjects() remoteObjects {
	policy := f.policy(named("All"), named("All"))
	policy.Spec.Enabled = new(false)
	return remoteObjects{f.group("group"), f.key(), policy}
}

var creations = []string{"POST groups", "POST setup-keys", "POST policies"}

func TestACrashAfterAnyRemoteWriteLeaksAndDuplicatesNothing(t *testing.T) {
	f := newFixture(t)
	o, other := f.remoteObjects(), f.group("other")
	f.create(other)
	f.awaitReady(other)
	awaitExactlyOneOfEach := func() {
		t.Helper()
		f.awaitReady(o.group, o.key, o.policy)
		f.eventually(func() error {
			return errors.Join(f.checkKeyStored(o.key),
				harness.Equal(f.inNetBird(),
					sorted(other.Status.GroupID, o.group.Status.GroupID, o.key.Status.SetupKeyID, o.policy.Status.PolicyID)))
		})
	}

	restart := f.crashAfter(func() { f.create(o.group, o.key, o.policy) }, creations...)
	since := link.record()
	restart()
	awaitExactlyOneOfEach()
	// The group and the policy are adopted. The key's value is lost, so it has to go.
	f.must(harness.Equal(writesAmong(since()), []string{"DELETE setup-keys", "POST setup-keys"}))

	restart = f.crashAfter(func() {
		f.edit(o.group, func() { o.group.Spec.Name += "-renamed" })
		f.edit(o.key, func() { o.key.Spec.AutoGroups = references{local(other)} })
		f.edit(o.policy, func() { o.policy.Spec.Ports = []int32{8443} })
	}, "PUT groups", "PUT setup-keys", "PUT policies")
	since = link.record()
	restart()
	awaitExactlyOneOfEach()
	f.must(harness.Equal(writesAmong(since()), nil))

	for _, write := range []string{"POST setup-keys", "DELETE setup-keys"} {
		replaced := o.key.Status.SetupKeyID
		f.crashAfter(func() {
			_, err := f.netbird.UpdateSetupKey(f.ctx(), replaced, management.SetupKeyUpdate{Revoked: true})
			f.must(err)
			f.triggerReconcile(o.key)
		}, write)()
		awaitExactlyOneOfEach()
		if o.key.Status.SetupKeyID == replaced {
			t.Fatalf("after a crash at %s, the revoked key is still the recorded one", write)
		}
	}

	f.crashAfter(func() { f.delete(o.group, o.key, o.policy) }, "DELETE groups", "DELETE setup-keys", "DELETE policies")()
	f.awaitGone(o.group, o.key, o.policy)
	f.must(harness.Equal(f.inNetBird(), []string{other.Status.GroupID}))
}

func TestDeletionFindsWhatACrashLeftUnrecorded(t *testing.T) {
	f := newFixture(t)
	o := f.remoteObjects()
	restart := f.crashAfter(func() { f.create(o.group, o.key, o.policy) }, creations...)
	f.delete(o.group, o.key, o.policy)
	unrecorded := f.inNetBird()
	restart()
	f.must(harness.Equal(len(unrecorded), 3))
	f.awaitGone(o.group, o.key, o.policy)
	f.must(harness.Equal(f.inNetBird(), nil))
}
