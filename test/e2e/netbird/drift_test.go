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
	f := newFixture(t)
	a, b := f.group("a"), f.group("b")
	key, policy, proxy := f.key(local(b), local(a), local(b)), f.policy(local(a), local(b)), f.proxy(local(b))
	key.Spec.Duration = "48h"
	policy.Spec.Ports, policy.Spec.SourceGroups = []int32{8443, 443, 80}, references{local(b), named(a.Spec.Name)}
	f.create(f.serviceAccount(), f.binding(), a, b, key, policy, proxy)
	f.awaitReady(a, b, key, policy)
	f.runPods(proxy)
	f.await(proxy, "Reachable=True Admitted")
	if expires := f.remoteKey(key.Status.SetupKeyID).Expires; key.Status.ExpiresAt == nil || key.Status.ExpiresAt.Unix() != expires.Unix() {
		t.Errorf("the status has the expiry %v, and NetBird %v", key.Status.ExpiresAt, expires)
	}

	start, since := time.Now(), link.record()
	managerWrites := func() (writes []string) {
		for _, event := range cluster.ManagerWrites(t) {
			if event.ObjectRef.Namespace == home && event.RequestReceivedTimestamp.After(start) {
				writes = append(writes, event.Verb+" "+event.RequestURI)
			}
		}
		return writes
	}
	f.triggerReconcile(a, b, key, policy, proxy)
	f.eventually(func() error {
		return harness.Contains(strings.Join(since(), ","), "GET groups", "GET setup-keys", "GET policies", "GET peers")
	})
	harness.Consistently(t, func() error {
		return errors.Join(harness.Equal(writesAmong(since()), nil), harness.Equal(managerWrites(), nil),
			harness.Equal(slices.Contains(since(), "GET users"), false))
	})

	log := cluster.Managers[0].Log(t)
	secret := secretOf(key)
	f.must(cluster.Refresh(t, secret))
	for _, credential := range []string{fakenetbird.WriteToken, fakenetbird.ReadToken, string(secret.Data["setup-key"])} {
		if strings.Contains(log, credential) {
			t.Error("the manager has logged a credential")
		}
	}
}

func TestARenamedOrDeletedGroupIsRestoredAndFollowed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	group := f.group("group")
	policy := f.policy(local(group), local(group))
	f.create(group, policy)
	f.awaitReady(group, policy)
	first := group.Status.GroupID

	_, err := f.netbird.RenameGroup(f.ctx(), first, f.name+"-by-hand")
	f.must(err)
	f.triggerReconcile(group)
	f.eventually(func() error { return harness.Equal(f.remoteGroup(first).Name, group.Spec.Name) })

	f.must(f.netbird.DeletePolicy(f.ctx(), policy.Status.PolicyID))
	f.must(f.netbird.DeleteGroup(f.ctx(), first))
	f.triggerReconcile(group)
	f.eventually(func() error {
		f.must(errors.Join(cluster.Refresh(t, group), cluster.Refresh(t, policy)))
		rules := f.remotePolicy(policy.Status.PolicyID).Rules
		if len(rules) != 1 {
			return fmt.Errorf("the policy has the rules %v", rules)
		}
		return harness.Equal(rules[0].Sources, []management.GroupRef{{ID: group.Status.GroupID, Name: group.Spec.Name}})
	})
}

func TestAnEditedPolicyIsOverwritten(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	group := f.group("group")
	policy := f.policy(local(group), local(group))
	policy.Spec.Ports, policy.Spec.PortRanges = nil, []v1alpha1.PortRange{{Start: 8000, End: 8080}}
	f.create(group, policy)
	f.awaitReady(policy)
	declared := f.remotePolicy(policy.Status.PolicyID)

	edited := declared.Request()
	edited.Description, edited.Rules[0].Bidirectional, edited.Rules[0].PortRanges = "the marker is gone too", true, nil
	edited.PostureChecks = []string{fakenetbird.PostureCheckID}
	stored, err := f.netbird.UpdatePolicy(f.ctx(), declared.ID, edited)
	f.must(err)
	// An administrator's posture check stays. A real account has none of that id, and drops it.
	declared.PostureChecks = stored.PostureChecks
	f.triggerReconcile(policy)
	f.eventually(func() error { return harness.Equal(f.remotePolicy(declared.ID), declared) })
}

