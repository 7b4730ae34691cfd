// Package scenario draws a small cluster from a seed: Tenants, owners by every route, roles,
// bindings, grants and objects, with the callers and the questions that tell them apart.
package scenario

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Scenario has the same objects in the same order for every seed. Only their contents differ.
type Scenario struct {
	// Prefix starts every name, so that several scenarios can share a cluster.
	Prefix        string
	Configuration *v1beta2.CapsuleConfiguration
	// Objects are in an order in which they can be created.
	Objects []client.Object
	Callers []tenancy.Caller

	random *rand.Rand
}

var (
	tenants    = []string{"oil", "gas", "sun"}
	namespaces = []string{"oil-a", "oil-b", "gas-a", "sun-a", "plain"}
	classes    = []string{"fast", "slow", "cold"}
	nodes      = []string{"east", "west"}
)

// Draw returns the scenario of a seed.
func Draw(seed uint64, prefix string) *Scenario {
	s := &Scenario{Prefix: prefix, random: rand.New(rand.NewPCG(seed, 0))} //nolint:gosec // It must be repeatable.
	for name, groups := range map[string][]string{
		"ann": {"users"}, "bob": {"users", "team"}, "cat": {"team"}, "dan": nil, "eve": {"users", "exempt"}, "fay": {"ops"}, "root": nil,
	} {
		s.Callers = append(s.Callers, query.Impersonated(s.Name(name), s.names(groups...)))
	}
	s.Callers = append(s.Callers, query.Impersonated(s.account("oil-a").Name, nil), query.Impersonated(s.account("plain").Name, nil))
	slices.SortFunc(s.Callers, func(a, b tenancy.Caller) int { return strings.Compare(a.Name, b.Name) })

	s.Configuration = &v1beta2.CapsuleConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "default"}, Spec: v1beta2.CapsuleConfigurationSpec{
		Users:                        append(some(s, 0, 1, s.user("dan"), s.account("plain")), s.group("users")),
		Administrators:               []v1beta2.Subject{s.user("root")},
		IgnoreUserWithGroups:         some(s, 0, 1, s.Name("exempt")),
		AllowServiceAccountPromotion: oneOf(s, true, true, true, false),
		ProtectedNamespaceRegex:      oneOf(s, "", "^"+s.Name("free")),
	}}
	s.drawRoles()
	s.drawTenants()
	s.drawContents()
	s.drawBindings()
	s.drawSettings()
	return s
}

// Name returns the scenario's name for something.
func (s *Scenario) Name(name string) string { return s.Prefix + name }

func (s *Scenario) names(names ...string) (prefixed []string) {
	for _, name := range names {
		prefixed = append(prefixed, s.Name(name))
	}
	return prefixed
}

func (s *Scenario) user(name string) v1beta2.Subject { return tenancy.Account(s.Name(name)) }

func (s *Scenario) group(name string) v1beta2.Subject {
	return v1beta2.Subject{Kind: v1beta2.GroupOwner, Name: s.Name(name)}
}

func (s *Scenario) account(namespace string) v1beta2.Subject {
	return tenancy.Account("system:serviceaccount:" + s.Name(namespace) + ":robot")
}

func oneOf[T any](s *Scenario, choices ...T) T { return choices[s.random.IntN(len(choices))] }

// some returns between least and most of the choices, each at most once.
func some[T any](s *Scenario, least, most int, choices ...T) (chosen []T) {
	for _, i := range s.random.Perm(len(choices))[:least+s.random.IntN(most-least+1)] {
		chosen = append(chosen, choices[i])
	}
	return chosen
}

func (s *Scenario) subjects(most int) []v1beta2.Subject {
	return some(s, 1, most, s.user("ann"), s.user("bob"), s.user("cat"), s.user("dan"),
		s.group("users"), s.group("team"), s.group("ops"), s.account("oil-a"), s.account("plain"))
}

