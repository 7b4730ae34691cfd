package access_test

import (
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

var (
	alice    = tenancy.Caller{Name: "alice", Groups: []string{"users"}}
	bob      = tenancy.Caller{Name: "bob", Groups: []string{"users", "team"}}
	stranger = tenancy.Caller{Name: "stranger"}
	robot    = tenancy.Caller{Name: "system:serviceaccount:oil-a:robot", Groups: []string{"system:serviceaccounts", "system:serviceaccounts:oil-a"}}

	namespaces     = access.Namespaces.WithVersion("v1")
	nodes          = access.Nodes.WithVersion("v1")
	tenants        = v1beta2.GroupVersion.WithResource("tenants")
	volumes        = schema.GroupVersionResource{Version: "v1", Resource: "persistentvolumes"}
	storageClasses = schema.GroupVersionResource{Group: "storage.k8s.io", Version: "v1", Resource: "storageclasses"}
	policies       = schema.GroupVersionResource{Group: "kyverno.io", Version: "v1", Resource: "clusterpolicies"}

	pods     = schema.GroupResource{Resource: "pods"}
	listPods = access.Request{Verb: access.List, Resource: pods}

	servedResources = func() []metav1.APIResource {
		verbs := []string{"get", "list", "watch", "delete"}
		servedResources := []metav1.APIResource{
			{Version: "v1", Name: "pods", Namespaced: true, Verbs: verbs},
			{Version: "v1", Name: "nodes/proxy", Verbs: []string{"get"}},
			{Group: access.NodeMetrics.Group, Version: "v1beta1", Name: "nodes", Verbs: []string{"get", "list"}},
		}
		for _, resource := range []schema.GroupVersionResource{namespaces, nodes, tenants, volumes, storageClasses, policies} {
			servedResources = append(servedResources, metav1.APIResource{Group: resource.Group, Version: resource.Version, Name: resource.Resource, Verbs: verbs})
		}
		return servedResources
	}()
)

// failer is what tests and properties have in common.
type failer interface {
	Helper()
	Errorf(format string, args ...any)
}

func expectEqual[T any](t failer, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// modelOf returns a model in which the group "users" are tenant users.
func modelOf(settings access.Settings, objects ...metav1.Object) *access.Model {
	model := emptyModel(settings)
	set(model, configuration(group("users")))
	set(model, objects...)
	return model
}

func set(model *access.Model, objects ...metav1.Object) {
	for _, object := range objects {
		apply(model, object, true)
	}
}

func apply(model *access.Model, object metav1.Object, present bool) {
	switch object := object.(type) {
	case *v1beta2.CapsuleConfiguration:
		model.SetConfiguration(object)
	case *v1beta2.Tenant:
		either(present, model.SetTenant, model.RemoveTenant, object)
	case *v1beta2.TenantOwner:
		either(present, model.SetTenantOwner, model.RemoveTenantOwner, object)
	case *corev1.Namespace:
		either(present, model.SetNamespace, model.RemoveNamespace, object)
	case *corev1.ServiceAccount:
		model.SetServiceAccount(orBlank(present, object))
	case *v1beta1.ProxySetting:
		either(present, model.SetProxySetting, model.RemoveProxySetting, object)
	case *v1beta1.GlobalProxySettings:
		either(present, model.SetGlobalSettings, model.RemoveGlobalSettings, object)
	case *rbacv1.Role:
		model.SetRole(orBlank(present, object))
	case *rbacv1.ClusterRole:
		model.SetClusterRole(orBlank(present, object))
	case *rbacv1.RoleBinding:
		model.SetRoleBinding(orBlank(present, object))
	case *rbacv1.ClusterRoleBinding:
		model.SetClusterRoleBinding(orBlank(present, object))
	default:
		panic(object)
	}
}

// orBlank leaves only the name of an absent object, as model.Kinds does.
func orBlank[T any, Pointer interface {
	*T
	metav1.Object
}](present bool, object Pointer) Pointer {
	if present {
		return object
	}
	blank := Pointer(new(T))
	blank.SetNamespace(object.GetNamespace())
	blank.SetName(object.GetName())
	return blank
}

func either[T any](present bool, set, remove func(T), object T) {
	if present {
		set(object)
	} else {
		remove(object)
	}
}

func subjectOf(caller tenancy.Caller) v1beta2.Subject { return tenancy.Account(caller.Name) }
func group(name string) v1beta2.Subject               { return v1beta2.Subject{Kind: v1beta2.GroupOwner, Name: name} }

func configuration(users ...v1beta2.Subject) *v1beta2.CapsuleConfiguration {
	return &v1beta2.CapsuleConfiguration{Spec: v1beta2.CapsuleConfigurationSpec{Users: users}}
}

// labelsOf reads "key=value" pairs.
func labelsOf(pairs ...string) map[string]string {
	labels := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		labels[key] = value
	}
	return labels
}

func object(name string, labels ...string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: labelsOf(labels...)}
}

