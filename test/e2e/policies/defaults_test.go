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
	plain := outsider(t)
	awaitClusterDefault := func(name *string, priority string) {
		harness.Eventually(t, func() error {
			return errors.Join(
				harness.Equal(admits(t, plain, pod(`{}`)).Spec.PriorityClassName, priority),
				harness.Equal(admits(t, plain, claim(`{}`)).Spec.StorageClassName, name),
				harness.Equal(admits(t, plain, ingress()).Spec.IngressClassName, name),
			)
		})
	}
	defaults := []client.Object{
		parse[schedulingv1.PriorityClass](`{metadata: {name: common}, value: 3, globalDefault: true}`),
		parse[storagev1.StorageClass](`{metadata: {name: common, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}, provisioner: a.io/b}`),
		parse[networkingv1.IngressClass](`{metadata: {name: common, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}, spec: {controller: a.io/b}}`),
	}
	install(t, &schedulingv1.PriorityClass{ObjectMeta: harness.Named("special"), Value: 9})
	install(t, defaults...)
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
	harness.WantEqual(t, priorityOf(admits(t, m, pod(`{}`))), "special 9 PreemptLowerPriority")
	harness.WantEqual(t, priorityOf(admits(t, m, pod(`priorityClassName: common`))), "special 9 PreemptLowerPriority")
	harness.WantEqual(t, admits(t, m, claim(`{}`)).Spec.StorageClassName, new("special"))
	harness.WantEqual(t, admits(t, m, claim(`storageClassName: common`)).Spec.StorageClassName, new("special"))
	harness.WantEqual(t, classesOf(admits(t, m, ingress())), "special/")
	harness.WantEqual(t, classesOf(admits(t, m, ofClass("common"))), "special/")
	harness.WantEqual(t, classesOf(admits(t, m, ofAnnotatedClass("common"))), "/special")

	m.redeclare(t, forEachKind(`{allowed: [special]}`))
	refuses(t, m, pod(`{}`), "ForbiddenPriorityClass", `"common"`)
	refuses(t, m, claim(`{}`), "ForbiddenStorageClass", `"common"`)
	refuses(t, m, ingress(), "ForbiddenIngressClass", `"common"`)
}
