package tenancy

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

const nodeSelectorAnnotation = "scheduler.alpha.kubernetes.io/node-selector"

func setAnnotation(t *testing.T, user *harness.User, namespace *corev1.Namespace, key, value string) error {
	t.Helper()
	return user.Edit(t, namespace, func() { metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, key, value) })
}

func TestManagedMetadataIsThereFromTheStart(t *testing.T) {
	t.Parallel()
	owner, tenant := newTenant(t, func(tenant *v1beta2.Tenant) {
		tenant.Annotations = pairs{
			"quota.resources.capsule.clastix.io/foos.example.io_v1": "3",
			"capsule.clastix.io/forbidden-namespace-labels":         "a,b",
		}
		allowed := v1beta2.AllowList{Allowed: []string{"b", "a"}, AllowedRegex: "^c"}
		tenant.Spec.NodeSelector = pairs{"zone": "b", "pool": "a"}
		tenant.Spec.Isolation = &v1beta2.Isolation{Allow: []v1beta2.IsolationException{v1beta2.AllowSelectorLabels}}
		tenant.Spec.ContainerRegistries = &v1beta2.AllowList{Allowed: allowed.Allowed}
		tenant.Spec.StorageClasses = &v1beta2.ClassPolicy{ClassSelection: v1beta2.ClassSelection{AllowList: allowed}}
		tenant.Spec.IngressOptions = &v1beta2.IngressOptions{AllowedClasses: tenant.Spec.StorageClasses}
		tenant.Spec.NamespaceOptions = &v1beta2.NamespaceOptions{
			AdditionalMetadata: &v1beta2.Metadata{
				Labels:      pairs{"team": "{{ tenant.name }}", "first": "single", harness.TenantLabel: "another"},
				Annotations: pairs{"home": "{{tenant.name}}/{{namespace}}", nodeSelectorAnnotation: "overridden=yes"},
			},
			AdditionalMetadataList: []v1beta2.SelectedMetadata{
				{Metadata: v1beta2.Metadata{Labels: pairs{"first": "list", "second": "one", "{{ namespace }}": "key"}}},
				{NamespaceSelector: &metav1.LabelSelector{}, Metadata: v1beta2.Metadata{Labels: pairs{"second": "two", "third": "two"}}},
				{
					NamespaceSelector: &metav1.LabelSelector{MatchLabels: pairs{"env": "prod"}},
					Metadata:          v1beta2.Metadata{Labels: pairs{"backup": "yes"}},
				},
			},
		}
	})
	namespace := harness.NewNamespace(pairs{"own": "kept", "team": "tampered"})
	harness.Must(t, owner.Create(t.Context(), namespace))

	recorded := v1beta2.Metadata{
		Labels: pairs{
			"team": tenant.Name, "first": "single", "second": "one", "third": "two", namespace.Name: "key",
			"projectcapsule.dev/custom-resources": "true", "tenure.capsule.clastix.io/judged": "all",
			"tenure.capsule.clastix.io/mutated": "pods",
		},
		Annotations: pairs{
			"home":                                          tenant.Name + "/" + namespace.Name,
			nodeSelectorAnnotation:                          "pool=a,zone=b",
			"capsule.clastix.io/allowed-registries":         "b,a",
			"capsule.clastix.io/storage-classes":            "b,a",
			"capsule.clastix.io/storage-classes-regexp":     "^c",
			"capsule.clastix.io/ingress-classes":            "b,a",
			"capsule.clastix.io/ingress-classes-regexp":     "^c",
			"capsule.clastix.io/forbidden-namespace-labels": "a,b",
		},
	}
	labels := isolated(recorded.Labels)
	labels["own"], labels[harness.TenantLabel], labels[nameLabel] = "kept", tenant.Name, namespace.Name
	harness.WantEqual(t, namespace.Labels, labels)
	harness.WantEqual(t, harness.WithoutRecords(namespace.Annotations), recorded.Annotations)
	cluster.AwaitTenant(t, tenant, namespace.Name)
	harness.WantEqual(t, namespaceStatus(tenant, namespace).Metadata, &recorded)

	harness.Must(t, owner.SetLabel(t, namespace, "env", "prod"))
	harness.WantEqual(t, namespace.Labels["backup"], "yes")
	harness.AwaitValue(t, &cluster, tenant, func() string { return namespaceStatus(tenant, namespace).Metadata.Labels["backup"] }, "yes")
	harness.Must(t, owner.SetLabel(t, namespace, "env", "dev"))
	harness.AwaitValue(t, &cluster, namespace, func() string { return namespace.Labels["backup"] }, "")
}

func TestManagedMetadataIsRepairedAndRemoved(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t, withNamespaceOptions(v1beta2.NamespaceOptions{
		AdditionalMetadata: &v1beta2.Metadata{Labels: pairs{"tier": "gold"}, Annotations: pairs{"contact": "ops"}},
	}))
	namespace := team.Namespace
	for _, user := range []*harness.User{team.Owner, cluster.Administrator} {
		harness.Must(t, user.SetLabel(t, namespace, "tier", "tampered"))
		harness.WantEqual(t, namespace.Labels["tier"], "gold")
	}
	harness.Must(t, cluster.ClusterAdmin.SetLabel(t, namespace, "tier", "tampered"))
	harness.WantEqual(t, namespace.Labels["tier"], "tampered")
	harness.AwaitValue(t, &cluster, namespace, func() string { return namespace.Labels["tier"] }, "gold")

	harness.Must(t, team.Owner.SetLabel(t, namespace, "own", "kept"))
	cluster.EditTenant(t, team.Tenant, func() {
		team.Tenant.Spec.NamespaceOptions.AdditionalMetadata = &v1beta2.Metadata{Labels: pairs{"level": "1"}}
	})
	harness.Must(t, cluster.Refresh(t, namespace))
	harness.WantEqual(t, namespace.Labels,
		isolated(pairs{"level": "1", "own": "kept", harness.TenantLabel: team.Tenant.Name, nameLabel: namespace.Name}))
	harness.WantEqual(t, harness.WithoutRecords(namespace.Annotations), nil)
}

