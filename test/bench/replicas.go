package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/kube/await"
)

const (
	replicas, replicaRounds = 200, 3
	// The Tenant bare has nothing but an owner.
	bare, bareNamespace = "bare", "bare-0"
)

var oneCPU = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}

// deploy sets the replicas of a namespace's Deployment.
func (c *cluster) deploy(ctx context.Context, namespace string, replicas int) error {
	return c.apply(ctx, pathIn("apps/v1", namespace, "deployments"), "web", fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment,
		metadata: {name: web}, spec: {replicas: %d, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}},
		spec: {containers: [{name: web, image: "%s/app:1", resources: {requests: {cpu: 1}}}]}}}}`, replicas, registry))
}

func (c *cluster) createBareTenant(ctx context.Context) error {
	tenant := newTenant(bare, ownerName(c.smallTenant()))
	tenant.Spec = v1beta2.TenantSpec{Owners: tenant.Spec.Owners}
	namespace := newNamespace(bareNamespace)
	namespace.Labels = map[string]string{v1beta2.TenantLabel: bare}
	return errors.Join(c.api.create(admin, tenantsPath, tenant).do(ctx), c.awaitTenant(ctx, bare, 0),
		c.api.create(ownerName(c.smallTenant()), namespacesPath, namespace).do(ctx), c.awaitTenant(ctx, bare, 1))
}

// measureReplicas scales a Deployment up in turns: under a Tenant-wide quota, and under a ResourceQuota outside any Tenant.
func (b *bench) measureReplicas(ctx context.Context, c *cluster) error {
	log.Printf("%d replicas under a quota", replicas)
	const hard = `{"hard":{"pods":"1000","requests.cpu":"1000"}}`
	tenant := c.tenants - 1
	if err := errors.Join(
		c.api.patch(tenantsPath+"/"+tenantName(tenant), `{"spec":{"resourceQuotas":{"items":[`+hard+`]}}}`).do(ctx),
		c.apply(ctx, pathIn("v1", plainNamespace, "resourcequotas"), "own",
			"{apiVersion: v1, kind: ResourceQuota, metadata: {name: own}, spec: "+hard+"}"),
		c.awaitTenant(ctx, tenantName(tenant), namespacesPerTenant),
	); err != nil {
		return err
	}
	var times [2][]time.Duration
	for range replicaRounds {
		for side, namespace := range []string{plainNamespace, namespaceName(tenant, 0)} {
			_, err := c.writesWhenQuiet(ctx)
			began := time.Now()
			err = errors.Join(err, c.scale(ctx, namespace, replicas))
			times[side] = append(times[side], time.Since(began))
			if err := errors.Join(err, c.scale(ctx, namespace, 0)); err != nil {
				return err
			}
		}
	}
	slices.Sort(times[0])
	slices.Sort(times[1])
	b.report.add(compared("200 replicas under a Tenant-wide quota", atMost(2), times[1][replicaRounds/2], times[0][replicaRounds/2]))
	return nil
}

func (c *cluster) scale(ctx context.Context, namespace string, replicas int) error {
	return errors.Join(c.deploy(ctx, namespace, replicas), await.Success(ctx, "the Pods in "+namespace, func(ctx context.Context) error {
		if count, err := c.countObjects(ctx, pathIn("v1", namespace, "pods")); err != nil || count != int64(replicas) {
			return fmt.Errorf("there are %d: %w", count, err)
		}
		return nil
	}))
}
