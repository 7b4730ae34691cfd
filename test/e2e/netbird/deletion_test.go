package netbird

import (
	"testing"

	"github.com/tenure-project/tenure/test/harness"
)

func TestAGroupInUseWaitsForItsUsers(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	group := f.group("group")
	policy, key := f.policy(local(group), local(group)), f.key(local(group))
	f.create(group, policy, key)
	f.awaitReady(group, policy, key)
	f.must(harness.Equal(
		[][]string{group.Finalizers, policy.Finalizers, key.Finalizers},
		[][]string{{"finalizers.netbird.io/group"}, {"finalizers.netbird.io/policy"}, {"finalizers.netbird.io/setupkey"}},
	))

	f.delete(group)
	f.await(group, "Ready=False InUse", "linked to", "netbird.io/keep-remote")
	f.delete(policy)
	f.await(group, "Ready=False InUse", "setup key")
	f.edit(key, func() { key.Spec.AutoGroups = nil })
	f.awaitGone(group, policy)
	f.must(harness.Equal(f.inNetBird(), []string{key.Status.SetupKeyID}))
}

func TestObjectsGoWhenNetBirdHasLostThemAlready(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	o := f.remoteObjects()
	f.create(o.group, o.key, o.policy)
	f.awaitReady(o.group, o.key, o.policy)
	f.deleteByHand(o)
	f.delete(o.group, o.key, o.policy)
	f.awaitGone(o.group, o.key, o.policy)
}

func TestAnAnnotationKeepsTheRemoteObject(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	o := f.remoteObjects()
	for _, object := range []declared{o.group, o.key, o.policy} {
		object.SetAnnotations(map[string]string{"netbird.io/keep-remote": "true"})
		f.create(object)
		f.awaitReady(object)
		f.delete(object)
		f.awaitGone(object)
	}
	f.must(harness.Equal(f.inNetBird(), sorted(o.group.Status.GroupID, o.key.Status.SetupKeyID, o.policy.Status.PolicyID)))
	f.deleteByHand(o)
}

func (f *fixture) deleteByHand(o remoteObjects) {
	f.Helper()
	f.must(f.netbird.DeleteGroup(f.ctx(), o.group.Status.GroupID))
	f.must(f.netbird.DeleteSetupKey(f.ctx(), o.key.Status.SetupKeyID))
	f.must(f.netbird.DeletePolicy(f.ctx(), o.policy.Status.PolicyID))
}
