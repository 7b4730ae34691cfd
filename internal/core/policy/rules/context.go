package rules

import (
	"fmt"
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/templating"
)

// Context is all that a namespace's rules depend on, besides the namespace.
type Context struct {
	Settings v1beta2.RulesConfiguration
	tenant   func() (map[string]any, error)
}

// NewContext returns the context of a Tenant with that owner set. It does no work until a template needs it.
func NewContext(tenant *v1beta2.Tenant, owners []v1beta2.Owner, settings v1beta2.RulesConfiguration) Context {
	return Context{Settings: settings, tenant: sync.OnceValues(func() (map[string]any, error) {
		shown := *tenant
		shown.TypeMeta = metav1.TypeMeta{APIVersion: v1beta2.GroupVersion.String(), Kind: "Tenant"}
		shown.ObjectMeta = trimmed(tenant.ObjectMeta)
		data, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&shown)
		if err != nil {
			return nil, fmt.Errorf("reading the Tenant: %w", err)
		}
		data["rbac"] = templating.RolesBySubject(owners, tenant.Spec.AdditionalRoleBindings)
		return data, nil
	})}
}

// dataFor returns what templates see. A Namespace's spec and phase follow from its metadata.
func (c Context) dataFor(namespace *metav1.ObjectMeta) func() (map[string]any, error) {
	return sync.OnceValues(func() (map[string]any, error) {
		tenant, err := c.tenant()
		if err != nil {
			return nil, err
		}
		shown := corev1.Namespace{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: policy.NamespaceKind.Kind}, ObjectMeta: trimmed(*namespace),
			Spec:   corev1.NamespaceSpec{Finalizers: []corev1.FinalizerName{corev1.FinalizerKubernetes}},
			Status: corev1.NamespaceStatus{Phase: corev1.NamespaceActive},
		}
		if namespace.DeletionTimestamp != nil {
			shown.Status.Phase = corev1.NamespaceTerminating
		}
		data, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&shown)
		if err != nil {
			return nil, fmt.Errorf("reading the namespace: %w", err)
		}
		return map[string]any{"tenant": tenant, "namespace": data}, nil
	})
}

func trimmed(object metav1.ObjectMeta) metav1.ObjectMeta {
	object.UID, object.ResourceVersion, object.Generation, object.OwnerReferences, object.ManagedFields = "", "", 0, nil, nil
	object.Annotations = maps.Clone(object.Annotations)
	delete(object.Annotations, corev1.LastAppliedConfigAnnotation)
	return object
}
