package netbird

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/netbird/management"
	"github.com/tenure-project/tenure/test/fakes/fakenetbird"
	"github.com/tenure-project/tenure/test/harness"
)

func TestNothingIsWrittenWithoutADifference(t *testing.T) {
	s := newScene(t)
	a, b := s.group("a"), s.group("b")
	key, policy, proxy := s.key(local(b), local(a), local(b)), s.policy(local(a), local(b)), s.proxy(local(b))
	key.Spec.Duration = "48h"
	policy.Spec.Ports, policy.Spec.SourceGroups = []int32{8443, 443, 80}, references{local(b), named(a.Spec.Name)}
	s.create(s.serviceAccount(), s.binding(), a, b, key, policy, proxy)
	s.awaitReady(a, b, key, policy)
	s.runPods(proxy)
	s.await(proxy, "Reachable=True Admitted")
	if expires := s.remoteKey(key.Status.SetupKeyID).Expires; key.Status.ExpiresAt == nil || key.Status.ExpiresAt.Unix() != expires.Unix() {
		t.Errorf("the status has the expiry %v, and NetBird %v", key.Status.ExpiresAt, expires)
	}

	start, since := time.Now(), link.record()
	managerWrites := func() (writes []string) {
		for _, event := range cluster.AuditLog(t) {
			if event.User.Username == harness.ManagerUsername && event.ObjectRef != nil && event.ObjectRef.Namespace == home &&
				event.RequestReceivedTimestamp.After(start) && !slices.Contains([]string{"get", "list", "watch"}, event.Verb) {
				writes = append(writes, event.Verb+" "+event.RequestURI)
			}
		}
		return writes
	}
	s.poke(a, b, key, policy, proxy)
	s.eventually(func() error {
		return harness.Contains(strings.Join(since(), ","), "GET groups", "GET setup-keys", "GET policies", "GET users")
	})
	harness.Consistently(t, func() error {
		return errors.Join(harness.Equal(writesAmong(since()), nil), harness.Equal(managerWrites(), nil))
	})

	log := cluster.Managers[0].Log(t)
	secret := secretOf(key)
	s.must(cluster.Refresh(t, secret))
	for _, credential := range []string{fakenetbird.WriteToken, fakenetbird.ReadToken, string(secret.Data["setup-key"])} {
		if strings.Contains(log, credential) {
			t.Error("the manager has logged a credential")
		}
	}
}

func TestARenamedOrDeletedGroupIsRestoredAndFollowed(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	group := s.group("group")
	policy := s.policy(local(group), local(group))
	s.create(group, policy)
	s.awaitReady(group, policy)
	first := group.Status.GroupID

	_, err := s.netbird.RenameGroup(s.ctx(), first, s.name+"-by-hand")
	s.must(err)
	s.poke(group)
	s.eventually(func() error { return harness.Equal(s.remoteGroup(first).Name, group.Spec.Name) })

	s.must(s.netbird.DeletePolicy(s.ctx(), policy.Status.PolicyID))
	s.must(s.netbird.DeleteGroup(s.ctx(), first))
	s.poke(group)
	s.eventually(func() error {
		s.must(errors.Join(cluster.Refresh(t, group), cluster.Refresh(t, policy)))
		rules := s.remotePolicy(policy.Status.PolicyID).Rules
		if len(rules) != 1 {
			return fmt.Errorf("the policy has the rules %v", rules)
		}
		return harness.Equal(rules[0].Sources, []management.GroupRef{{ID: group.Status.GroupID, Name: group.Spec.Name}})
	})
}

func TestAnEditedPolicyIsOverwritten(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	group := s.group("group")
	policy := s.policy(local(group), local(group))
	policy.Spec.Ports, policy.Spec.PortRanges = nil, []v1alpha1.PortRange{{Start: 8000, End: 8080}}
	s.create(group, policy)
	s.awaitReady(policy)
	declared := s.remotePolicy(policy.Status.PolicyID)

	edited := declared.Request()
	edited.Description, edited.Rules[0].Bidirectional, edited.Rules[0].PortRanges = "the marker is gone too", true, nil
	_, err := s.netbird.UpdatePolicy(s.ctx(), declared.ID, edited)
	s.must(err)
	s.poke(policy)
	s.eventually(func() error { return harness.Equal(s.remotePolicy(declared.ID), declared) })
}

