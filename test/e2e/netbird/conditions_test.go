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
	s := newScene(t)
	callers, proxies := s.group("callers"), s.group("proxies")
	proxy, policy := s.proxy(local(proxies)), s.policy(local(callers), local(proxies))
	s.create(callers, proxy)
	s.await(proxy, "Reachable=Unknown Dependency", proxies.Name)
	s.create(proxies)
	s.await(proxy, "Reachable=True OnlyAllToAll", `"Default"`)
	s.create(policy)
	s.await(proxy, "Reachable=True Admitted", policy.Spec.Name, `all-to-all policy "Default"`)
	s.await(policy, "Ready=True Reconciled", `all-to-all policy "Default"`)

	everyone := find(s, s.netbird.Policies, func(policy management.Policy) bool { return policy.Name == "Default" })
	enable := func(enabled bool) {
		everyone.Enabled = enabled
		_, err := s.netbird.UpdatePolicy(s.ctx(), everyone.ID, everyone.Request())
		s.must(err)
	}
	enable(false)
	defer enable(true)
	s.edit(policy, func() { policy.Spec.Ports = []int32{80} })
	s.await(proxy, "Reachable=False NoPolicy", "Add a Policy", `"`+proxies.Spec.Name+`" in destinationGroups`)
	s.edit(policy, func() { policy.Spec.Ports = nil })
	s.await(proxy, "Reachable=True Admitted")
	s.delete(policy)
	s.await(proxy, "Reachable=False NoPolicy")
}

func TestAFailingServerShowsAndIsRetried(t *testing.T) {
	s := newScene(t)
	group := s.group("group")
	defer link.fail(0)
	link.fail(http.StatusUnauthorized)
	s.create(group)
	s.await(group, "Ready=False Unauthorized", "401")
	link.fail(http.StatusTooManyRequests)
	s.await(group, "Ready=False APIError", "429")
	link.fail(0)
	s.awaitReady(group)
}

func TestAProxyGetsOnlyAWorkingReadOnlyToken(t *testing.T) {
	s := newScene(t)
	setToken := func(token string) { s.must(os.WriteFile(cluster.NetBirdProxyTokenFile(), []byte(token), 0o600)) }
	defer setToken(fakenetbird.ReadToken)
	proxy := s.proxy()
	secret := &corev1.Secret{ObjectMeta: childOf(proxy)}
	s.create(s.serviceAccount(), s.binding(), proxy)
	s.await(proxy, "Ready=False Unavailable")

	for token, complaint := range map[string]string{"": "is empty", fakenetbird.WriteToken: "the token that may write", "nbp_wrong": "401"} {
		setToken(token)
		s.poke(proxy)
		s.await(proxy, "Ready=False Unauthorized", "--netbird-proxy-token-file", complaint)
		s.must(cluster.Refresh(t, secret))
		s.must(harness.Equal(string(secret.Data["api-key"]), fakenetbird.ReadToken))
	}
}

func TestOnlyListedNamespacesWithoutATenantAreHonoured(t *testing.T) {
	s := newScene(t)
	tenant := cluster.CreateTenant(t, harness.Group("anyone"))
	given := &corev1.Namespace{ObjectMeta: harness.Named(granted)}
	s.must(cluster.Administrator.Edit(t, given, func() {
		given.Labels[v1beta2.TenantLabel] = tenant.Name
		given.OwnerReferences = []metav1.OwnerReference{{APIVersion: v1beta2.GroupVersion.String(), Kind: "Tenant", Name: tenant.Name, UID: tenant.UID}}
	}))

	since := link.record()
	for namespace, why := range map[string]string{metav1.NamespaceDefault: "--netbird-namespaces", granted: "Tenant " + tenant.Name} {
		for _, object := range []declared{s.group("group"), s.key(), s.policy(named("All"), named("All")), s.proxy()} {
			object.SetNamespace(namespace)
			s.create(object)
			s.await(object, "Ready=False NotHonoured", why)
			s.must(harness.Equal(object.GetFinalizers(), nil))
		}
	}
	s.must(harness.Equal(writesAmong(since()), nil))

	listed := s.group("listed")
	listed.Namespace = annex
	s.create(listed)
	s.awaitReady(listed)

	// A status and a finalizer that were copied along give no power over the original's group.
	copied := s.group("copied")
	copied.Namespace, copied.Finalizers = metav1.NamespaceDefault, listed.Finalizers
	s.create(copied)
	s.await(copied, "Ready=False NotHonoured")
	copied.Status.GroupID = listed.Status.GroupID
	s.must(cluster.ClusterAdmin.Status().Update(s.ctx(), copied))
	s.delete(copied)
	s.await(copied, "Ready=False NotHonoured", "netbird.io/keep-remote")
	s.edit(copied, func() { copied.Annotations = map[string]string{"netbird.io/keep-remote": "true"} })
	s.awaitGone(copied)
	s.must(harness.Equal(s.inNetBird(), []string{listed.Status.GroupID}))
}