func (s *Scenario) rbacSubjects() (subjects []rbacv1.Subject) {
	for _, subject := range s.subjects(2) {
		subjects = append(subjects, tenancy.RBACSubject(subject))
	}
	return subjects
}

func (s *Scenario) role() string {
	return oneOf(s, append(s.names("secrets", "named", "bundle"), "view", "edit", "admin")...)
}

func (s *Scenario) owner(subject v1beta2.Subject) v1beta2.Owner {
	return v1beta2.Owner{Subject: subject, ClusterRoles: oneOf(s, nil, nil, []string{}, []string{s.role()})}
}

func (s *Scenario) labels() map[string]string {
	labels := map[string]string{}
	for _, key := range some(s, 0, 2, "tier", "zone") {
		labels[key] = oneOf(s, "a", "b")
	}
	return labels
}

func (s *Scenario) meta(namespace, name string, labels map[string]string) metav1.ObjectMeta {
	if namespace == "" {
		return metav1.ObjectMeta{Name: s.Name(name), Labels: labels}
	}
	return metav1.ObjectMeta{Namespace: s.Name(namespace), Name: name, Labels: labels}
}

func (s *Scenario) add(objects ...client.Object) { s.Objects = append(s.Objects, objects...) }

func (s *Scenario) drawRoles() {
	bundled := map[string]string{"bundle": s.Name("bundle")}
	rule := func(group, resource string, names ...string) []rbacv1.PolicyRule {
		verbs := append(some(s, 1, 4, "list", "watch", "create", "update", "patch", "delete"), "get")
		return []rbacv1.PolicyRule{{APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: names, Verbs: verbs}}
	}
	s.add(
		&rbacv1.ClusterRole{ObjectMeta: s.meta("", "secrets", bundled), Rules: rule("", "secrets")},
		&rbacv1.ClusterRole{ObjectMeta: s.meta("", "named", oneOf(s, bundled, nil)), Rules: rule("", "configmaps", "one")},
		&rbacv1.ClusterRole{ObjectMeta: s.meta("", "classes", nil), Rules: rule(storagev1.GroupName, "storageclasses", some(s, 0, 1, s.names(classes...)...)...)},
		&rbacv1.ClusterRole{ObjectMeta: s.meta("", "bundle", nil), AggregationRule: &rbacv1.AggregationRule{ClusterRoleSelectors: []metav1.LabelSelector{{MatchLabels: bundled}}}},
	)
}

func (s *Scenario) drawTenants() {
	frozen := oneOf(s, tenants...)
	for _, name := range tenants {
		spec := v1beta2.TenantSpec{
			Cordoned: name == frozen, PreventDeletion: oneOf(s, true, false), ForceTenantPrefix: oneOf(s, nil, new(true)),
			NodeSelector:     s.labels(),
			NamespaceOptions: &v1beta2.NamespaceOptions{Quota: oneOf(s, nil, new(int32(2)))},
			Permissions:      &v1beta2.Permissions{MatchOwners: some(s, 0, 1, metav1.LabelSelector{MatchLabels: map[string]string{"crew": s.Name("crew")}})},
			StorageClasses: oneOf(s, nil, &v1beta2.ClassPolicy{Default: s.Name("fast")},
				&v1beta2.ClassPolicy{ClassSelection: v1beta2.ClassSelection{AllowList: v1beta2.AllowList{AllowedRegex: "o(w|ld)$"}}},
				&v1beta2.ClassPolicy{ClassSelection: v1beta2.ClassSelection{LabelSelector: *s.selector()}}),
		}
		spec.NamespaceOptions.AdditionalMetadata = oneOf(s, nil, &v1beta2.Metadata{Labels: s.labels()})
		for _, subject := range s.subjects(3) {
			spec.Owners = append(spec.Owners, v1beta2.OwnerSpec{Owner: s.owner(subject), ProxyGrants: s.grants()})
		}
		for range s.random.IntN(3) {
			// An account without a namespace is each namespace's own.
			subjects := append(s.rbacSubjects(), some(s, 0, 1, rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Name: "robot"})...)
			spec.AdditionalRoleBindings = append(spec.AdditionalRoleBindings, v1beta2.AdditionalRoleBinding{ClusterRoleName: s.role(), Subjects: subjects})
		}
		s.add(&v1beta2.Tenant{ObjectMeta: s.meta("", name, s.labels()), Spec: spec})
	}
	for i, labels := range []map[string]string{{"crew": s.Name("crew")}, {v1beta2.TenantObjectLabel: s.Name(oneOf(s, tenants...))}} {
		s.add(&v1beta2.TenantOwner{
			ObjectMeta: s.meta("", []string{"matched", "labelled"}[i], labels),
			Spec:       v1beta2.TenantOwnerSpec{Owner: s.owner(s.subjects(1)[0]), Aggregate: new(oneOf(s, true, false))},
		})
	}
}

