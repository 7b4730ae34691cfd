package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/await"
)

// inParallel shares out the numbers below count among the clients.
func inParallel(ctx context.Context, count int, work func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(clients)
	for i := range count {
		group.Go(func() error { return work(ctx, i) })
	}
	return group.Wait()
}

// timeDirectProvisioning has an administrator create what Tenure would, on a cluster without it.
func (b *bench) timeDirectProvisioning(ctx context.Context) (time.Duration, error) {
	log.Printf("Creating the objects of %d Tenants directly", b.tenants)
	c, err := b.startCluster(ctx, b.tenants)
	if err != nil {
		return 0, err
	}
	defer c.stop()
	return c.timeProvisioning(ctx, func(ctx context.Context, tenant int) error {
		var calls []call
		for index := range namespacesPerTenant {
			namespace, named := namespaceName(tenant, index), metav1.ObjectMeta{Name: "limits"}
			calls = append(calls,
				c.api.create(admin, namespacesPath, newNamespace(namespace)),
				c.api.create(admin, pathIn("v1", namespace, "limitranges"), &corev1.LimitRange{ObjectMeta: named, Spec: limitRange}),
				c.api.create(admin, pathIn("networking.k8s.io/v1", namespace, "networkpolicies"), &networkingv1.NetworkPolicy{ObjectMeta: named, Spec: networkPolicy}),
				c.api.create(admin, pathIn(v1beta2.GroupVersion.String(), namespace, "rulestatuses"), &v1beta2.RuleStatus{TypeMeta: typed("RuleStatus"), ObjectMeta: named}),
			)
			for _, owner := range c.ownersOf(tenant) {
				calls = append(calls, c.bind(namespace, owner, "admin"), c.bind(namespace, owner, "capsule-namespace-deleter"))
			}
		}
		return doAll(ctx, calls...)
	}, func(context.Context, int) error { return nil })
}

// provisioned returns a cluster that holds the whole workload.
func (b *bench) provisioned(ctx context.Context, tenants int) (*cluster, error) {
	log.Printf("Provisioning %d Tenants", tenants)
	c, err := b.startCluster(ctx, tenants)
	if err != nil {
		return nil, err
	}
	if err = c.startTenure(ctx, b.binary); err == nil {
		err = c.provision(ctx)
	}
	if err == nil {
		err = c.fill(ctx)
	}
	if err != nil {
		c.stop()
		return nil, err
	}
	return c, nil
}

func (c *cluster) provision(ctx context.Context) (err error) {
	c.writes, err = c.countWrites(ctx, func() (err error) {
		c.provisioning, err = c.timeProvisioning(ctx, func(ctx context.Context, tenant int) error {
			var calls []call
			for index := range namespacesPerTenant {
				calls = append(calls, c.api.create(ownerName(tenant), namespacesPath, newNamespace(namespaceName(tenant, index))))
			}
			return doAll(ctx, calls...)
		}, c.checkAllReady)
		return err
	})
	return err
}

// timeProvisioning creates the Tenants and, once they are ready, each one's namespaces. The clock stops
// when those are ready too, and Kubernetes has added its own objects to them.
func (c *cluster) timeProvisioning(ctx context.Context, createNamespaces, ready func(context.Context, int) error) (time.Duration, error) {
	paths, wanted := []string{"/api/v1/serviceaccounts", configMapsPath, "/apis/capsule.clastix.io/v1beta2/rulestatuses"}, map[string]int64{}
	for _, path := range paths {
		before, err := c.countObjects(ctx, path)
		if err != nil {
			return 0, err
		}
		wanted[path] = before + int64(c.tenants*namespacesPerTenant)
	}

	began := time.Now()
	if err := inParallel(ctx, c.tenants, func(ctx context.Context, tenant int) error {
		return c.api.create(admin, tenantsPath, newTenant(tenantName(tenant), c.ownersOf(tenant)...)).do(ctx)
	}); err != nil {
		return 0, err
	}
	if err := await.Success(ctx, "the Tenants", func(ctx context.Context) error { return ready(ctx, 0) }); err != nil {
		return 0, err
	}
	if err := inParallel(ctx, c.tenants, createNamespaces); err != nil {
		return 0, err
	}
	err := await.Success(ctx, "the namespaces", func(ctx context.Context) error {
		for _, path := range paths {
			if count, err := c.countObjects(ctx, path); err != nil || count < wanted[path] {
				return fmt.Errorf("%s has %d of %d objects: %w", path, count, wanted[path], err)
			}
		}
		return ready(ctx, namespacesPerTenant)
	})
	return time.Since(began), err
}

func (c *cluster) countObjects(ctx context.Context, path string) (int64, error) {
	list, err := decode[metav1.PartialObjectMetadataList](ctx, c.api.get(admin, path+"?limit=1"))
	return int64(len(list.Items)) + ptr.Deref(list.RemainingItemCount, 0), err
}

// checkAllReady looks at the last Tenant first, so that the polling adds little to what it times.
func (c *cluster) checkAllReady(ctx context.Context, namespaces int) error {
	if err := c.checkTenant(ctx, tenantName(c.tenants-1), namespaces); err != nil {
		return err
	}
	tenants, err := decode[v1beta2.TenantList](ctx, c.api.get(admin, tenantsPath))
	for i := 0; err == nil && i < len(tenants.Items); i++ {
		err = checkReady(&tenants.Items[i], namespaces)
	}
	return err
}

func (c *cluster) checkTenant(ctx context.Context, name string, namespaces int) error {
	tenant, err := decode[v1beta2.Tenant](ctx, c.api.get(admin, tenantsPath+"/"+name))
	if err != nil {
		return err
	}
	return checkReady(&tenant, namespaces)
}

func checkReady(tenant *v1beta2.Tenant, namespaces int) error {
	ready := 0
	for _, space := range tenant.Status.Spaces {
		if meta.IsStatusConditionTrue(space.Conditions, v1beta2.ReadyCondition) {
			ready++
		}
	}
	if ready != namespaces || tenant.Status.ObservedGeneration != tenant.Generation || !meta.IsStatusConditionTrue(tenant.Status.Conditions, v1beta2.ReadyCondition) {
		return fmt.Errorf("the Tenant %s has %d of %d namespaces Ready, and the conditions %v", tenant.Name, ready, namespaces, tenant.Status.Conditions)
	}
	return nil
}

// fill adds the ConfigMaps. Kubernetes' own gets the label too, so that a selector finds all that an owner sees.
func (c *cluster) fill(ctx context.Context) error {
	log.Print("Adding the ConfigMaps")
	return inParallel(ctx, c.tenants*namespacesPerTenant, func(ctx context.Context, i int) error {
		team, path := tenantName(i/namespacesPerTenant), pathIn("v1", namespaceName(i/namespacesPerTenant, i%namespacesPerTenant), "configmaps")
		calls := []call{c.api.patch(path+"/kube-root-ca.crt", fmt.Sprintf(`{"metadata":{"labels":{%q:%q}}}`, teamLabel, team))}
		for index := range configMapsEach {
			calls = append(calls, c.api.create(admin, path, newConfigMap(fmt.Sprint("settings-", index), team)))
		}
		return doAll(ctx, calls...)
	})
}
