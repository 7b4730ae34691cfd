package snapshot

import (
	_ "embed"
	"encoding/json"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Builtin is what a new cluster with Tenure's CRDs has. The roles are those of Kubernetes, by its
// authors and under the Apache License 2.0. An end-to-end test compares it with the real control plane.
type Builtin struct {
	Kubernetes string               `json:"kubernetes"`
	Resources  []metav1.APIResource `json:"resources"`
	Roles      []rbacv1.ClusterRole `json:"roles"`
}

//go:embed builtin.json
var builtinJSON []byte

var builtin = sync.OnceValue(func() (b Builtin) {
	if err := json.Unmarshal(builtinJSON, &b); err != nil {
		panic(err)
	}
	return b
})

func (b Builtin) objects() []client.Object {
	const superuser = "cluster-admin"
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: superuser}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: superuser},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: user.SystemPrivilegedGroup}},
	}
	binding.SetGroupVersionKind(rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding"))
	objects := []client.Object{binding}
	for _, role := range b.Roles {
		role.SetGroupVersionKind(rbacv1.SchemeGroupVersion.WithKind("ClusterRole"))
		objects = append(objects, &role)
	}
	return objects
}
