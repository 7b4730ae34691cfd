package pools

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func TestAClaimInUseIsProtected(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "cpu=10")
	claim, pod := f.busyClaim(f.a, "5")
	f.must(
		harness.Denied(f.resize(claim, "cpu=50"), "spec.claim", "in use", releaseAnnotation),
		harness.Denied(cluster.Administrator.Delete(t.Context(), claim), "cannot be deleted"),
		f.admin.Edit(t, claim, func() { claim.Labels, claim.Spec.Pool = pairs{"team": "oil"}, "" }),
		harness.Equal(claim.Spec.Pool, f.pool.Name),
	)

	f.must(f.admin.Delete(t.Context(), pod))
	f.await(claim, unused)
	f.must(f.resize(claim, "cpu=10"))
	f.awaitQuota(f.a, "cpu=10")
	f.must(f.admin.Delete(t.Context(), claim))
}

func TestCapacityCannotGoBelowWhatIsAllocated(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "cpu=10 pods=4")
	f.claim(f.a, "cpu=6", unused)
	f.must(
		harness.Denied(f.setCapacity("cpu=5 pods=4"), "spec.quota.hard[cpu]", "at least the 6"),
		f.setCapacity("cpu=6"),
	)
}

func TestBadInputIsDenied(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "cpu=10")
	invalid := newPool("cpu=-1")
	invalid.Spec.Selectors[0].MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "team", Operator: "Near"}}
	f.must(
		harness.Denied(f.admin.Create(t.Context(), invalid), "spec.selectors[0]", "Near", "spec.quota.hard[cpu]"),
		harness.Denied(f.admin.Create(t.Context(), newClaim(f.a, f.pool.Name, "cpu=-1 pods=0.5")), "must not be negative", "whole number"),
		harness.Denied(f.resize(f.claim(f.a, "cpu=0", unused), "cpu=-1"), "spec.claim[cpu]"),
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
	f := newFixture(t, "cpu=10 pods=4", func(spec *v1beta2.ResourcePoolSpec) {
		spec.Config.DefaultsZero, spec.Defaults = true, harness.Resources("pods=1")
	})
	f.awaitQuota(f.a, "cpu=0 pods=1")
	f.must(f.setCapacity("cpu=10 pods=4 services=1"))
	f.must(f.admin.Edit(t, f.pool, func() {
		f.pool.Spec.Config.DefaultsZero, f.pool.Spec.Quota.Hard = false, harness.Resources("cpu=1 memory=1Gi")
	}))
	f.must(harness.Equal(harness.FormatResources(f.pool.Spec.Defaults), "cpu=0 pods=1 services=0"))
}

func TestAdmissionPicksAPoolAndDropsANeedlessRelease(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "cpu=1")
	roomy := newPool("cpu=5")
	roomy.Spec.Selectors = f.pool.Spec.Selectors
	f.must(f.admin.Create(t.Context(), roomy))
	for claimed, want := range map[string]string{"cpu=1": f.pool.Name, "cpu=2": roomy.Name, "pods=1": ""} {
		claim := newClaim(f.a, "", claimed)
		claim.Annotations = pairs{releaseAnnotation: "true"}
		f.must(f.admin.Create(t.Context(), claim))
		f.must(harness.Equal(claim.Spec.Pool, want), harness.Equal(claim.Annotations, nil))
		if want == "" {
			f.await(claim, detached)
			continue
		}
		f.must(f.admin.Edit(t, claim, func() { claim.Annotations = pairs{releaseAnnotation: "true"} }))
		f.must(harness.Equal(claim.Annotations, nil))
		f.await(claim, unused)
	}
}

func TestTheGarbageCollectorTakesOnlyClaimsThatGoWithTheirPool(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "cpu=1")
	claim := f.claim(f.a, "cpu=1", unused)
	collector := cluster.User(t, "system:serviceaccount:kube-system:generic-garbage-collector")
	f.must(harness.Denied(collector.Delete(t.Context(), claim, client.DryRunAll), "deleteBoundResources"))
	f.must(f.admin.Edit(t, f.pool, func() { f.pool.Spec.Config.DeleteBoundResources = true }))
	f.must(collector.Delete(t.Context(), claim, client.DryRunAll))
}

func TestTheManualsExample(t *testing.T) {
	t.Parallel()
	blocks := harness.CodeBlocks(harness.DocsPage(t, "pools.md"), "yaml")
	f := &fixture{T: t, admin: cluster.ClusterAdmin, pool: &v1beta2.ResourcePool{ObjectMeta: harness.Named("energy")}}
	apply := func(manifest string) {
		if output, err := f.admin.KubectlApply(t, manifest); err != nil || strings.Contains(output, "Warning") {
			t.Fatalf("%v: %s", err, output)
		}
	}
	apply(blocks[0])
	f.awaitQuota("solar-dev", "requests.cpu=4 requests.memory=8Gi")
	f.must(cluster.Refresh(t, f.pool))
	f.must(harness.Equal(harness.FormatResources(f.pool.Status.Allocation.Available), "requests.cpu=6 requests.memory=24Gi"))

	team := cluster.NewTeam(t)
	f.must(harness.Denied(team.Owner.SetLabel(t, team.Namespace, "example.com/department", "energy"), "ResourcePool", "does not offer"))
	cluster.EditTenant(t, team.Tenant, func() {
		harness.WithSpec(`namespaceOptions: {additionalMetadata: {labels: {example.com/department: energy}}}`)(team.Tenant)
	})
	f.awaitQuota(team.Namespace.Name, "requests.cpu=0 requests.memory=0")
	owner, namespace := team.Owner, team.Namespace
	claim := newClaim(namespace.Name, "", "requests.cpu=6")
	f.must(harness.Contains(fmt.Sprint(owner.Create(t.Context(), claim)), `cannot create resource "resourcepoolclaims"`))
	apply(blocks[1])
	harness.Eventually(t, func() error { return owner.Create(t.Context(), claim) })
	f.awaitQuota(namespace.Name, "requests.cpu=6 requests.memory=0")
}
