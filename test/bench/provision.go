package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/tenancy"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/kube/await"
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
	return c.timeProvisioning(ctx, func(ctx context.Context, tenant int, stored *v1beta2.Tenant) error {
		var calls []call
		for index := range namespacesPerTenant {
			calls = append(calls, c.createDirectly(namespaceName(tenant, index), stored)...)
		}
		return doAll(ctx, calls...)
	}, func(context.Context, int) error { return nil })
}

// createDirectly makes a namespace and its objects with the metadata that Tenure gives them, but with no status and no event.
func (c *cluster) createDirectly(name string, stored *v1beta2.Tenant) []call {
	tenant, namespace := tenancy.CompileTenant(stored), newNamespace(name)
	namespace.Labels, namespace.OwnerReferences = map[string]string{v1beta2.TenantLabel: tenant.Name},
		[]metav1.OwnerReference{tenant.OwnerReference()}
	tenant.ApplyMetadata(&namespace.ObjectMeta, nil)
	limits := desired.LimitRanges(tenant)[0]
	generated := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: name, Labels: limits.GetLabels(), OwnerReferences: limits.GetOwnerReferences()}
	}
	calls := []call{
		c.api.create(admin, namespacesPath, namespace),
		c.api.create(admin, pathIn("v1", name, "limitranges"), limits),
		c.api.create(admin, pathIn("networking.k8s.io/v1", name, "networkpolicies"), desired.NetworkPolicies(tenant)[0]),
		c.api.create(admin, pathIn(v1beta2.GroupVersion.String(), name, "rulestatuses"),
			&v1beta2.RuleStatus{TypeMeta: typed("RuleStatus"), ObjectMeta: generated("rules")}),
	}
	calls = append(calls, c.bind(name, generated("editors"), stored.Spec.Owners[0].Name, tenancy.EditorRole))
	for _, owner := range stored.Spec.Owners {
		for _, role := range owner.ClusterRoles {
			calls = append(calls, c.bind(name, generated(owner.Name+"-"+role), owner.Name, role))
		}
	}
	return calls
}

// provisioned returns a cluster that holds the whole workload.
func (b *bench) provisioned(ctx context.Context, tenants int) (*cluster, error) {
	log.Printf("Provisioning %d Tenants", tenants)
	c, err := b.startCluster(ctx, tenants)
	if err != nil {
		return nil, err
	}
	err = c.startTenure(ctx, b.binary)
	if err == nil {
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
		c.provisioning, err = c.timeProvisioning(ctx, func(ctx context.Context, tenant int, _ *v1beta2.Tenant) error {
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
func (c *cluster) timeProvisioning(ctx context.Context,
	createNamespaces func(context.Context, int, *v1beta2.Tenant) error, ready func(context.Context, int) error,
) (time.Duration, error) {
	paths, wanted := []string{"/api/v1/serviceaccounts", configMapsPath, "/apis/capsule.clastix.io/v1beta2/rulestatuses"},
		map[string]int64{}
	for _, path := range paths {
		before, err := c.countObjects(ctx, path)
		if err != nil {
			return 0, err
		}
		wanted[path] = before + int64(c.tenants*namespacesPerTenant)
	}

	began, stored := time.Now(), make([]v1beta2.Tenant, c.tenants)
	if err := inParallel(ctx, c.tenants, func(ctx context.Context, tenant int) (err error) {
		stored[tenant], err = decode[v1beta2.Tenant](ctx,
			c.api.create(admin, tenantsPath, newTenant(tenantName(tenant), c.ownersOf(tenant)...)))
		return err
	}); err != nil {
		return 0, err
	}
	if err := await.Success(ctx, "the Tenants", func(ctx context.Context) error { return ready(ctx, 0) }); err != nil {
		return 0, err
	}
	if err := inParallel(ctx, c.tenants, func(ctx context.Context, tenant int) error {
		return createNamespaces(ctx, tenant, &stored[tenant])
	}); err != nil {
		return 0, err
	}
	err := await.Success(ctx, "the namespaces", func(ctx context.Context) error {
		// Counting costs the API server in proportion to the size, so it waits until the end is near.
		last := namespaceName(c.tenants-1, namespacesPerTenant-1)
		for _, object := range []string{
			"serviceaccounts/default", "configmaps/kube-root-ca.crt", "limitranges/capsule-" + tenantName(c.tenants-1) + "-0",
		} {
			if err := c.api.get(admin, pathIn("v1", last, object)).do(ctx); err != nil {
				return err
			}
		}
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
	for _, namespace := range tenant.Status.Spaces {
		if meta.IsStatusConditionTrue(namespace.Conditions, v1beta2.ReadyCondition) {
			ready++
		}
	}
	if ready != namespaces || tenant.Status.ObservedGeneration != tenant.Generation ||
		!meta.IsStatusConditionTrue(tenant.Status.Conditions, v1beta2.ReadyCondition) {
		return fmt.Errorf("the Tenant %s has %d of %d namespaces Ready, and the conditions %v", tenant.Name, ready, namespaces,
			tenant.Status.Conditions)
	}
	return nil
}

// fill adds the ConfigMaps. Kubernetes' own gets the label too, so that a selector finds all that an owner sees.
func (c *cluster) fill(ctx context.Context) error {
	log.Print("Adding the ConfigMaps")
	return inParallel(ctx, c.tenants*namespacesPerTenant, func(ctx context.Context, i int) error {
		team, path := tenantName(i/namespacesPerTenant),
			pathIn("v1", namespaceName(i/namespacesPerTenant, i%namespacesPerTenant), "configmaps")
		calls := []call{c.api.patch(path+"/kube-root-ca.crt", fmt.Sprintf(`{"metadata":{"labels":{%q:%q}}}`, teamLabel, team))}
		for index := range configMapsEach {
			calls = append(calls, c.api.create(admin, path, newConfigMap(fmt.Sprint("settings-", index), team)))
		}
		return doAll(ctx, calls...)
	})
}
