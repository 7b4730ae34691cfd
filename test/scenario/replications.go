package scenario

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// drawReplications adds two GlobalTenantResources and a TenantResource, after their sources and the rights that they act with.
func (s *Scenario) drawReplications() {
	for _, namespace := range []string{"plain", "gas-a"} {
		// Each namespace has its own names, so that no two replications copy to the same object.
		meta := func() metav1.ObjectMeta {
			return compliant(s.meta(namespace, "from-"+namespace, map[string]string{"share": "true"}))
		}
		s.add(&corev1.ConfigMap{ObjectMeta: meta()},
			&rbacv1.RoleBinding{ObjectMeta: meta(), RoleRef: clusterRole(s.role()), Subjects: s.rbacSubjects()})
	}

	// The role "binder" can write RoleBindings, but Kubernetes lets it grant only the rights that it has itself.
	s.add(&corev1.ServiceAccount{ObjectMeta: s.meta("plain", "deployer", nil)}, &rbacv1.ClusterRole{
		ObjectMeta: s.meta("", "binder", nil),
		Rules: []rbacv1.PolicyRule{{
			APIGroups: []string{"", rbacv1.GroupName}, Resources: []string{"configmaps", "roles", "rolebindings"},
			Verbs: []string{"get", "list", "watch", "create", "update", "patch", "delete"},
		}},
	})
	for _, namespace := range []string{"oil-a", "gas-a", "sun-a"} {
		s.add(&rbacv1.RoleBinding{
			ObjectMeta: compliant(s.meta(namespace, "deployer", nil)),
			RoleRef:    clusterRole(oneOf(s, "admin", "admin", "edit", s.Name("binder"))),
			Subjects:   oneOf(s, nil, s.deployer(), s.deployer()),
		})
	}

	s.add(
		&v1beta2.GlobalTenantResource{ObjectMeta: s.meta("", "support", nil), Spec: v1beta2.GlobalTenantResourceSpec{
			TenantSelector: s.tenantSelector(), ReplicationSpec: s.replication("support", "plain"),
		}},
		&v1beta2.GlobalTenantResource{ObjectMeta: s.meta("", "deployed", nil), Spec: v1beta2.GlobalTenantResourceSpec{
			TenantSelector: s.tenantSelector(), ReplicationSpec: s.replication("deployed", ""),
			ServiceAccount: &v1beta2.AccountReference{Namespace: s.Name("plain"), Name: "deployer"},
		}},
		&v1beta2.TenantResource{
			ObjectMeta: s.meta("oil-a", "basics", nil), Spec: v1beta2.TenantResourceSpec{ReplicationSpec: s.replication("basics", "")},
		},
		&v1beta2.TenantResource{
			ObjectMeta: s.meta("gas-a", "shared", nil), Spec: v1beta2.TenantResourceSpec{ReplicationSpec: s.replication("shared", "gas-a")},
		},
	)
}

func (s *Scenario) deployer() []rbacv1.Subject {
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: s.Name("plain"), Name: "deployer"}}
}

// tenantSelector never selects the Tenants of another scenario in the same cluster.
func (s *Scenario) tenantSelector() metav1.LabelSelector {
	selector := oneOf(s, &metav1.LabelSelector{}, &metav1.LabelSelector{}, s.selector())
	selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{
		Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: s.names(some(s, 2, 3, tenants...)...),
	})
	return *selector
}

// replication returns entries whose objects have names that start with name. It may also copy from the namespace source.
func (s *Scenario) replication(name, source string) v1beta2.ReplicationSpec {
	// The role of a RoleBinding cannot change, so each role has a binding with its own name.
	bound, generated := s.role(), s.role()
	settings := metav1.ObjectMeta{Name: name}
	entries := []v1beta2.ReplicationEntry{
		{RawItems: raw(
			&rbacv1.RoleBinding{
				ObjectMeta: metav1.ObjectMeta{Name: name + "-" + bound}, RoleRef: clusterRole(bound), Subjects: s.rbacSubjects(),
			},
			&corev1.ConfigMap{ObjectMeta: oneOf(s, settings, compliant(settings)), Data: map[string]string{"place": "{{ namespace }}"}},
		)},
		{RawItems: raw(&rbacv1.Role{ObjectMeta: settings, Rules: s.localRules()}, &rbacv1.RoleBinding{
			ObjectMeta: settings, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name}, Subjects: s.rbacSubjects(),
		})},
		{Generators: []v1beta2.Generator{{Template: fmt.Sprintf(bindingTemplate, name, generated, s.Name(oneOf(s, "team", "ops")))}}},
	}
	if source != "" {
		shared := &metav1.LabelSelector{MatchLabels: map[string]string{"share": "true"}}
		entries = append(entries, v1beta2.ReplicationEntry{NamespacedItems: []v1beta2.SourceReference{
			{APIVersion: "v1", Kind: "ConfigMap", Namespace: s.Name(source), Name: "from-" + source},
			{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "RoleBinding", Namespace: s.Name(source), Selector: shared},
		}})
	}
	entries = some(s, 1, 3, entries...)
	for i := range entries {
		entries[i].NamespaceSelector = oneOf(s, nil, s.namespaceSelector())
	}
	return v1beta2.ReplicationSpec{Resources: entries}
}

const bindingTemplate = `apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: %[1]s-generated-%[2]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[2]s}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: %[3]s}
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "{{ .tenant.metadata.name }}-admins"}
- {kind: ServiceAccount, namespace: "{{ .namespace.metadata.name }}", name: robot}
`

func raw(objects ...client.Object) (items []runtime.RawExtension) {
	for _, object := range objects {
		encoded, err := json.Marshal(withKind(object))
		if err != nil {
			panic(err)
		}
		items = append(items, runtime.RawExtension{Raw: encoded})
	}
	return items
}
