package tenancy_test

import (
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

var (
	manager  = account("tenure-system", "manager")
	admin    = tenancy.Caller{Name: "admin"}
	outsider = tenancy.Caller{Name: "root", Groups: []string{"system:masters"}}
	robot    = account("oil-a", "robot")
	// alice owns oil, bob owns gas and gas-north, and carol owns nothing.
	alice = tenancy.Caller{Name: "alice", Groups: []string{"users"}}
	bob   = tenancy.Caller{Name: "bob", Groups: []string{"users", "team", "team"}}
	carol = tenancy.Caller{Name: "carol", Groups: []string{"users"}}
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

// expectVerdict expects a denial that has the given words or, for "", an admission.
func expectVerdict(t failer, what, refusal string, verdict tenancy.Verdict) {
	t.Helper()
	if verdict.Allowed() != (refusal == "") || !strings.Contains(verdict.Message(), refusal) {
		t.Errorf("%s: allowed is %t with the message %q, want the refusal %q", what, verdict.Allowed(), verdict.Message(), refusal)
	}
}

func account(namespace, name string) tenancy.Caller {
	return tenancy.Caller{Name: serviceaccount.MakeUsername(namespace, name), Groups: serviceaccount.MakeGroupNames(namespace)}
}

func subjectOf(caller tenancy.Caller) v1beta2.Subject { return tenancy.Account(caller.Name) }
func group(name string) v1beta2.Subject               { return v1beta2.Subject{Kind: v1beta2.GroupOwner, Name: name} }

// entries reads "key=value" pairs.
func entries(pairs ...string) map[string]string {
	read := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		read[key] = value
	}
	return read
}

func owner(subject v1beta2.Subject, roles ...string) v1beta2.Owner {
	return v1beta2.Owner{Subject: subject, ClusterRoles: roles}
}

func tenant(name string, owners ...v1beta2.Subject) *v1beta2.Tenant {
	tenant := &v1beta2.Tenant{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}
	for _, subject := range owners {
		tenant.Spec.Owners = append(tenant.Spec.Owners, v1beta2.OwnerSpec{Owner: owner(subject, "admin")})
	}
	return tenant
}

func tenantOwner(name string, spec v1beta2.Owner, labels ...string) *v1beta2.TenantOwner {
	return &v1beta2.TenantOwner{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: entries(labels...)}, Spec: v1beta2.TenantOwnerSpec{Owner: spec},
	}
}

func promotedAccount(namespace, value string) *corev1.ServiceAccount {
	return &corev1.ServiceAccount{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "robot", Labels: map[string]string{v1beta2.OwnerPromotionLabel: value}},
	}
}

// namespace has the tenant label unless that is "", and a reference for each UID. A Tenant's UID is
// its name, and "oil/old" is that of an earlier oil.
func namespace(name, label string, uids ...string) *metav1.ObjectMeta {
	meta := &metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}}
	if label != "" {
		meta.Labels[v1beta2.TenantLabel] = label
	}
	for _, uid := range uids {
		name, _, _ := strings.Cut(uid, "/")
		meta.OwnerReferences = append(meta.OwnerReferences,
			metav1.OwnerReference{APIVersion: v1beta2.GroupVersion.String(), Kind: "Tenant", Name: name, UID: types.UID(uid)})
	}
	return meta
}

func labelled(meta *metav1.ObjectMeta, pairs ...string) *metav1.ObjectMeta {
	meta = meta.DeepCopy()
	for key, value := range entries(pairs...) {
		metav1.SetMetaDataLabel(meta, key, value)
	}
	return meta
}

func terminating(meta *metav1.ObjectMeta) *metav1.ObjectMeta {
	meta = meta.DeepCopy()
	meta.DeletionTimestamp = &metav1.Time{}
	return meta
}

// declarations are the parts of the usual model that a case may edit.
type declarations struct {
	config *v1beta2.CapsuleConfigurationSpec
	oil    *v1beta2.Tenant
}

type edit func(declarations)

func cordon(d declarations) { d.oil.Spec.Cordoned = true }

func options(options v1beta2.NamespaceOptions) edit {
	return func(d declarations) { d.oil.Spec.NamespaceOptions = &options }
}

func allowPromotion(d declarations) {
	d.config.AllowServiceAccountPromotion, d.oil.Spec.Permissions = true, &v1beta2.Permissions{}
}

func usualModel(edits ...edit) *tenancy.Model {
	config := &v1beta2.CapsuleConfiguration{Spec: v1beta2.CapsuleConfigurationSpec{
		Users: []v1beta2.Subject{group("users")}, Administrators: []v1beta2.Subject{subjectOf(admin)}, IgnoreUserWithGroups: []string{"ignored"},
	}}
	oil := tenant("oil", subjectOf(alice))
	for _, edit := range edits {
		if edit != nil {
			edit(declarations{&config.Spec, oil})
		}
	}
	model := tenancy.NewModel(manager.Name)
	model.SetConfiguration(config)
	model.SetTenant(oil)
	model.SetTenant(tenant("gas", subjectOf(bob), group("team")))
	model.SetTenant(tenant("gas-north", group("team")))
	model.SetNamespace(&corev1.Namespace{ObjectMeta: *namespace("oil-a", "oil", "oil")})
	return model
}

// create runs both admission steps, as the API server does.
func create(model *tenancy.Model, caller tenancy.Caller, asked *metav1.ObjectMeta) (*metav1.ObjectMeta, tenancy.Verdict) {
	result := asked.DeepCopy()
	model.MutateNamespaceCreate(caller, result)
	return result, model.ValidateNamespaceCreate(caller, result)
}

// update runs both admission steps, of which a subresource meets only the second.
func update(
	model *tenancy.Model, caller tenancy.Caller, subresource string, old, asked *metav1.ObjectMeta,
) (*metav1.ObjectMeta, tenancy.Verdict) {
	result := asked.DeepCopy()
	if subresource == "" {
		model.MutateNamespaceUpdate(caller, old, result, time.Unix(1, 0))
	}
	return result, model.ValidateNamespaceUpdate(caller, subresource, old, result)
}

// memberOf is a namespace that consistently names a Tenant, or none for "".
func memberOf(name, tenant string) *metav1.ObjectMeta {
	return namespace(name, tenant, strings.Fields(tenant)...)
}
