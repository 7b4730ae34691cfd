package netbird

import (
	"net/http"
	"os"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/netbird/management"
	"github.com/tenure-project/tenure/test/fakes/fakenetbird"
	"github.com/tenure-project/tenure/test/harness"
)

func TestReachableSaysWhichPolicyAdmitsCallers(t *testing.T) {
	f := newFixture(t)
	callers, proxies := f.group("callers"), f.group("proxies")
	proxy, policy := f.proxy(local(proxies)), f.policy(local(callers), local(proxies))
	f.create(callers, proxy)
	f.await(proxy, "Reachable=Unknown Dependency", proxies.Name)
	f.create(proxies)
	f.await(proxy, "Reachable=True OnlyAllToAll", `"Default"`)
	f.create(policy)
	f.await(proxy, "Reachable=True Admitted", policy.Spec.Name, `all-to-all policy "Default"`)
	f.await(policy, "Ready=True Reconciled", `all-to-all policy "Default"`)

	everyone := find(f, f.netbird.Policies, func(policy management.Policy) bool { return policy.Name == "Default" })
	enable := func(enabled bool) {
		everyone.Enabled = enabled
		_, err := f.netbird.UpdatePolicy(f.ctx(), everyone.ID, everyone.Request())
		f.must(err)
	}
	enable(false)
	defer enable(true)
	f.edit(policy, func() { policy.Spec.Ports = []int32{80} })
	f.await(proxy, "Reachable=False NoPolicy", "Add a Policy", `"`+proxies.Spec.Name+`" in destinationGroups`)
	f.edit(policy, func() { policy.Spec.Ports = nil })
	f.await(proxy, "Reachable=True Admitted")
	f.delete(policy)
	f.await(proxy, "Reachable=False NoPolicy")
}

func TestAFailingServerShowsAndIsRetried(t *testing.T) {
	f := newFixture(t)
	group := f.group("group")
	defer link.fail(0)
	link.fail(http.StatusUnauthorized)
	f.create(group)
	f.await(group, "Ready=False Unauthorized", "401")
	link.fail(http.StatusTooManyRequests)
	f.await(group, "Ready=False APIError", "429")
	link.fail(0)
	f.awaitReady(group)
}

func TestAProxyGetsOnlyAWorkingReadOnlyToken(t *testing.T) {
	f := newFixture(t)
	setToken := func(token string) { f.must(os.WriteFile(cluster.NetBirdProxyTokenFile(), []byte(token), 0o600)) }
	defer setToken(fakenetbird.ReadToken)
	proxy := f.proxy()
	secret := &corev1.Secret{ObjectMeta: childOf(proxy)}
	f.create(f.serviceAccount(), f.binding(), proxy)
	f.await(proxy, "Ready=False Unavailable")

	for token, complaint := range map[string]string{
		"": "is empty", fakenetbird.WriteToken: "the token that may write", "nbp_wrong": "401",
		fakenetbird.OtherAdminToken: `the role "admin"`,
	} {
		setToken(token)
		f.triggerReconcile(proxy)
		f.await(proxy, "Ready=False Unauthorized", "--netbird-proxy-token-file", complaint)
		f.must(cluster.Refresh(t, secret))
		f.must(harness.Equal(string(secret.Data["api-key"]), fakenetbird.ReadToken))
	}
}

func TestAnotherPeerThatClaimsTheClustersNameIsReported(t *testing.T) {
	t.Parallel()
	if os.Getenv("TENURE_NETBIRD_URL") != "" {
		t.Skip("Only a client can add a peer to a real account.")
	}
	f := newFixture(t)
	proxy := f.proxy()
	f.create(f.serviceAccount(), f.binding(), proxy)
	f.await(proxy, "Exclusive=True Unclaimed")
	fake.SetPeer(management.Peer{ID: f.name, IP: "100.64.0.9", UserID: "someone", ExtraDNSLabels: []string{proxy.Status.DNSLabel}})
	defer fake.RemovePeer(f.name)
	f.triggerReconcile(proxy)
	f.await(proxy, "Exclusive=False ClaimedByOthers", f.name+" at 100.64.0.9")
}

func TestOnlyListedNamespacesWithoutATenantAreHonoured(t *testing.T) {
	f := newFixture(t)
	tenant := cluster.CreateTenant(t, harness.Group("anyone"))
	given := &corev1.Namespace{ObjectMeta: harness.Named(granted)}
	f.must(cluster.Administrator.Edit(t, given, func() {
		given.Labels[v1beta2.TenantLabel] = tenant.Name
		given.OwnerReferences = []metav1.OwnerReference{
			{APIVersion: v1beta2.GroupVersion.String(), Kind: "Tenant", Name: tenant.Name, UID: tenant.UID},
		}
	}))

	since := link.record()
	for namespace, why := range map[string]string{metav1.NamespaceDefault: "--netbird-namespaces", granted: "Tenant " + tenant.Name} {
		for _, object := range []declared{f.group("group"), f.key(), f.policy(named("All"), named("All")), f.proxy()} {
			object.SetNamespace(namespace)
			f.create(object)
			f.await(object, "Ready=False NotHonoured", why)
			f.must(harness.Equal(object.GetFinalizers(), nil))
		}
	}
	f.must(harness.Equal(writesAmong(since()), nil))

	listed := f.group("listed")
	listed.Namespace = annex
	f.create(listed)
	f.awaitReady(listed)

	// A status and a finalizer that were copied along give no power over the original's group.
	copied := f.group("copied")
	copied.Namespace, copied.Finalizers = metav1.NamespaceDefault, listed.Finalizers
	f.create(copied)
	f.await(copied, "Ready=False NotHonoured")
	copied.Status.GroupID = listed.Status.GroupID
	f.must(cluster.ClusterAdmin.Status().Update(f.ctx(), copied))
	f.delete(copied)
	f.await(copied, "Ready=False NotHonoured", "netbird.io/keep-remote")
	f.edit(copied, func() { copied.Annotations = map[string]string{"netbird.io/keep-remote": "true"} })
	f.awaitGone(copied)
	f.must(harness.Equal(f.inNetBird(), []string{listed.Status.GroupID}))
}

