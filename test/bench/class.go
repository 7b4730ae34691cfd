package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/kube/await"
)

const (
	className   = "bench"
	classesPath = "/apis/tenure-project.github.io/v1alpha1/tenantclasses"
	// classTemplate gives each Tenant a namespace, with four RoleBindings, a NetworkPolicy and a LimitRange.
	classTemplate = `{
		"data": {"memory": "256Mi"},
		"owners": [{"kind": "Group", "name": "{{ tenant.name }}-owners"}],
		"additionalRoleBindings": [{"clusterRoleName": "view", "subjects": [{"kind": "Group", "name": "{{ tenant.name }}-viewers"}]}],
		"namespaces": [{"name": "{{ tenant.name }}-0"}],
		"isolation": {"network": "Tenant"},
		"containerRegistries": {"allowed": ["` + registry + `"]},
		"limitRanges": {"items": [{"limits": [{"type": "Container", "default": {"memory": "{{ tenant.data.memory }}"}}]}]}}`
)

// measureClass counts the writes that follow an edit of the class of all Tenants.
func (b *bench) measureClass(ctx context.Context) error {
	c, err := b.startCluster(ctx, b.tenants)
	if err != nil {
		return err
	}
	defer c.stop()
	if err := c.startTenure(ctx, b.binary); err != nil {
		return err
	}
	if err := c.provisionClass(ctx); err != nil {
		return err
	}
	for _, edit := range []struct {
		name, template string
		// changes is the number of generated objects that differ afterwards.
		changes int
	}{
		{"changes a LimitRange of each Tenant", `{"data": {"memory": "512Mi"}}`, c.tenants},
		{"changes no object", `{"preventDeletion": true}`, 0},
	} {
		log.Printf("Making a class edit that %s", edit.name)
		var took time.Duration
		writes, err := c.countWrites(ctx, func() error {
			began := time.Now()
			err := c.api.patch(classesPath+"/"+className, `{"spec": {"template": `+edit.template+`}}`).do(ctx)
			if err == nil {
				err = await.Success(ctx, "the class edit", c.checkClassEdit)
			}
			took = time.Since(began)
			return err
		})
		if err != nil {
			return errors.Join(err, b.report.print(os.Stdout))
		}
		// The edit is a write, and the class's status takes up to two.
		b.report.add(row{
			name: "Writes for a class edit that " + edit.name, value: writes, target: atMost(float64(edit.changes + 3)),
			detail: fmt.Sprintf("%d Tenants, in %s", c.tenants, took.Round(100*time.Millisecond)),
		})
	}
	return b.report.print(os.Stdout)
}

func (c *cluster) provisionClass(ctx context.Context) error {
	log.Printf("Provisioning %d Tenants of one class", c.tenants)
	class := &tenure.TenantClass{
		TypeMeta:   metav1.TypeMeta{APIVersion: tenure.GroupVersion.String(), Kind: "TenantClass"},
		ObjectMeta: metav1.ObjectMeta{Name: className},
		Spec:       tenure.TenantClassSpec{Template: &runtime.RawExtension{Raw: []byte(classTemplate)}},
	}
	if err := c.api.create(admin, classesPath, class).do(ctx); err != nil {
		return err
	}
	if err := inParallel(ctx, c.tenants, func(ctx context.Context, i int) error {
		tenant := &v1beta2.Tenant{TypeMeta: typed("Tenant"), ObjectMeta: metav1.ObjectMeta{Name: tenantName(i)}}
		tenant.Spec.ClassName = className
		if err := c.api.create(admin, tenantsPath, tenant).do(ctx); err != nil || i%50 != 0 {
			return err
		}
		// Waiting now and then keeps the last wait within its timeout.
		return c.awaitTenant(ctx, tenant.Name, 1)
	}); err != nil {
		return err
	}
	return await.Success(ctx, "the Tenants", func(ctx context.Context) error { return c.checkAllReady(ctx, 1) })
}

// checkClassEdit wants the class in force, and its memory limit in every Tenant.
func (c *cluster) checkClassEdit(ctx context.Context) error {
	class, err := decode[tenure.TenantClass](ctx, c.api.get(admin, classesPath+"/"+className))
	if err != nil || class.Status.ObservedGeneration != class.Generation {
		return errors.Join(err, errors.New("the class is not in force"))
	}
	// Listing them all is costly, so it is spaced out.
	time.Sleep(time.Second)
	ranges, err := decode[corev1.LimitRangeList](ctx, c.api.get(admin, "/api/v1/limitranges"))
	edited := 0
	for _, limits := range ranges.Items {
		if limits.Spec.Limits[0].Default.Memory().String() == "512Mi" {
			edited++
		}
	}
	if err == nil && edited != c.tenants {
		err = fmt.Errorf("%d of %d LimitRanges have the new limit", edited, c.tenants)
	}
	return err
}
