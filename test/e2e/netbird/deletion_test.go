package netbird

import (
	"testing"

	"github.com/tenure-project/tenure/test/harness"
)

func TestAGroupInUseWaitsForItsUsers(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	group := s.group("group")
	policy, key := s.policy(local(group), local(group)), s.key(local(group))
	s.create(group, policy, key)
	s.awaitReady(group, policy, key)
	s.must(harness.Equal(
		[][]string{group.Finalizers, policy.Finalizers, key.Finalizers},
		[][]string{{"finalizers.netbird.io/group"}, {"finalizers.netbird.io/policy"}, {"finalizers.netbird.io/setupkey"}},
	))

	s.delete(group)
	s.await(group, "Ready=False InUse", "linked to", "netbird.io/keep-remote")
	s.delete(policy)
	s.await(group, "Ready=False InUse", "setup key")
	s.edit(key, func() { key.Spec.AutoGroups = nil })
	s.awaitGone(group, policy)
	s.must(harness.Equal(s.inNetBird(), []string{key.Status.SetupKeyID}))
}

func TestObjectsGoWhenNetBirdHasLostThemAlready(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	o := s.trio()
	s.create(o.group, o.key, o.policy)
	s.awaitReady(o.group, o.key, o.policy)
	s.deleteByHand(o)
	s.delete(o.group, o.key, o.policy)
	s.awaitGone(o.group, o.key, o.policy)
}

func TestAnAnnotationKeepsTheRemoteObject(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	o := s.trio()
	for _, object := range []declared{o.group, o.key, o.policy} {
		object.SetAnnotations(map[string]string{"netbird.io/keep-remote": "true"})
		s.create(object)
		s.awaitReady(object)
		s.delete(object)
		s.awaitGone(object)
	}
	s.must(harness.Equal(s.inNetBird(), sorted(o.group.Status.GroupID, o.key.Status.SetupKeyID, o.policy.Status.PolicyID)))
	s.deleteByHand(o)
}

func (s *scene) deleteByHand(o trio) {
	s.Helper()
	s.must(s.netbird.DeleteGroup(s.ctx(), o.group.Status.GroupID))
	s.must(s.netbird.DeleteSetupKey(s.ctx(), o.key.Status.SetupKeyID))
	s.must(s.netbird.DeletePolicy(s.ctx(), o.policy.Status.PolicyID))
}
