package pools

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func TestAClaimInUseIsProtected(t *testing.T) {
	t.Parallel()
	s := newScene(t, "cpu=10")
	claim, pod := s.busyClaim(s.a, "5")
	s.must(
		harness.Denied(s.resize(claim, "cpu=50"), "spec.claim", "in use", releaseAnnotation),
		harness.Denied(cluster.Administrator.Edit(t, claim, func() { claim.Spec.Pool = "other" }), "spec.pool", "in use"),
		harness.Denied(cluster.Administrator.Delete(t.Context(), claim), "cannot be deleted"),
		s.admin.Edit(t, claim, func() { claim.Labels, claim.Spec.Pool = pairs{"team": "oil"}, "" }),
		harness.Equal(claim.Spec.Pool, s.pool.Name),
	)

	s.must(s.admin.Delete(t.Context(), pod))
	s.await(claim, unused)
	s.must(s.resize(claim, "cpu=10"))
	s.awaitQuota(s.a, "cpu=10")
	s.must(s.admin.Delete(t.Context(), claim))
}

func TestCapacityCannotGoBelowWhatIsAllocated(t *testing.T) {
	t.Parallel()
	s := newScene(t, "cpu=10 pods=4")
	s.claim(s.a, "cpu=6", unused)
	s.must(
		harness.Denied(s.setCapacity("cpu=5 pods=4"), "spec.quota.hard[cpu]", "at least the 6"),
		harness.Denied(s.setCapacity("pods=4"), "spec.quota.hard[cpu]", "cannot be removed"),
		s.setCapacity("cpu=6"),
	)
}

func TestBadInputIsRefused(t *testing.T) {
	t.Parallel()
	s := newScene(t, "cpu=10")
	invalid := newPool("cpu=-1")
	invalid.Spec.Selectors[0].MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "team", Operator: "Near"}}
	s.must(
		harness.Denied(s.admin.Create(t.Context(), invalid), "spec.selectors[0]", "Near", "spec.quota.hard[cpu]"),
		harness.Denied(s.admin.Create(t.Context(), newClaim(s.a, s.pool.Name, "cpu=-1 pods=0.5")), "must not be negative", "whole number"),
		harness.Denied(s.resize(s.claim(s.a, "cpu=0", unused), "cpu=-1"), "spec.claim[cpu]"),
	)
}

func TestEmptySelectorsAreWarnedOf(t *testing.T) {
	t.Parallel()
	output, err := cluster.ClusterAdmin.KubectlApply(t, `
apiVersion: capsule.clastix.io/v1beta2
kind: ResourcePool
metadata: {name: empty}
spec: {selectors: [{}, {matchLabels: {}}], quota: {}}`, "--output=jsonpath={.spec.selectors}")
	harness.Must(t, harness.Contains(output, "spec.selectors[0] is empty", "spec.selectors[1] is empty", "[{},{}]"))
	harness.Must(t, err)
}

func TestZeroDefaults(t *testing.T) {
	t.Parallel()
	s := newScene(t, "cpu=10 pods=4", func(spec *v1beta2.ResourcePoolSpec) {
		spec.Config.DefaultsZero, spec.Defaults = true, amounts("pods=1")
	})
	s.awaitQuota(s.a, "cpu=0 pods=1")
	s.must(s.setCapacity("cpu=10 pods=4 services=1"))
	s.must(s.admin.Edit(t, s.pool, func() { s.pool.Spec.Config.DefaultsZero, s.pool.Spec.Quota.Hard = false, amounts("cpu=1 memory=1Gi") }))
	s.must(harness.Equal(spell(s.pool.Spec.Defaults), "cpu=0 pods=1 services=0"))
}

func TestAdmissionPicksAPoolAndDropsANeedlessRelease(t *testing.T) {
	t.Parallel()
	s := newScene(t, "cpu=1")
	roomy := newPool("cpu=5")
	roomy.Spec.Selectors = s.pool.Spec.Selectors
	s.must(s.admin.Create(t.Context(), roomy))
	for claimed, want := range map[string]string{"cpu=1": s.pool.Name, "cpu=2": roomy.Name, "pods=1": ""} {
		claim := newClaim(s.a, "", claimed)
		claim.Annotations = pairs{releaseAnnotation: "true"}
		s.must(s.admin.Create(t.Context(), claim))
		s.must(harness.Equal(claim.Spec.Pool, want), harness.Equal(claim.Annotations, nil))
		if want == "" {
			s.await(claim, detached)
			continue
		}
		s.must(s.admin.Edit(t, claim, func() { claim.Annotations = pairs{releaseAnnotation: "true"} }))
		s.must(harness.Equal(claim.Annotations, nil))
		s.await(claim, unused)
	}
}

func TestTheCollectorTakesOnlyClaimsThatGoWithTheirPool(t *testing.T) {
	t.Parallel()
	s := newScene(t, "cpu=1")
	claim := s.claim(s.a, "cpu=1", unused)
	collector := cluster.User(t, "system:serviceaccount:kube-system:generic-garbage-collector")
	s.must(harness.Denied(collector.Delete(t.Context(), claim, client.DryRunAll), "deleteBoundResources"))
	s.must(s.admin.Edit(t, s.pool, func() { s.pool.Spec.Config.DeleteBoundResources = true }))
	s.must(collector.Delete(t.Context(), claim, client.DryRunAll))
}

func TestTheManualsExample(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../../docs/pools.md")
	harness.Must(t, err)
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(manual), -1)
	s := &scene{T: t, admin: cluster.ClusterAdmin, pool: &v1beta2.ResourcePool{ObjectMeta: harness.Named("energy")}}
	apply := func(manifest string) {
		if output, err := s.admin.KubectlApply(t, manifest); err != nil || strings.Contains(output, "Warning") {
			t.Fatalf("%v: %s", err, output)
		}
	}
	apply(blocks[0][1])
	s.awaitQuota("solar-dev", "requests.cpu=4 requests.memory=8Gi")
	s.must(cluster.Refresh(t, s.pool))
	s.must(harness.Equal(spell(s.pool.Status.Allocation.Available), "requests.cpu=6 requests.memory=24Gi"))

	owner := cluster.TenantUser(t)
	tenant := cluster.CreateTenant(t, owner.Subject)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: harness.UniqueName("wind"), Labels: pairs{"example.com/department": "energy"}}}
	s.must(owner.Create(t.Context(), namespace))
	cluster.AwaitTenant(t, tenant, namespace.Name)
	claim := newClaim(namespace.Name, "", "requests.cpu=6")
	s.must(harness.Contains(fmt.Sprint(owner.Create(t.Context(), claim)), `cannot create resource "resourcepoolclaims"`))
	apply(blocks[1][1])
	harness.Eventually(t, func() error { return owner.Create(t.Context(), claim) })
	s.awaitQuota(namespace.Name, "requests.cpu=6 requests.memory=0")
}