func TestAProxySaysWhatItsServiceAccountLacks(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	proxy := s.proxy()
	s.create(proxy)
	s.await(proxy, "Authorized=False NoServiceAccount")
	s.create(s.serviceAccount())
	s.await(proxy, "Authorized=False MissingRights", "impersonate users", "tenure-proxy")
	s.await(proxy, "Ready=False Unauthorized", "impersonate users")
	s.create(s.binding())
	s.await(proxy, "Authorized=True Granted")
	s.await(proxy, "Ready=False Unavailable")
}

func TestAnUnresolvedReferenceChangesNothingButCannotStopASwitchOff(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	group := s.group("group")
	s.create(group)
	s.awaitReady(group)
	policy := s.policy(v1alpha1.GroupReference{ID: group.Status.GroupID}, named(group.Spec.Name))
	key := s.key(local(group), v1alpha1.GroupReference{ID: "no-such-id"})
	s.create(policy, key)
	s.awaitReady(policy)
	s.await(key, "Ready=False Dependency", "spec.autoGroups[1]", "no-such-id")
	stored := s.remotePolicy(policy.Status.PolicyID)

	s.edit(policy, func() {
		policy.Spec.Ports, policy.Spec.SourceGroups = []int32{22}, references{local(group), named(s.name + "-absent")}
	})
	s.await(policy, "Ready=False Dependency", "spec.sourceGroups[1]")
	s.must(harness.Equal(s.remotePolicy(stored.ID), stored))
	s.must(harness.Equal(s.inNetBird(), sorted(group.Status.GroupID, stored.ID)))

	s.edit(policy, func() { policy.Spec.Enabled = new(false) })
	s.await(policy, "Ready=False Dependency")
	stored.Enabled, stored.Rules[0].Enabled = false, false
	s.must(harness.Equal(s.remotePolicy(stored.ID), stored))

	s.edit(key, func() { key.Spec.AutoGroups = references{named("All")} })
	s.await(key, "Ready=False Invalid", "All")
}

func TestATakenGroupNameIsNeitherAdoptedNorDuplicated(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	group := s.group("taken")
	taken := group.Spec.Name
	theirs, err := s.netbird.CreateGroup(s.ctx(), taken)
	s.must(err)
	doomed := s.group("doomed")
	doomed.Spec.Name = taken
	s.create(group, doomed)
	s.await(group, "Ready=False NameConflict", theirs.ID)
	s.await(doomed, "Ready=False NameConflict")
	s.delete(doomed)
	s.awaitGone(doomed)

	s.edit(group, func() { group.Spec.Name = s.name + "-free" })
	s.awaitReady(group)
	s.edit(group, func() { group.Spec.Name = taken })
	s.await(group, "Ready=False NameConflict")
	s.must(harness.Equal(s.remoteGroup(group.Status.GroupID).Name, s.name+"-free"))
	s.must(s.netbird.DeleteGroup(s.ctx(), theirs.ID))
	s.poke(group)
	s.awaitReady(group)
}

func TestAClusterNameHasOneHolder(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	first, second := s.proxy(), s.proxy()
	second.Namespace = annex
	s.create(first)
	s.await(first, "Ready=False Unauthorized")
	s.create(second)
	s.await(second, "Ready=False NameConflict", home+"/"+first.Name)
	s.must(s.checkAbsent(&v1alpha1.SetupKey{ObjectMeta: childOf(second)}))
	s.must(s.checkAbsent(&appsv1.Deployment{ObjectMeta: childOf(second)}))

	s.delete(first)
	s.await(second, "Ready=False Unauthorized")
	s.must(harness.Equal(second.Status.DNSLabel, s.name+".netbird-kubeapi-proxy"))
}

func TestNoKeyIsMadeThatCannotBeStored(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	key := s.key()
	theirs := secretOf(key)
	s.create(theirs, key)
	s.await(key, "Ready=False NameConflict", "Secret "+theirs.Name)
	s.must(harness.Equal(s.inNetBird(), nil))
	s.delete(theirs)
	s.poke(key)
	s.awaitReady(key)

	s.edit(theirs, func() { theirs.Immutable, theirs.Data = new(true), nil })
	s.await(key, "Ready=False APIError", "immutable")
	s.must(harness.Equal(s.inNetBird(), []string{key.Status.SetupKeyID}))
	s.delete(key)
}
