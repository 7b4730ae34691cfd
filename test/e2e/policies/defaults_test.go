package policies

import (
	"context"
	"errors"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/test/harness"
)

// It runs alone, since the cluster's defaults reach every namespace.
func TestATenantsDefaultReplacesTheClusters(t *testing.T) {
	plain := cluster.NewOutsider(t)
	awaitClusterDefault := func(name *string, priority string) {
		harness.Eventually(t, func() error {
			return errors.Join(
				harness.Equal(harness.WantAdmitted(t, plain, pod(`{}`)).Spec.PriorityClassName, priority),
				harness.Equal(harness.WantAdmitted(t, plain, claim(`{}`)).Spec.StorageClassName, name),
				harness.Equal(harness.WantAdmitted(t, plain, ingress()).Spec.IngressClassName, name),
			)
		})
	}
	defaults := []client.Object{
		harness.Parse[*schedulingv1.PriorityClass](`{metadata: {name: common}, value: 3, globalDefault: true}`),
		harness.Parse[*storagev1.StorageClass](`{metadata: {name: common,
			annotations: {storageclass.kubernetes.io/is-default-class: "true"}}, provisioner: a.io/b}`),
		harness.Parse[*networkingv1.IngressClass](`{metadata: {name: common,
			annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}, spec: {controller: a.io/b}}`),
	}
	cluster.Create(t, &schedulingv1.PriorityClass{ObjectMeta: harness.Named("special"), Value: 9})
	cluster.Create(t, defaults...)
	defer func() {
		for _, class := range defaults {
			harness.Must(t, cluster.ClusterAdmin.Delete(context.WithoutCancel(t.Context()), class))
		}
		awaitClusterDefault(nil, "")
	}()
	awaitClusterDefault(new("common"), "common")

	forEachKind := func(policy string) string {
		return `{priorityClasses: ` + policy + `, storageClasses: ` + policy + `, ingressOptions: {allowedClasses: ` + policy + `}}`
	}
	m := newTeam(t, forEachKind(`{default: special, allowed: [common]}`))
	harness.WantEqual(t, priorityOf(harness.WantAdmitted(t, m, pod(`{}`))), "special 9 PreemptLowerPriority")
	harness.WantEqual(t, priorityOf(harness.WantAdmitted(t, m, pod(`priorityClassName: common`))), "special 9 PreemptLowerPriority")
	harness.WantEqual(t, harness.WantAdmitted(t, m, claim(`{}`)).Spec.StorageClassName, new("special"))
	harness.WantEqual(t, harness.WantAdmitted(t, m, claim(`storageClassName: common`)).Spec.StorageClassName, new("special"))
	harness.WantEqual(t, classesOf(harness.WantAdmitted(t, m, ingress())), "special/")
	harness.WantEqual(t, classesOf(harness.WantAdmitted(t, m, ofClass("common"))), "special/")
	harness.WantEqual(t, classesOf(harness.WantAdmitted(t, m, ofAnnotatedClass("common"))), "/special")

	setSpec(t, m, forEachKind(`{allowed: [special]}`))
	m.WantDenied(t, pod(`{}`), "ForbiddenPriorityClass", `"common"`)
	m.WantDenied(t, claim(`{}`), "ForbiddenStorageClass", `"common"`)
	m.WantDenied(t, ingress(), "ForbiddenIngressClass", `"common"`)
}
