package replication

import (
	"encoding/json"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// This file is about changes that the API server makes only to a new object.

// IsBinding reports whether the object is a RoleBinding or a ClusterRoleBinding.
func (k Key) IsBinding() bool {
	return k.Group == rbacv1.GroupName && strings.HasSuffix(k.Kind, "RoleBinding")
}

// BindsOtherRole reports whether the manifest of a binding names another role than the stored one does.
func BindsOtherRole(manifest *unstructured.Unstructured, stored rbacv1.RoleRef) bool {
	wanted, _, _ := unstructured.NestedStringMap(manifest.Object, "roleRef")
	return wanted["name"] != "" && (wanted["name"] != stored.Name || wanted["kind"] != stored.Kind)
}

// OnlyImmutable reports whether a write was refused for no other cause than fields that cannot change.
func OnlyImmutable(causes []metav1.StatusCause) bool {
	return len(causes) > 0 && !slices.ContainsFunc(causes, func(cause metav1.StatusCause) bool {
		return !slices.ContainsFunc([]string{"immutable", "cannot change", "may not change", "are forbidden"}, func(words string) bool {
			return strings.Contains(cause.Message, words)
		})
	})
}

// MayRecreate reports whether deleting the object and applying its items anew loses nothing.
func (r Replication) MayRecreate(task *Task, found Existing) bool {
	if found.Object == nil || len(found.Others) > 0 || !task.Wanted[0].Status.Created {
		return false
	}
	if kind := task.Key.GroupKind.String(); kind != "Secret" && kind != "ConfigMap" {
		return task.Key.IsBinding()
	}
	return !slices.ContainsFunc(found.Object.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		var fields map[string]json.RawMessage
		if strings.HasPrefix(entry.Manager, r.managerPrefix()) || entry.FieldsV1 == nil {
			return false
		}
		return json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil || fields["f:data"] != nil || fields["f:binaryData"] != nil
	})
}