func (s *Scenario) drawContents() {
	for _, name := range namespaces {
		labels := s.labels()
		if tenant, _, member := strings.Cut(name, "-"); member {
			labels[v1beta2.TenantLabel] = s.Name(tenant)
		}
		if name == "oil-b" && oneOf(s, true, false) {
			labels[v1beta2.CordonedLabel] = "true"
		}
		s.add(&corev1.Namespace{ObjectMeta: s.meta("", name, labels)})
	}
	app := map[string]string{"app": "web"}
	for _, name := range namespaces {
		s.add(&corev1.ConfigMap{ObjectMeta: s.meta(name, "one", nil)}, &corev1.ConfigMap{ObjectMeta: s.meta(name, "two", nil)},
			&corev1.Secret{ObjectMeta: s.meta(name, "db", nil)},
			&appsv1.Deployment{ObjectMeta: s.meta(name, "web", nil), Spec: appsv1.DeploymentSpec{
				Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: app},
				Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: app}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web"}}}},
			}})
	}
	promotion := map[string]string{}
	if oneOf(s, true, true, false) && s.Configuration.Spec.AllowServiceAccountPromotion {
		promotion[v1beta2.OwnerPromotionLabel] = "true"
	}
	s.add(&corev1.ServiceAccount{ObjectMeta: s.meta("oil-a", "robot", promotion)}, &corev1.ServiceAccount{ObjectMeta: s.meta("plain", "robot", nil)})
	for _, name := range classes {
		labels := s.labels()
		maps.Copy(labels, oneOf(s, nil, map[string]string{v1beta2.TenantLabel: s.Name("oil")}))
		s.add(&storagev1.StorageClass{ObjectMeta: s.meta("", name, labels), Provisioner: "example.com/none"})
	}
	for _, name := range nodes {
		s.add(&corev1.Node{ObjectMeta: s.meta("", name, s.labels())})
	}
}

func (s *Scenario) drawBindings() {
	clusterRole := func(name string) rbacv1.RoleRef {
		return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name}
	}
	for _, name := range namespaces {
		rule := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: some(s, 1, 2, "configmaps", "secrets", "namespaces"), Verbs: some(s, 1, 3, "get", "list", "patch", "delete", "*")}
		reflected := map[string]string{access.ReflectionLabel: oneOf(s, "true", "false")}
		s.add(&rbacv1.Role{ObjectMeta: s.meta(name, "local", nil), Rules: []rbacv1.PolicyRule{rule}}, &rbacv1.RoleBinding{
			ObjectMeta: s.meta(name, "written", reflected), Subjects: s.rbacSubjects(),
			RoleRef: oneOf(s, clusterRole(s.role()), rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: "local"}),
		})
	}
	s.add(
		&rbacv1.ClusterRoleBinding{ObjectMeta: s.meta("", "classes", nil), RoleRef: clusterRole(s.Name("classes")), Subjects: s.rbacSubjects()},
		&rbacv1.ClusterRoleBinding{ObjectMeta: s.meta("", "everywhere", nil), RoleRef: clusterRole(s.role()), Subjects: s.rbacSubjects()[:1]},
	)
}