func TestAKeyIsRegroupedOrReplaced(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	group := f.group("group")
	key := f.key(local(group))
	secret := secretOf(key)
	f.create(group, key)
	f.awaitReady(group, key)
	update := func(update management.SetupKeyUpdate) {
		_, err := f.netbird.UpdateSetupKey(f.ctx(), key.Status.SetupKeyID, update)
		f.must(err)
		f.triggerReconcile(key)
	}

	update(management.SetupKeyUpdate{})
	f.eventually(func() error {
		return harness.Equal(f.remoteKey(key.Status.SetupKeyID).AutoGroups, []string{group.Status.GroupID})
	})

	for fault, cause := range map[string]func(){
		"revoked":          func() { update(management.SetupKeyUpdate{Revoked: true}) },
		"deleted":          func() { f.must(f.netbird.DeleteSetupKey(f.ctx(), key.Status.SetupKeyID)); f.triggerReconcile(key) },
		"without a Secret": func() { f.delete(secret) },
		"badly stored":     func() { f.edit(secret, func() { secret.Data["setup-key"] = []byte("x") }) },
	} {
		old := key.Status.SetupKeyID
		cause()
		f.eventually(func() error {
			if err := f.checkKeyStored(key); err != nil || key.Status.SetupKeyID == old {
				return errors.Join(err, fmt.Errorf("a key that is %s was not replaced", fault))
			}
			return harness.Equal(f.inNetBird(), sorted(group.Status.GroupID, key.Status.SetupKeyID))
		})
	}
}

func TestAKeyIsReplacedBeforeItExpires(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	key := f.key()
	key.Spec.Duration = "0.25m"
	f.create(key)
	f.awaitReady(key)
	first := key.Status.DeepCopy()
	f.eventually(func() error {
		return errors.Join(f.checkKeyStored(key), harness.Equal(key.Status.ExpiresAt.Equal(first.ExpiresAt), false))
	})
	if made := key.Status.ExpiresAt.Add(-15 * time.Second); !made.Before(first.ExpiresAt.Time) {
		t.Errorf("the second key was made at %v, and the first expired at %v", made, first.ExpiresAt)
	}
}

func TestAProxysPodsFollowItsGroupsAndResistEdits(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	old, next := f.group("old"), f.group("next")
	proxy := f.proxy(local(old))
	f.create(f.serviceAccount(), f.binding(), old, next, proxy)
	f.await(proxy, "Ready=False Unavailable")
	deployment, key := &appsv1.Deployment{ObjectMeta: childOf(proxy)}, &v1alpha1.SetupKey{ObjectMeta: childOf(proxy)}
	f.must(cluster.Refresh(t, deployment))
	declared := deployment.Spec.Template.DeepCopy()
	restored := func() error {
		return errors.Join(cluster.Refresh(t, deployment), harness.Equal(&deployment.Spec.Template, declared))
	}

	f.edit(deployment, func() {
		client := &deployment.Spec.Template.Spec.InitContainers[0]
		client.Env = append(client.Env, corev1.EnvVar{Name: "NB_DISABLE_FIREWALL", Value: "true"})
	})
	f.eventually(restored)
	f.delete(deployment)
	f.eventually(restored)

	f.edit(proxy, func() { proxy.Spec.Groups = references{local(next)} })
	f.eventually(func() error {
		if restored() == nil {
			return errors.New("the pods are not being replaced")
		}
		return nil
	})
	f.awaitReady(next, key)
	f.must(harness.Equal(f.remoteKey(key.Status.SetupKeyID).AutoGroups, []string{next.Status.GroupID}))

	f.edit(proxy, func() {
		proxy.Spec.Privileged, proxy.Spec.Identity = true, v1alpha1.Identity{Prefix: new(""), Groups: references{named(next.Spec.Name)}}
	})
	f.await(proxy, "Ready=False Unavailable")
	f.must(cluster.Refresh(t, deployment))
	pod := deployment.Spec.Template.Spec
	f.must(harness.Contains(strings.Join(pod.Containers[0].Args, " "), "--netbird-prefix= ", "--netbird-groups="+next.Status.GroupID))
	f.must(harness.Equal(pod.InitContainers[0].SecurityContext.Privileged, new(true)))
}
