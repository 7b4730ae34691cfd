// Package scenario generates a small cluster from a seed: Tenants, owners of every kind, rules, replications, roles,
// bindings, grants and objects. It also has callers, questions, manifests to check and changes to apply.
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
	// Owner is a tenant user who owns every Tenant, and whom no audience names. It is not among the Callers.
	Owner tenancy.Caller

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
	s.Owner = query.Impersonated(s.Name("olga"), s.names("users"))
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
	s.drawReplications()
	return s
}

// Name adds the scenario's prefix to a name.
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

// compliant adds the label and the annotation that rules may require.
func compliant(meta metav1.ObjectMeta) metav1.ObjectMeta {
	metav1.SetMetaDataLabel(&meta, "team", "web")
	metav1.SetMetaDataAnnotation(&meta, "team", "web")
	return meta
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
		&rbacv1.ClusterRole{
			ObjectMeta: s.meta("", "classes", nil),
			Rules:      rule(storagev1.GroupName, "storageclasses", some(s, 0, 1, s.names(classes...)...)...),
		},
		&rbacv1.ClusterRole{
			ObjectMeta:      s.meta("", "bundle", nil),
			AggregationRule: &rbacv1.AggregationRule{ClusterRoleSelectors: []metav1.LabelSelector{{MatchLabels: bundled}}},
		},
		&rbacv1.ClusterRole{ObjectMeta: s.meta("", "replications", nil), Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{v1beta2.GroupVersion.Group}, Resources: []string{"tenantresources"}, Verbs: []string{"create"}},
		}},
	)
}

func (s *Scenario) owners() (owners []v1beta2.OwnerSpec) {
	for _, subject := range s.subjects(3) {
		owners = append(owners, v1beta2.OwnerSpec{Owner: s.owner(subject), ProxyGrants: s.grants()})
	}
	always := v1beta2.Owner{Subject: tenancy.Account(s.Owner.Name), ClusterRoles: []string{"admin", s.Name("replications")}}
	return append(owners, v1beta2.OwnerSpec{Owner: always})
}

func (s *Scenario) tenant(name string) *v1beta2.Tenant {
	crew := metav1.LabelSelector{MatchLabels: map[string]string{"crew": s.Name("crew")}}
	spec := v1beta2.TenantSpec{
		Owners: s.owners(), Rules: s.rules(), PreventDeletion: oneOf(s, true, false), ForceTenantPrefix: oneOf(s, nil, new(true)),
		NodeSelector: s.labels(),
		NamespaceOptions: &v1beta2.NamespaceOptions{
			Quota: oneOf(s, nil, new(int32(2))), AdditionalMetadata: oneOf(s, nil, &v1beta2.Metadata{Labels: s.labels()}),
		},
		Permissions: &v1beta2.Permissions{MatchOwners: some(s, 0, 1, crew)},
		StorageClasses: oneOf(s, nil, &v1beta2.ClassPolicy{Default: s.Name("fast")},
			&v1beta2.ClassPolicy{ClassSelection: v1beta2.ClassSelection{AllowList: v1beta2.AllowList{AllowedRegex: "o(w|ld)$"}}},
			&v1beta2.ClassPolicy{ClassSelection: v1beta2.ClassSelection{LabelSelector: *s.selector()}}),
		LimitRanges:     parse[*v1beta2.LimitRanges](`items: [{limits: [{type: PersistentVolumeClaim, max: {storage: 1Gi}}]}]`),
		NetworkPolicies: parse[*v1beta2.NetworkPolicies](`items: [{podSelector: {}, policyTypes: [Ingress]}]`),
	}
	for range s.random.IntN(3) {
		// A ServiceAccount without a namespace means the one in each of the Tenant's namespaces.
		subjects := append(s.rbacSubjects(), some(s, 0, 1, rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Name: "robot"})...)
		binding := v1beta2.AdditionalRoleBinding{ClusterRoleName: s.role(), Subjects: subjects}
		spec.AdditionalRoleBindings = append(spec.AdditionalRoleBindings, binding)
	}
	return &v1beta2.Tenant{ObjectMeta: s.meta("", name, s.labels()), Spec: spec}
}

func (s *Scenario) drawTenants() {
	cordoned := oneOf(s, tenants...)
	for _, name := range tenants {
		tenant := s.tenant(name)
		tenant.Spec.Cordoned = name == cordoned
		s.add(tenant)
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
		s.add(&corev1.Namespace{ObjectMeta: compliant(s.meta("", name, labels))})
	}
	app := map[string]string{"app": "web"}
	for _, name := range namespaces {
		s.add(&corev1.ConfigMap{ObjectMeta: compliant(s.meta(name, "one", nil))},
			&corev1.ConfigMap{ObjectMeta: compliant(s.meta(name, "two", nil))},
			&corev1.Secret{ObjectMeta: s.meta(name, "db", nil)},
			&appsv1.Deployment{ObjectMeta: s.meta(name, "web", nil), Spec: appsv1.DeploymentSpec{
				Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: app},
				Template: corev1.PodTemplateSpec{
					ObjectMeta: compliant(metav1.ObjectMeta{Labels: maps.Clone(app)}), Spec: podSpec(allowedImage),
				},
			}})
	}
	for _, name := range []string{"oil-a", "gas-a"} {
		labels := map[string]string{"app": oneOf(s, "robot", "robot", "other")}
		if s.Configuration.Spec.AllowServiceAccountPromotion {
			for _, key := range some(s, 0, 2, v1beta2.OwnerPromotionLabel, v1beta2.RulePromotionLabel) {
				labels[key] = "true"
			}
		}
		s.add(&corev1.ServiceAccount{ObjectMeta: s.meta(name, "robot", labels)})
	}
	s.add(&corev1.ServiceAccount{ObjectMeta: s.meta("plain", "robot", nil)})
	for _, name := range classes {
		labels := s.labels()
		maps.Copy(labels, oneOf(s, nil, map[string]string{v1beta2.TenantLabel: s.Name("oil")}))
		s.add(&storagev1.StorageClass{ObjectMeta: s.meta("", name, labels), Provisioner: "example.com/none"})
	}
	for _, name := range nodes {
		s.add(&corev1.Node{ObjectMeta: s.meta("", name, s.labels())})
	}
}

func clusterRole(name string) rbacv1.RoleRef {
	return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name}
}

func (s *Scenario) localRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{{
		APIGroups: []string{""}, Resources: some(s, 1, 2, "configmaps", "secrets", "namespaces"),
		Verbs: some(s, 1, 3, "get", "list", "patch", "delete", "*"),
	}}
}

func (s *Scenario) drawBindings() {
	for _, name := range namespaces {
		reflected := map[string]string{access.ReflectionLabel: oneOf(s, "true", "false")}
		s.add(&rbacv1.Role{ObjectMeta: s.meta(name, "local", nil), Rules: s.localRules()}, &rbacv1.RoleBinding{
			ObjectMeta: compliant(s.meta(name, "written", reflected)), Subjects: s.rbacSubjects(),
			RoleRef: oneOf(s, clusterRole(s.role()), rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: "local"}),
		})
	}
	s.add(
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: s.meta("", "classes", nil), RoleRef: clusterRole(s.Name("classes")), Subjects: s.rbacSubjects(),
		},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: s.meta("", "everywhere", nil), RoleRef: clusterRole(s.role()), Subjects: s.rbacSubjects()[:1],
		},
	)
}