func TestAProxySaysWhatItsServiceAccountLacks(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	proxy := f.proxy()
	f.create(proxy)
	f.await(proxy, "Authorized=False NoServiceAccount")
	f.create(f.serviceAccount())
	f.await(proxy, "Authorized=False MissingRights", "impersonate users", "tenure-proxy")
	f.await(proxy, "Ready=False Unauthorized", "impersonate users")
	f.create(f.binding())
	f.await(proxy, "Authorized=True Granted")
	f.await(proxy, "Ready=False Unavailable")
}

func TestAnUnresolvedReferenceChangesNothingButCannotStopASwitchOff(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	group := f.group("group")
	f.create(group)
	f.awaitReady(group)
	policy := f.policy(v1alpha1.GroupReference{ID: group.Status.GroupID}, named(group.Spec.Name))
	key := f.key(local(group), v1alpha1.GroupReference{ID: "no-such-id"})
	f.create(policy, key)
	f.awaitReady(policy)
	f.await(key, "Ready=False Dependency", "spec.autoGroups[1]", "no-such-id")
	stored := f.remotePolicy(policy.Status.PolicyID)

	f.edit(policy, func() {
		policy.Spec.Ports, policy.Spec.SourceGroups = []int32{22}, references{local(group), named(f.name + "-absent")}
	})
	f.await(policy, "Ready=False Dependency", "spec.sourceGroups[1]")
	f.must(harness.Equal(f.remotePolicy(stored.ID), stored))
	f.must(harness.Equal(f.inNetBird(), sorted(group.Status.GroupID, stored.ID)))

	f.edit(policy, func() { policy.Spec.Enabled = new(false) })
	f.await(policy, "Ready=False Dependency")
	stored.Enabled, stored.Rules[0].Enabled = false, false
	f.must(harness.Equal(f.remotePolicy(stored.ID), stored))

	f.edit(key, func() { key.Spec.AutoGroups = references{named("All")} })
	f.await(key, "Ready=False Invalid", "All")
}

func TestATakenGroupNameIsNeitherAdoptedNorDuplicated(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	group := f.group("taken")
	taken := group.Spec.Name
	theirs, err := f.netbird.CreateGroup(f.ctx(), taken)
	f.must(err)
	doomed := f.group("doomed")
	doomed.Spec.Name = taken
	f.create(group, doomed)
	f.await(group, "Ready=False NameConflict", theirs.ID)
	f.await(doomed, "Ready=False NameConflict")
	f.delete(doomed)
	f.awaitGone(doomed)

	f.edit(group, func() { group.Spec.Name = f.name + "-free" })
	f.awaitReady(group)
	f.edit(group, func() { group.Spec.Name = taken })
	f.await(group, "Ready=False NameConflict")
	f.must(harness.Equal(f.remoteGroup(group.Status.GroupID).Name, f.name+"-free"))
	f.must(f.netbird.DeleteGroup(f.ctx(), theirs.ID))
	f.triggerReconcile(group)
	f.awaitReady(group)
}

func TestAClusterNameHasOneHolder(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	first, second := f.proxy(), f.proxy()
	second.Namespace = annex
	f.create(first)
	f.await(first, "Ready=False Unauthorized")
	f.create(second)
	f.await(second, "Ready=False NameConflict", home+"/"+first.Name)
	f.must(f.checkAbsent(&v1alpha1.SetupKey{ObjectMeta: childOf(second)}))
	f.must(f.checkAbsent(&appsv1.Deployment{ObjectMeta: childOf(second)}))

	f.delete(first)
	f.await(second, "Ready=False Unauthorized")
	f.must(harness.Equal(second.Status.DNSLabel, f.name+".netbird-kubeapi-proxy"))
}

func TestNoKeyIsMadeThatCannotBeStored(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	key := f.key()
	theirs := secretOf(key)
	f.create(theirs, key)
	f.await(key, "Ready=False NameConflict", "Secret "+theirs.Name)
	f.must(harness.Equal(f.inNetBird(), nil))
	f.delete(theirs)
	f.triggerReconcile(key)
	f.awaitReady(key)

	f.edit(theirs, func() { theirs.Immutable, theirs.Data = new(true), nil })
	f.await(key, "Ready=False APIError", "immutable")
	f.must(harness.Equal(f.inNetBird(), []string{key.Status.SetupKeyID}))
	f.delete(key)
}