func TestAKeyIsRegroupedOrReplaced(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	group := s.group("group")
	key := s.key(local(group))
	secret := secretOf(key)
	s.create(group, key)
	s.awaitReady(group, key)
	update := func(update management.SetupKeyUpdate) {
		_, err := s.netbird.UpdateSetupKey(s.ctx(), key.Status.SetupKeyID, update)
		s.must(err)
		s.poke(key)
	}

	update(management.SetupKeyUpdate{})
	s.eventually(func() error {
		return harness.Equal(s.remoteKey(key.Status.SetupKeyID).AutoGroups, []string{group.Status.GroupID})
	})

	for fault, cause := range map[string]func(){
		"revoked":          func() { update(management.SetupKeyUpdate{Revoked: true}) },
		"deleted":          func() { s.must(s.netbird.DeleteSetupKey(s.ctx(), key.Status.SetupKeyID)); s.poke(key) },
		"without a Secret": func() { s.delete(secret) },
		"badly stored":     func() { s.edit(secret, func() { secret.Data["setup-key"] = []byte("x") }) },
	} {
		old := key.Status.SetupKeyID
		cause()
		s.eventually(func() error {
			if err := s.checkKeyStored(key); err != nil || key.Status.SetupKeyID == old {
				return errors.Join(err, fmt.Errorf("a key that is %s was not replaced", fault))
			}
			return harness.Equal(s.inNetBird(), sorted(group.Status.GroupID, key.Status.SetupKeyID))
		})
	}
}

func TestAProxysPodsFollowItsGroupsAndResistEdits(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	old, next := s.group("old"), s.group("next")
	proxy := s.proxy(local(old))
	s.create(s.serviceAccount(), s.binding(), old, next, proxy)
	s.await(proxy, "Ready=False Unavailable")
	deployment, key := &appsv1.Deployment{ObjectMeta: childOf(proxy)}, &v1alpha1.SetupKey{ObjectMeta: childOf(proxy)}
	s.must(cluster.Refresh(t, deployment))
	declared := deployment.Spec.Template.DeepCopy()
	restored := func() error {
		return errors.Join(cluster.Refresh(t, deployment), harness.Equal(&deployment.Spec.Template, declared))
	}

	s.edit(deployment, func() {
		client := &deployment.Spec.Template.Spec.InitContainers[0]
		client.Env = append(client.Env, corev1.EnvVar{Name: "NB_DISABLE_FIREWALL", Value: "true"})
	})
	s.eventually(restored)
	s.delete(deployment)
	s.eventually(restored)

	s.edit(proxy, func() { proxy.Spec.Groups = references{local(next)} })
	s.eventually(func() error {
		if restored() == nil {
			return errors.New("the pods are not being replaced")
		}
		return nil
	})
	s.awaitReady(next, key)
	s.must(harness.Equal(s.remoteKey(key.Status.SetupKeyID).AutoGroups, []string{next.Status.GroupID}))

	s.edit(proxy, func() {
		proxy.Spec.Privileged, proxy.Spec.Identity = true, v1alpha1.Identity{Prefix: new(""), Groups: references{named(next.Spec.Name)}}
	})
	s.await(proxy, "Ready=False Unavailable")
	s.must(cluster.Refresh(t, deployment))
	pod := deployment.Spec.Template.Spec
	s.must(harness.Contains(strings.Join(pod.Containers[0].Args, " "), "--netbird-prefix= ", "--netbird-groups="+next.Status.GroupID))
	s.must(harness.Equal(pod.InitContainers[0].SecurityContext.Privileged, new(true)))
}
