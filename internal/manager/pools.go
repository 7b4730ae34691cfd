package manager

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota/pool"
	"github.com/tenure-project/tenure/internal/kube/events"
	poolcontroller "github.com/tenure-project/tenure/internal/manager/controller/pool"
)

var (
	poolResource          = describe("capsule_pool_resource", "1 for each resource that a pool offers.", "pool", "resource")
	poolLimit             = describe("capsule_pool_limit", "A pool's capacity.", "pool", "resource")
	poolUsage             = describe("capsule_pool_usage", "What a pool has allocated.", "pool", "resource")
	poolAvailable         = describe("capsule_pool_available", "What a pool has not allocated.", "pool", "resource")
	poolUsagePercent      = describe("capsule_pool_usage_percentage", "The allocated part of a pool's capacity.", "pool", "resource")
	poolExhaustion        = describe("capsule_pool_exhaustion", "What the claims that are short of a resource ask for.", "pool", "resource")
	poolExhaustionPercent = describe("capsule_pool_exhaustion_percentage", "By how much that exceeds what is free.", "pool", "resource")
	poolShare             = describe("capsule_pool_namespace_usage", "What a pool has allocated to a namespace.", "pool", "target_namespace", "resource")
	poolSharePercent      = describe("capsule_pool_namespace_usage_percentage", "A namespace's part of a pool's capacity.", "pool", "target_namespace", "resource")
	poolCondition         = describe("capsule_pool_condition", "1 if the pool's condition is True.", "pool", "condition")
	claimPool             = describe("capsule_claim_pool", "1 for the pool that a claim is assigned to.", "name", "target_namespace", "pool")
	claimResource         = describe("capsule_claim_resource", "What a claim asks for.", "name", "target_namespace", "resource")
	claimCondition        = describe("capsule_claim_condition", "1 if the claim's condition is True.", "name", "target_namespace", "condition")
)

// setUpPools adds the controller of ResourcePools, and their gauges.
func setUpPools(ctx context.Context, mgr ctrl.Manager, live client.Reader, recorder *events.Recorder) error {
	pools := &poolcontroller.Reconciler{Client: mgr.GetClient(), Live: live, Events: recorder}
	return errors.Join(pools.SetUp(ctx, mgr), mgr.Add(onLeader(&poolCollector{cache: mgr.GetCache()})))
}

// poolCollector reads its gauges off the cached objects at each scrape, so no series outlives its object.
type poolCollector struct{ cache client.Reader }

func (c *poolCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		poolResource, poolLimit, poolUsage, poolAvailable, poolUsagePercent, poolExhaustion, poolExhaustionPercent,
		poolShare, poolSharePercent, poolCondition, claimPool, claimResource, claimCondition,
	} {
		out <- desc
	}
}

func (c *poolCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var (
		pools  v1beta2.ResourcePoolList
		claims v1beta2.ResourcePoolClaimList
	)
	if err := errors.Join(c.cache.List(ctx, &pools, client.UnsafeDisableDeepCopy), c.cache.List(ctx, &claims, client.UnsafeDisableDeepCopy)); err != nil {
		out <- prometheus.NewInvalidMetric(poolCondition, err)
		return
	}
	for i := range pools.Items {
		gauges(out).pool(pools.Items[i].Name, &pools.Items[i].Status)
	}
	for i := range claims.Items {
		gauges(out).poolClaim(&claims.Items[i])
	}
}

func (g gauges) pool(name string, status *v1beta2.ResourcePoolStatus) {
	allocation := status.Allocation
	for offered, hard := range allocation.Hard {
		limit, used := poolAmount(hard), poolAmount(allocation.Used[offered])
		g.value(poolResource, 1, name, string(offered))
		g.value(poolLimit, limit, name, string(offered))
		g.value(poolUsage, used, name, string(offered))
		g.value(poolAvailable, poolAmount(allocation.Available[offered]), name, string(offered))
		g.value(poolUsagePercent, poolPercent(used, limit), name, string(offered))
	}
	for short, exhaustion := range status.Exhaustions {
		requesting, available := poolAmount(exhaustion.Requesting), poolAmount(exhaustion.Available)
		if g.value(poolExhaustion, requesting, name, string(short)); available > 0 {
			g.value(poolExhaustionPercent, poolPercent(requesting-available, available), name, string(short))
		}
	}
	for namespace, shares := range status.Claims {
		var sum corev1.ResourceList
		for _, share := range shares {
			sum = quota.Add(sum, share.Claims)
		}
		for claimed, amount := range sum {
			g.value(poolShare, poolAmount(amount), name, namespace, string(claimed))
			g.value(poolSharePercent, poolPercent(poolAmount(amount), poolAmount(allocation.Hard[claimed])), name, namespace, string(claimed))
		}
	}
	for _, condition := range []string{v1beta2.ReadyCondition, v1beta2.ExhaustedCondition} {
		g.condition(poolCondition, status.Conditions, condition, name)
	}
}

func (g gauges) poolClaim(claim *v1beta2.ResourcePoolClaim) {
	if assigned := claim.Status.Pool.Name; assigned != "" {
		g.value(claimPool, 1, claim.Name, claim.Namespace, assigned)
	}
	if len(pool.CheckClaim(claim).Problems) == 0 {
		for claimed, amount := range claim.Spec.Claim {
			g.value(claimResource, poolAmount(amount), claim.Name, claim.Namespace, string(claimed))
		}
	}
	for _, condition := range []string{v1beta2.ReadyCondition, v1beta2.ExhaustedCondition, v1beta2.BoundCondition} {
		g.condition(claimCondition, claim.Status.Conditions, condition, claim.Name, claim.Namespace)
	}
}

// poolAmount is in base units, to three decimals.
func poolAmount(amount resource.Quantity) float64 {
	return math.Round(amount.AsApproximateFloat64()*1000) / 1000
}

func poolPercent(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return 100 * part / whole
}
