// Package conversion turns a Tenant from one API version into the other, and loses nothing. It is pure.
//
// What v1beta1 cannot express travels in its field "preserved". An annotation would not do: it has a size limit,
// server-side apply could not remove one field from it, and a change in it would not advance the generation.
package conversion

import (
	"errors"
	"maps"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// Kind is the one kind that has two versions.
const Kind = "Tenant"

// ErrTooLarge is returned for a Tenant that can be read through v1beta1, but not updated.
var ErrTooLarge = errors.New("with those that v1beta1 adds, the annotations would pass 256 KiB; update this Tenant through v1beta2")

// ToV1beta1 never fails, since an error for one Tenant would fail every list of that version.
func ToV1beta1(tenant *v1beta2.Tenant) *v1beta1.Tenant {
	tenant = tenant.DeepCopy()
	old := &v1beta1.Tenant{
		TypeMeta:   typeIn(v1beta1.GroupVersion),
		ObjectMeta: tenant.ObjectMeta,
		Status:     oldStatus(tenant),
		Preserved:  &v1beta1.Preserved{Spec: tenant.Spec, Unsaved: tenant.UID == ""},
	}
	old.Spec = takeSpec(&old.Preserved.Spec)
	writeAnnotations(old)
	return old
}

// ToV1beta2 always returns a Tenant, with errors for what it could not read.
func ToV1beta2(old *v1beta1.Tenant) (*v1beta2.Tenant, field.ErrorList) {
	old = old.DeepCopy()
	preserved := ptr.Deref(old.Preserved, v1beta1.Preserved{})
	tenant := &v1beta2.Tenant{
		TypeMeta:   typeIn(v1beta2.GroupVersion),
		ObjectMeta: old.ObjectMeta,
		Spec:       preserved.Spec,
		Status:     newStatus(old.Status),
	}
	annotated := &annotations{given: old.Annotations, written: preserved.Written}
	putSpec(&tenant.Spec, old.Spec, annotated)
	if preserved.Unreadable != "" {
		detail := "fix the Tenant through v1beta2: " + preserved.Unreadable
		annotated.errs = append(annotated.errs, field.Forbidden(field.NewPath("preserved", "unreadable"), detail))
	}

	maps.DeleteFunc(tenant.Annotations, func(key, _ string) bool {
		_, written := preserved.Written[key]
		return written || standsForField(key, old.Spec)
	})
	for key, value := range preserved.Displaced {
		if !metav1.HasAnnotation(tenant.ObjectMeta, key) {
			metav1.SetMetaDataAnnotation(&tenant.ObjectMeta, key, value)
		}
	}
	return tenant, annotated.errs
}

// Restore returns what an update through v1beta1 makes of a stored Tenant, whatever the client did
// to the preserved fields. A typed client drops them, and so does replacing the Tenant by its manifest.
func Restore(updated, stored *v1beta2.Tenant) (*v1beta2.Tenant, error) {
	after, before := ToV1beta1(updated), ToV1beta1(stored)
	if len(after.Preserved.Written) == 0 || len(before.Preserved.Written) == 0 {
		return nil, ErrTooLarge
	}
	after.Preserved = before.Preserved
	restored, errs := ToV1beta2(after)
	return restored, errs.ToAggregate()
}

func typeIn(version schema.GroupVersion) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: version.String(), Kind: Kind}
}

// swapCommon exchanges the fields that are the same in both versions.
func swapCommon(old *v1beta1.TenantSpec, spec *v1beta2.TenantSpec) {
	swap(&old.AdditionalRoleBindings, &spec.AdditionalRoleBindings)
	swap(&old.NodeSelector, &spec.NodeSelector)
	swap(&old.ResourceQuotas, &spec.ResourceQuotas)
	swap(&old.LimitRanges, &spec.LimitRanges)
	swap(&old.NetworkPolicies, &spec.NetworkPolicies)
	swap(&old.ContainerRegistries, &spec.ContainerRegistries)
	swap(&old.ImagePullPolicies, &spec.ImagePullPolicies)
	swap(&old.ServiceOptions, &spec.ServiceOptions)
}

// takeSpec moves out of a spec what v1beta1 has fields for.
func takeSpec(spec *v1beta2.TenantSpec) (old v1beta1.TenantSpec) {
	swapCommon(&old, spec)
	for i := range spec.Owners {
		owner := &spec.Owners[i]
		old.Owners = append(old.Owners, v1beta1.OwnerSpec{Subject: owner.Subject, ProxySettings: take(&owner.ProxySettings)})
	}
	old.PriorityClasses, old.StorageClasses = takeList(&spec.PriorityClasses), takeList(&spec.StorageClasses)
	if options := spec.NamespaceOptions; options != nil {
		old.NamespaceOptions = &v1beta1.NamespaceOptions{Quota: take(&options.Quota), AdditionalMetadata: take(&options.AdditionalMetadata)}
		spec.NamespaceOptions = unlessZero(options)
	}
	if options := spec.IngressOptions; options != nil {
		old.IngressOptions = &v1beta1.IngressOptions{
			AllowedClasses: takeList(&options.AllowedClasses), AllowedHostnames: take(&options.AllowedHostnames),
			HostnameCollisionScope: take(&options.HostnameCollisionScope),
		}
		spec.IngressOptions = unlessZero(options)
	}
	return old
}