// entry opens every resource, for objects with these labels.
func entry(labels ...string) v1beta2.ClusterResource {
	return v1beta2.ClusterResource{APIGroups: []string{"*"}, Resources: []string{"*"}, Selector: &metav1.LabelSelector{MatchLabels: labelsOf(labels...)}}
}

func entries(all ...v1beta2.ClusterResource) v1beta2.ProxyGrants {
	return v1beta2.ProxyGrants{ClusterResources: all}
}

func kinds(all ...v1beta2.ProxyKind) v1beta2.ProxyGrants {
	var grants v1beta2.ProxyGrants
	for _, kind := range all {
		grants.ProxySettings = append(grants.ProxySettings, v1beta2.ProxyKindGrant{Kind: kind, Operations: []v1beta2.ProxyOperation{v1beta2.ListOperation}})
	}
	return grants
}

func edited[T any](value T, edit func(*T)) T {
	edit(&value)
	return value
}

func owner(subject v1beta2.Subject, grants v1beta2.ProxyGrants) v1beta2.OwnerSpec {
	return v1beta2.OwnerSpec{Owner: v1beta2.Owner{Subject: subject, ClusterRoles: []string{"reader"}}, ProxyGrants: grants}
}

func tenant(name string, owners ...v1beta2.OwnerSpec) *v1beta2.Tenant {
	return &v1beta2.Tenant{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}, Spec: v1beta2.TenantSpec{Owners: owners}}
}

// oil is owned by alice.
func oil(grants v1beta2.ProxyGrants) *v1beta2.Tenant {
	return tenant("oil", owner(subjectOf(alice), grants))
}

func namespace(name, tenantName string, labels ...string) *corev1.Namespace {
	meta := object(name, labels...)
	if tenantName != "" {
		meta.Labels[v1beta2.TenantLabel] = tenantName
		meta.OwnerReferences = []metav1.OwnerReference{tenancy.CompileTenant(tenant(tenantName)).OwnerReference()}
	}
	return &corev1.Namespace{ObjectMeta: meta}
}

func setting(namespace string, subject v1beta2.Subject, grants ...v1beta2.ProxyGrants) *v1beta1.ProxySetting {
	setting := &v1beta1.ProxySetting{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "setting"}}
	for _, granted := range grants {
		setting.Spec.Subjects = append(setting.Spec.Subjects, v1beta1.ProxySubject{Subject: subject, ProxyGrants: granted})
	}
	return setting
}

func global(subject v1beta2.Subject, all ...v1beta2.ClusterResource) *v1beta1.GlobalProxySettings {
	return &v1beta1.GlobalProxySettings{ObjectMeta: object("global"), Spec: v1beta1.GlobalProxySettingsSpec{
		Rules: []v1beta1.GlobalRule{{Subjects: []v1beta2.Subject{subject}, ClusterResources: all}},
	}}
}

func rule(verb, resource string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: []string{verb}, APIGroups: []string{""}, Resources: []string{resource}, ResourceNames: names}
}

func reader(rules ...rbacv1.PolicyRule) *rbacv1.ClusterRole {
	return &rbacv1.ClusterRole{ObjectMeta: object("reader"), Rules: rules}
}

// binding binds the ClusterRole "reader".
func binding(namespace string, subjects ...v1beta2.Subject) *rbacv1.RoleBinding {
	binding := &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "binding"}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "reader"}}
	for _, subject := range subjects {
		binding.Subjects = append(binding.Subjects, tenancy.RBACSubject(subject))
	}
	return binding
}

func reflected(binding *rbacv1.RoleBinding) *rbacv1.RoleBinding {
	binding.Labels = map[string]string{access.ReflectionLabel: "true"}
	return binding
}

func clusterBinding(subjects ...v1beta2.Subject) *rbacv1.ClusterRoleBinding {
	local := binding("", subjects...)
	return &rbacv1.ClusterRoleBinding{ObjectMeta: local.ObjectMeta, RoleRef: local.RoleRef, Subjects: local.Subjects}
}

func shownBy(view access.View, objects []metav1.ObjectMeta) []string {
	var names []string
	for _, object := range objects {
		if view.Shows(&object) {
			names = append(names, object.Name)
		}
	}
	return names
}

// listed returns the names of those objects that a caller's list shows.
func listed(model *access.Model, caller tenancy.Caller, resource schema.GroupVersionResource, objects ...metav1.ObjectMeta) []string {
	view, _ := model.ClusterView(caller, resource, access.List)
	return shownBy(view, objects)
}

func emptyModel(settings access.Settings) *access.Model {
	model := access.NewModel(tenancy.NewModel(""), settings)
	model.DeriveGrants()
	return model
}
