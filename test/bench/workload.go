package main

import (
	cryptorand "crypto/rand"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// The workload.
const (
	usualTenants        = 100
	namespacesPerTenant = 5
	configMapsEach      = 10
	configMapBytes      = 1000
	clients             = 8
	// wideTenants are co-owned by the user wide.
	wideTenants = 20
	manyGroups  = 200

	registry = "registry.example.com"
	// teamLabel lets an administrator select what a Tenant's owner sees.
	teamLabel = "bench.example.com/team"
)

// The users, besides each Tenant's owner.
const (
	admin = "admin"
	wide  = "wide"
	// few and many own the last Tenant too, and differ in their number of groups.
	few, many = "few", "many"

	usersGroup = "projectcapsule.dev"
	staffGroup = "staff"
)

const (
	tenantsPath    = "/apis/capsule.clastix.io/v1beta2/tenants"
	namespacesPath = "/api/v1/namespaces"
	configMapsPath = "/api/v1/configmaps"
)

func tenantName(tenant int) string           { return fmt.Sprintf("team-%04d", tenant) }
func ownerName(tenant int) string            { return fmt.Sprintf("owner-%04d", tenant) }
func namespaceName(tenant, index int) string { return fmt.Sprintf("%s-%d", tenantName(tenant), index) }

func pathIn(groupVersion, namespace, resource string) string {
	root := "/apis/"
	if !strings.Contains(groupVersion, "/") {
		root = "/api/"
	}
	return root + groupVersion + "/namespaces/" + namespace + "/" + resource
}

func (c *cluster) writeTokens(path string) error {
	c.secret = cryptorand.Text()
	var lines []byte
	add := func(user string, groups ...string) {
		lines = fmt.Appendf(lines, "%s,%s,%[2]s,%q\n", c.secret+user, user, strings.Join(groups, ","))
	}
	add(admin, "system:masters")
	add(wide, usersGroup)
	add(few, usersGroup, "opaque")
	groups := []string{usersGroup}
	for len(groups) < manyGroups {
		groups = append(groups, cryptorand.Text())
	}
	add(many, groups...)
	for tenant := range c.tenants {
		add(ownerName(tenant), usersGroup, staffGroup)
	}
	return os.WriteFile(path, lines, 0o600)
}

func (c *cluster) ownersOf(tenant int) []string {
	owners := []string{ownerName(tenant)}
	if tenant < wideTenants {
		owners = append(owners, wide)
	}
	if tenant == c.tenants-1 {
		owners = append(owners, few, many)
	}
	return owners
}

func typed(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: v1beta2.GroupVersion.String(), Kind: kind}
}

func newTenant(name string, owners ...string) *v1beta2.Tenant {
	tenant := &v1beta2.Tenant{TypeMeta: typed("Tenant"), ObjectMeta: metav1.ObjectMeta{Name: name}}
	for _, owner := range owners {
		tenant.Spec.Owners = append(tenant.Spec.Owners,
			v1beta2.OwnerSpec{Owner: v1beta2.Owner{Subject: v1beta2.Subject{Kind: v1beta2.UserOwner, Name: owner}}})
	}
	tenant.Spec.ContainerRegistries = &v1beta2.AllowList{Allowed: []string{registry}}
	tenant.Spec.LimitRanges = &v1beta2.LimitRanges{Items: []corev1.LimitRangeSpec{limitRange}}
	tenant.Spec.NetworkPolicies = &v1beta2.NetworkPolicies{Items: []networkingv1.NetworkPolicySpec{networkPolicy}}
	return tenant
}

var (
	limitRange = corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{{
		Type: corev1.LimitTypeContainer, Default: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("256Mi")},
	}}}
	networkPolicy = networkingv1.NetworkPolicySpec{PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}}
)

func newNamespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func (c *cluster) bind(namespace string, metadata metav1.ObjectMeta, user, role string) call {
	return c.api.create(admin, pathIn("rbac.authorization.k8s.io/v1", namespace, "rolebindings"), &rbacv1.RoleBinding{
		ObjectMeta: metadata,
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
	})
}

func newConfigMap(name, team string) *corev1.ConfigMap {
	words := strings.Fields("host port path timeout retries level true false 30s 8080 info cache queue region = : ;")
	var text strings.Builder
	for text.Len() < configMapBytes {
		text.WriteString(words[rand.IntN(len(words))] + " ") //nolint:gosec // It only has to compress like configuration.
	}
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{teamLabel: team}},
		Data:       map[string]string{"settings": text.String()[:configMapBytes]},
	}
}

func newPod(image string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "app"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: image}}},
	}
}
