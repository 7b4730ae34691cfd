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
		tenant.Spec.ContainerRegistries = &v1beta2.AllowList{Allowed: allowed.Allowed}
		tenant.Spec.StorageClasses = &v1beta2.ClassPolicy{ClassSelection: v1beta2.ClassSelection{AllowList: allowed}}
		tenant.Spec.IngressOptions = &v1beta2.IngressOptions{AllowedClasses: tenant.Spec.StorageClasses}
		tenant.Spec.NamespaceOptions = &v1beta2.NamespaceOptions{
			AdditionalMetadata: &v1beta2.Metadata{
				Labels:      pairs{"team": "{{ tenant.name }}", "first": "single", tenantLabel: "another"},
				Annotations: pairs{"home": "{{tenant.name}}/{{namespace}}", nodeSelectorAnnotation: "overridden=yes"},
			},
			AdditionalMetadataList: []v1beta2.SelectedMetadata{
				{Metadata: v1beta2.Metadata{Labels: pairs{"first": "list", "second": "one", "{{ namespace }}": "key"}}},
				{NamespaceSelector: &metav1.LabelSelector{}, Metadata: v1beta2.Metadata{Labels: pairs{"second": "two", "third": "two"}}},
				{NamespaceSelector: &metav1.LabelSelector{MatchLabels: pairs{"env": "prod"}}, Metadata: v1beta2.Metadata{Labels: pairs{"backup": "yes"}}},
			},
		}
	})
	namespace := newNamespace(pairs{"own": "kept", "team": "tampered"})
	admitted(t, owner.Create(t.Context(), namespace))

	recorded := v1beta2.Metadata{
		Labels: pairs{
			"team": tenant.Name, "first": "single", "second": "one", "third": "two", namespace.Name: "key",
			"projectcapsule.dev/custom-resources": "true", "tenure.capsule.clastix.io/judged": "all",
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
	labels := recorded.DeepCopy().Labels
	labels["own"], labels[tenantLabel], labels[nameLabel] = "kept", tenant.Name, namespace.Name
	harness.WantEqual(t, namespace.Labels, labels)
	harness.WantEqual(t, namespace.Annotations, recorded.Annotations)
	cluster.AwaitTenant(t, tenant, namespace.Name)
	harness.WantEqual(t, spaceOf(tenant, namespace).Metadata, &recorded)

	admitted(t, setLabel(t, owner, namespace, "env", "prod"))
	harness.WantEqual(t, namespace.Labels["backup"], "yes")
	harness.AwaitValue(t, &cluster, tenant, func() string { return spaceOf(tenant, namespace).Metadata.Labels["backup"] }, "yes")
	admitted(t, setLabel(t, owner, namespace, "env", "dev"))
	harness.AwaitValue(t, &cluster, namespace, func() string { return namespace.Labels["backup"] }, "")
}

func TestManagedMetadataIsKeptUpAndWithdrawn(t *testing.T) {
	t.Parallel()
	team := newTeam(t, withNamespaceOptions(v1beta2.NamespaceOptions{
		AdditionalMetadata: &v1beta2.Metadata{Labels: pairs{"tier": "gold"}, Annotations: pairs{"contact": "ops"}},
	}))
	namespace := team.namespace
	for _, user := range []*harness.User{team.owner, cluster.Administrator} {
		admitted(t, setLabel(t, user, namespace, "tier", "tampered"))
		harness.WantEqual(t, namespace.Labels["tier"], "gold")
	}
	admitted(t, setLabel(t, cluster.ClusterAdmin, namespace, "tier", "tampered"))
	harness.WantEqual(t, namespace.Labels["tier"], "tampered")
	harness.AwaitValue(t, &cluster, namespace, func() string { return namespace.Labels["tier"] }, "gold")

	admitted(t, setLabel(t, team.owner, namespace, "own", "kept"))
	cluster.EditTenant(t, team.tenant, func() {
		team.tenant.Spec.NamespaceOptions.AdditionalMetadata = &v1beta2.Metadata{Labels: pairs{"level": "1"}}
	})
	admitted(t, cluster.Refresh(t, namespace))
	harness.WantEqual(t, namespace.Labels, pairs{"level": "1", "own": "kept", tenantLabel: team.tenant.Name, nameLabel: namespace.Name})
	harness.WantEqual(t, namespace.Annotations, nil)
}

func TestManagedMetadataOnly(t *testing.T) {
	t.Parallel()
	team := newTeam(t, withNamespaceOptions(v1beta2.NamespaceOptions{
		AdditionalMetadata: &v1beta2.Metadata{Labels: pairs{"tier": "gold"}},
		ForbiddenLabels:    &v1beta2.DenyList{Denied: []string{"reserved"}},
	}))
	namespace := team.namespace
	exact := func(name string) pairs { return pairs{"tier": "gold", tenantLabel: team.tenant.Name, nameLabel: name} }
	admitted(t, setLabel(t, cluster.Administrator, namespace, "reserved", "yes"))
	admitted(t, setAnnotation(t, team.owner, namespace, "own", "yes"))

	cluster.EditTenant(t, team.tenant, func() { team.tenant.Spec.NamespaceOptions.ManagedMetadataOnly = true })
	admitted(t, cluster.Refresh(t, namespace))
	harness.WantEqual(t, namespace.Labels, exact(namespace.Name))
	harness.WantEqual(t, namespace.Annotations, nil)

	admitted(t, touch(t, team.owner, namespace))
	harness.WantEqual(t, namespace.Labels, exact(namespace.Name))
	admitted(t, touch(t, cluster.ClusterAdmin, namespace))
	harness.AwaitValue(t, &cluster, namespace, func() pairs { return namespace.Labels }, exact(namespace.Name))

	fresh := newNamespace(pairs{"own": "dropped"})
	admitted(t, team.owner.Create(t.Context(), fresh))
	harness.WantEqual(t, fresh.Labels, exact(fresh.Name))
	admitted(t, setLabel(t, team.owner, fresh, cordonLabel, "true"))
	harness.WantEqual(t, fresh.Labels[cordonLabel], "true")
}

func TestForbiddenKeysBindTenantUsersOnly(t *testing.T) {
	t.Parallel()
	team := newTeam(t, withNamespaceOptions(v1beta2.NamespaceOptions{
		AdditionalMetadata:   &v1beta2.Metadata{Labels: pairs{"tier": "gold"}},
		ForbiddenLabels:      &v1beta2.DenyList{DeniedRegex: ".*"},
		ForbiddenAnnotations: &v1beta2.DenyList{Denied: []string{"secret"}},
	}))
	owner, namespace := team.owner, team.namespace

	both := newNamespace(pairs{"one": "1", "two": "2"})
	both.Annotations = pairs{"secret": "yes"}
	harness.WantDenied(t, owner.Create(t.Context(), both), team.tenant.Name, "one", "two", "secret")
	admitted(t, owner.Create(t.Context(), newNamespace(pairs{"tier": "gold"})))

	harness.WantDenied(t, setLabel(t, owner, namespace, "by-owner", "yes"), "by-owner")
	admitted(t, setLabel(t, cluster.Administrator, namespace, "by-administrator", "yes"))
	admitted(t, setLabel(t, cluster.ClusterAdmin, namespace, "by-controller", "yes"))
	harness.WantDenied(t, setLabel(t, owner, namespace, "by-administrator", "changed"), "by-administrator")
	harness.WantDenied(t, removeLabel(t, owner, namespace, "by-administrator"), "by-administrator")
	harness.WantDenied(t, setAnnotation(t, owner, namespace, "secret", "yes"), "secret")
	admitted(t, setAnnotation(t, owner, namespace, "secret-but-not-listed", "yes"))

	grantOnNamespaces(t, owner, "namespaces/status", "namespaces/finalize")
	harness.WantDenied(t, send(t, "status", owner, namespace, addNote), "note")
	harness.WantDenied(t, send(t, "finalize", owner, namespace, addNote), "note")

	awaitEvent(t, metav1.NamespaceDefault, namespace.Name, "Warning ValidationDenied ForbiddenLabel")
	awaitEvent(t, metav1.NamespaceDefault, namespace.Name, "Warning ValidationDenied ForbiddenAnnotation")
}

func TestRequiredKeysBindEveryone(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	cluster.EditTenant(t, team.tenant, func() {
		team.tenant.Spec.NamespaceOptions = &v1beta2.NamespaceOptions{
			AdditionalMetadata: &v1beta2.Metadata{Annotations: pairs{"contact": "ops"}},
			RequiredMetadata:   &v1beta2.RequiredMetadata{Labels: pairs{"env": "^(dev|prod)$"}, Annotations: pairs{"contact": ""}},
		}
	})
	harness.WantDenied(t, team.owner.Create(t.Context(), newNamespace(nil)), "env")
	harness.WantDenied(t, team.owner.Create(t.Context(), newNamespace(pairs{"env": "test"})), "env", "test", "^(dev|prod)$")
	harness.WantDenied(t, cluster.Administrator.Create(t.Context(), newNamespace(labelOf(team.tenant))), "env")
	namespace := newNamespace(pairs{"env": "dev"})
	admitted(t, team.owner.Create(t.Context(), namespace))

	for _, user := range []*harness.User{team.owner, cluster.Administrator, cluster.ClusterAdmin} {
		harness.WantDenied(t, removeLabel(t, user, namespace, "env"), "env")
		harness.WantDenied(t, setLabel(t, user, namespace, "env", "test"), "env")
		admitted(t, touch(t, user, team.namespace))
	}
	admitted(t, setLabel(t, team.owner, namespace, "env", "prod"))
}

func TestNodeSelectorBecomesAnAnnotationAndFollowsEdits(t *testing.T) {
	t.Parallel()
	team := newTeam(t, func(tenant *v1beta2.Tenant) { tenant.Spec.NodeSelector = pairs{"pool": "a"} })
	namespace := team.namespace
	harness.WantEqual(t, namespace.Annotations[nodeSelectorAnnotation], "pool=a")
	// Only the PodNodeSelector plugin reads the annotation, and a stock API server does not run it.
	harness.WantEqual(t, createPod(t, team.owner, namespace.Name).Spec.NodeSelector, nil)

	admitted(t, setAnnotation(t, team.owner, namespace, nodeSelectorAnnotation, "pool=b"))
	harness.WantEqual(t, namespace.Annotations[nodeSelectorAnnotation], "pool=a")
	harness.WantDenied(t, setAnnotation(t, cluster.ClusterAdmin, namespace, nodeSelectorAnnotation, "pool=b"), nodeSelectorAnnotation)
	harness.WantDenied(t, cluster.ClusterAdmin.Edit(t, namespace, func() { namespace.Annotations = nil }), nodeSelectorAnnotation)
	awaitEvent(t, metav1.NamespaceDefault, namespace.Name, "Warning ValidationDenied ForbiddenNodeSelectorUpdate")

	for want, selector := range map[string]pairs{"pool=c": {"pool": "c"}, "": nil} {
		cluster.EditTenant(t, team.tenant, func() { team.tenant.Spec.NodeSelector = selector })
		admitted(t, cluster.Refresh(t, namespace))
		harness.WantEqual(t, namespace.Annotations[nodeSelectorAnnotation], want)
	}
}