func TestManagedMetadataOnly(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t, withNamespaceOptions(v1beta2.NamespaceOptions{
		AdditionalMetadata: &v1beta2.Metadata{Labels: pairs{"tier": "gold"}},
		ForbiddenLabels:    &v1beta2.DenyList{Denied: []string{"reserved"}},
	}))
	namespace := team.Namespace
	exact := func(name string) pairs {
		return isolated(pairs{"tier": "gold", harness.TenantLabel: team.Tenant.Name, nameLabel: name})
	}
	harness.Must(t, cluster.Administrator.SetLabel(t, namespace, "reserved", "yes"))
	harness.Must(t, setAnnotation(t, team.Owner, namespace, "own", "yes"))

	cluster.EditTenant(t, team.Tenant, func() { team.Tenant.Spec.NamespaceOptions.ManagedMetadataOnly = true })
	harness.Must(t, cluster.Refresh(t, namespace))
	harness.WantEqual(t, namespace.Labels, exact(namespace.Name))
	harness.WantEqual(t, harness.WithoutRecords(namespace.Annotations), nil)

	harness.Must(t, team.Owner.Touch(t, namespace))
	harness.WantEqual(t, namespace.Labels, exact(namespace.Name))
	harness.Must(t, cluster.ClusterAdmin.Touch(t, namespace))
	harness.AwaitValue(t, &cluster, namespace, func() pairs { return namespace.Labels }, exact(namespace.Name))

	fresh := harness.NewNamespace(pairs{"own": "dropped"})
	harness.Must(t, team.Owner.Create(t.Context(), fresh))
	harness.WantEqual(t, fresh.Labels, exact(fresh.Name))
	harness.Eventually(t, func() error { return team.Owner.SetLabel(t, fresh, harness.CordonLabel, "true") })
	harness.WantEqual(t, fresh.Labels[harness.CordonLabel], "true")
}

func TestForbiddenKeysBindTenantUsersOnly(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t, withNamespaceOptions(v1beta2.NamespaceOptions{
		AdditionalMetadata:   &v1beta2.Metadata{Labels: pairs{"tier": "gold"}},
		ForbiddenLabels:      &v1beta2.DenyList{DeniedRegex: ".*"},
		ForbiddenAnnotations: &v1beta2.DenyList{Denied: []string{"secret"}},
	}))
	owner, namespace := team.Owner, team.Namespace

	both := harness.NewNamespace(pairs{"one": "1", "two": "2"})
	both.Annotations = pairs{"secret": "yes"}
	harness.WantDenied(t, owner.Create(t.Context(), both), team.Tenant.Name, "one", "two", "secret")

	harness.WantDenied(t, owner.SetLabel(t, namespace, "by-owner", "yes"), "by-owner")
	harness.Must(t, cluster.Administrator.SetLabel(t, namespace, "by-administrator", "yes"))
	harness.WantDenied(t, setAnnotation(t, owner, namespace, "secret", "yes"), "secret")

	grantOnNamespaces(t, owner, "namespaces/status", "namespaces/finalize")
	harness.WantDenied(t, send(t, "status", owner, namespace, addNote), "note")
	harness.WantDenied(t, send(t, "finalize", owner, namespace, addNote), "note")

	cluster.AwaitEvent(t, namespace, "Warning ValidationDenied ForbiddenLabel")
	cluster.AwaitEvent(t, namespace, "Warning ValidationDenied ForbiddenAnnotation")
}

func TestNodeSelectorBecomesAnAnnotationAndFollowsEdits(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t, func(tenant *v1beta2.Tenant) { tenant.Spec.NodeSelector = pairs{"pool": "a"} })
	namespace := team.Namespace
	harness.WantEqual(t, namespace.Annotations[nodeSelectorAnnotation], "pool=a")

	harness.Must(t, setAnnotation(t, team.Owner, namespace, nodeSelectorAnnotation, "pool=b"))
	harness.WantEqual(t, namespace.Annotations[nodeSelectorAnnotation], "pool=a")
	harness.WantDenied(t, setAnnotation(t, cluster.ClusterAdmin, namespace, nodeSelectorAnnotation, "pool=b"), nodeSelectorAnnotation)
	harness.WantDenied(t, cluster.ClusterAdmin.Edit(t, namespace, func() { delete(namespace.Annotations, nodeSelectorAnnotation) }), nodeSelectorAnnotation)
	cluster.AwaitEvent(t, namespace, "Warning ValidationDenied ForbiddenNodeSelectorUpdate")

	for want, selector := range map[string]pairs{"pool=c": {"pool": "c"}, "": nil} {
		cluster.EditTenant(t, team.Tenant, func() { team.Tenant.Spec.NodeSelector = selector })
		harness.Must(t, cluster.Refresh(t, namespace))
		harness.WantEqual(t, namespace.Annotations[nodeSelectorAnnotation], want)
	}
}