// putSpec undoes takeSpec. Removing a block in v1beta1 removes only what that version shows of it.
func putSpec(spec *v1beta2.TenantSpec, old v1beta1.TenantSpec, annotated *annotations) {
	swapCommon(&old, spec)
	spec.Owners = annotated.owners(old.Owners, spec.Owners)
	spec.PriorityClasses = withList(spec.PriorityClasses, old.PriorityClasses)
	spec.StorageClasses = withList(spec.StorageClasses, old.StorageClasses)
	spec.Cordoned = annotated.boolean(v1beta1.CordonAnnotation, spec.Cordoned, false)
	if annotated.edited(v1beta1.ProtectedAnnotation) {
		_, spec.PreventDeletion = annotated.given[v1beta1.ProtectedAnnotation]
	}

	namespaces := ptr.Deref(spec.NamespaceOptions, v1beta2.NamespaceOptions{})
	shown := ptr.Deref(old.NamespaceOptions, v1beta1.NamespaceOptions{})
	namespaces.Quota, namespaces.AdditionalMetadata = shown.Quota, shown.AdditionalMetadata
	namespaces.ForbiddenLabels = annotated.denyList(v1beta1.ForbiddenLabelsAnnotation, namespaces.ForbiddenLabels)
	namespaces.ForbiddenAnnotations = annotated.denyList(v1beta1.ForbiddenAnnotationsAnnotation, namespaces.ForbiddenAnnotations)
	spec.NamespaceOptions = &namespaces
	if old.NamespaceOptions == nil {
		namespaces.ForbiddenLabels, namespaces.ForbiddenAnnotations = nil, nil
		spec.NamespaceOptions = unlessZero(&namespaces)
	}

	ingresses := ptr.Deref(spec.IngressOptions, v1beta2.IngressOptions{})
	limits := ptr.Deref(old.IngressOptions, v1beta1.IngressOptions{})
	ingresses.AllowedClasses = withList(ingresses.AllowedClasses, limits.AllowedClasses)
	ingresses.AllowedHostnames, ingresses.HostnameCollisionScope = limits.AllowedHostnames, limits.HostnameCollisionScope
	ingresses.AllowWildcardHostnames = !annotated.boolean(v1beta1.DenyWildcardAnnotation, !ingresses.AllowWildcardHostnames, true)
	spec.IngressOptions = &ingresses
	if old.IngressOptions == nil {
		spec.IngressOptions = unlessZero(&ingresses)
	}
}

func takeList(policy **v1beta2.ClassPolicy) *v1beta2.AllowList {
	if *policy == nil {
		return nil
	}
	list := take(&(*policy).AllowList)
	*policy = unlessZero(*policy)
	return &list
}

func withList(preserved *v1beta2.ClassPolicy, list *v1beta2.AllowList) *v1beta2.ClassPolicy {
	policy := ptr.Deref(preserved, v1beta2.ClassPolicy{})
	policy.AllowList = ptr.Deref(list, v1beta2.AllowList{})
	if list == nil {
		return unlessZero(&policy)
	}
	return &policy
}

func oldStatus(tenant *v1beta2.Tenant) v1beta1.TenantStatus {
	status := unlessZero(&tenant.Status)
	if status == nil {
		return v1beta1.TenantStatus{}
	}
	state := status.State
	if state == v1beta2.TenantStateTerminating {
		state = v1beta2.TenantStateActive
		if tenant.Spec.Cordoned {
			state = v1beta2.TenantStateCordoned
		}
	}
	return v1beta1.TenantStatus{State: string(state), Size: status.Size, Namespaces: take(&status.Namespaces), Preserved: status}
}

func newStatus(old v1beta1.TenantStatus) v1beta2.TenantStatus {
	if unlessZero(&old) == nil {
		return v1beta2.TenantStatus{}
	}
	status := ptr.Deref(old.Preserved, v1beta2.TenantStatus{Conditions: []metav1.Condition{}})
	status.Size, status.Namespaces = old.Size, old.Namespaces
	if status.State != v1beta2.TenantStateTerminating {
		status.State = v1beta2.TenantState(old.State)
	}
	return status
}

func swap[T any](a, b *T) { *a, *b = *b, *a }

// take returns a value, and leaves zero in its place.
func take[T any](from *T) (value T) {
	swap(from, &value)
	return value
}

func unlessZero[T any](value *T) *T {
	if reflect.ValueOf(value).Elem().IsZero() {
		return nil
	}
	return value
}
