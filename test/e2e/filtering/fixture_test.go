package filtering

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// seedsVariable replaces the seeds of the random tests, as in TENURE_TEST_SEEDS=7,8,9.
const seedsVariable = "TENURE_TEST_SEEDS"

// fixtureLabel is on a fixture's objects and in its selectors, so that fixtures can share a cluster.
const fixtureLabel = "fixture"

// fixture is a random set of callers, Tenants, bindings, grants and objects.
type fixture struct {
	random *rand.Rand
	name   string
	// listImpliesWatch is for informers, which can follow nothing that they may list but not watch.
	listImpliesWatch bool

	people   []person
	subjects []v1beta2.Subject
	tenants  []*v1beta2.Tenant
	// tenantOf has every namespace, with "" for one outside all Tenants.
	tenantOf map[string]string
	global   *v1beta1.GlobalProxySettings
	settings []*v1beta1.ProxySetting
	bindings []*rbacv1.RoleBinding
	objects  map[kind][]string
}

// person is a caller with every subject that names them.
type person struct {
	caller

	names []v1beta2.Subject
}

// createdKinds are those whose objects a fixture creates and deletes freely.
var createdKinds = []kind{gadgets, ingressClasses, secrets, configMaps}

func forEachSeed(t *testing.T, defaults string, test func(t *testing.T, seed uint64)) {
	t.Helper()
	for text := range strings.SplitSeq(cmp.Or(os.Getenv(seedsVariable), defaults), ",") {
		seed, err := strconv.ParseUint(text, 10, 64)
		harness.Must(t, err)
		t.Run("seed "+text, func(t *testing.T) {
			t.Parallel()
			test(t, seed)
		})
	}
}

// newFixture gives an even seed one Tenant with many namespaces.
func newFixture(t *testing.T, seed uint64, listImpliesWatch bool) *fixture {
	t.Helper()
	w := &fixture{
		random: rand.New(rand.NewPCG(seed, 0)), name: harness.UniqueName("fixture"), listImpliesWatch: listImpliesWatch,
		tenantOf: map[string]string{}, objects: map[kind][]string{},
	}
	for range 3 {
		tenant := harness.NewTenant()
		tenant.Labels = w.randomLabels()
		harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), tenant))
		w.tenants = append(w.tenants, tenant)
	}
	for i, tenant := range w.tenants {
		cluster.AwaitTenant(t, tenant)
		size := 1 + w.random.IntN(3)
		if i == 0 && seed%2 == 0 {
			size = manyNamespaces + 2
		}
		for range size {
			w.addNamespace(t, tenant.Name)
		}
	}
	w.addPeople(t)
	w.addNamespace(t, "")

	for _, k := range createdKinds {
		for range 8 {
			w.addObject(t, k)
		}
	}
	for _, tenant := range w.tenants {
		w.redrawTenant(t, tenant)
	}
	w.global = grant(t, w.subjects[0])
	w.redrawGlobal(t)
	for range 3 {
		w.addSetting(t)
	}
	for range 8 {
		w.addBinding(t)
	}
	return w
}

func (w *fixture) addPeople(t *testing.T) {
	t.Helper()
	groups := []string{w.name + "-left", w.name + "-right"}
	for _, group := range groups {
		w.subjects = append(w.subjects, harness.Group(group))
	}
	for range 3 {
		memberships := some(w, groups...)
		p := person{caller: newCaller(t, memberships...)}
		for _, group := range memberships {
			p.names = append(p.names, harness.Group(group))
		}
		w.people = append(w.people, p)
	}
	w.people = append(w.people, person{caller: callerOf(t, cluster.ServiceAccount(t, w.anyNamespace(), "robot"))})
	for i, p := range w.people {
		w.people[i].names = append(w.people[i].names, p.Subject)
		w.subjects = append(w.subjects, p.Subject)
	}
}

func (w *fixture) addNamespace(t *testing.T, tenant string) {
	t.Helper()
	// With a random first letter, the order of names is neither that of Tenants nor that of age.
	namespace := &corev1.Namespace{ObjectMeta: harness.Named(harness.UniqueName(one(w, "a", "m", "z")))}
	namespace.Labels = w.randomLabels()
	if tenant != "" {
		namespace.Labels[harness.TenantLabel] = tenant
	}
	harness.Must(t, cluster.Administrator.Create(t.Context(), namespace))
	w.tenantOf[namespace.Name] = tenant
}

func (w *fixture) addObject(t *testing.T, k kind) {
	t.Helper()
	namespace, labels := "", w.randomLabels()
	if k.namespaced {
		namespace = w.anyNamespace()
	} else if w.random.IntN(3) == 0 {
		labels[harness.TenantLabel] = one(w, w.tenants...).Name
	}
	w.objects[k] = append(w.objects[k], k.create(t, namespace, labels))
}

func (w *fixture) redrawTenant(t *testing.T, tenant *v1beta2.Tenant) {
	t.Helper()
	var owners []v1beta2.OwnerSpec
	for _, i := range w.random.Perm(len(w.subjects))[:1+w.random.IntN(2)] {
		owners = append(owners, v1beta2.OwnerSpec{
			Owner: v1beta2.Owner{
				Subject: w.subjects[i], ClusterRoles: one(w, []string{"admin"}, []string{"admin"}, []string{"view"}, []string{}),
			},
			ProxyGrants: w.randomGrants(),
		})
	}
	var classes *v1beta2.ClassPolicy
	if w.random.IntN(4) > 0 {
		classes = &v1beta2.ClassPolicy{}
		classes.Allowed = []string{one(w, w.objects[ingressClasses]...)}
		classes.LabelSelector = *w.randomSelector()
	}
	harness.Must(t, cluster.ClusterAdmin.Edit(t, tenant, func() {
		tenant.Spec.Owners, tenant.Spec.IngressOptions = owners, &v1beta2.IngressOptions{AllowedClasses: classes}
	}))
}

func (w *fixture) redrawGlobal(t *testing.T) {
	t.Helper()
	var rules []v1beta1.GlobalRule
	for range 1 + w.random.IntN(3) {
		rules = append(rules, v1beta1.GlobalRule{
			Subjects: []v1beta2.Subject{one(w, w.subjects...), one(w, w.subjects...)}, ClusterResources: w.randomGrants().ClusterResources,
		})
	}
	harness.Must(t, cluster.ClusterAdmin.Edit(t, w.global, func() { w.global.Spec.Rules = rules }))
}

func (w *fixture) addSetting(t *testing.T) {
	t.Helper()
	w.settings = append(w.settings, delegate(t, w.anyNamespace(), one(w, w.subjects...), w.randomGrants()))
}

func (w *fixture) addBinding(t *testing.T) {
	t.Helper()
	w.bindings = append(w.bindings, bind(t, w.anyNamespace(), one(w, w.subjects...), w.randomRule()))
}

// change makes one random change, and does not wait for anyone to notice it.
func (w *fixture) change(t *testing.T) {
	t.Helper()
	k := one(w, createdKinds...)
	one(w,
		func() { w.redrawTenant(t, one(w, w.tenants...)) },
		func() { w.redrawTenant(t, one(w, w.tenants...)) },
		func() { w.redrawGlobal(t) },
		func() {
			harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), take(w, &w.settings)))
			w.addSetting(t)
		},
		func() {
			harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), take(w, &w.bindings)))
			w.addBinding(t)
		},
		func() {
			binding := one(w, w.bindings...)
			role := &rbacv1.Role{ObjectMeta: harness.NamedIn(binding.Namespace, binding.RoleRef.Name)}
			harness.Must(t, cluster.ClusterAdmin.Edit(t, role, func() { role.Rules = []rbacv1.PolicyRule{w.randomRule()} }))
		},
		func() { w.addNamespace(t, one(w, w.tenants...).Name) },
		func() { namespaces.label(t, w.anyNamespace(), w.randomLabels()) },
		func() { k.label(t, one(w, w.objects[k]...), w.randomLabels()) },
		func() {
			keys := w.objects[k]
			k.remove(t, take(w, &keys))
			w.objects[k] = keys
			w.addObject(t, k)
		},
	)()
}

// awaitManager waits until the RoleBindings that the Tenants ask for exist.
func (w *fixture) awaitManager(t *testing.T) {
	t.Helper()
	for _, tenant := range w.tenants {
		cluster.AwaitTenant(t, tenant, slices.DeleteFunc(w.namespaces(), func(name string) bool {
			return w.tenantOf[name] != tenant.Name
		})...)
	}
}

func (w *fixture) namespaces() []string { return slices.Sorted(maps.Keys(w.tenantOf)) }

// anyNamespace favours no Tenant for its size.
func (w *fixture) anyNamespace() string {
	tenant := one(w, slices.Compact(slices.Sorted(maps.Values(w.tenantOf)))...)
	return one(w, slices.DeleteFunc(w.namespaces(), func(name string) bool { return w.tenantOf[name] != tenant })...)
}

func (w *fixture) randomLabels() pairs {
	return pairs{fixtureLabel: w.name, "a": one(w, "1", "2"), one(w, "b", "c"): one(w, "1", "2")}
}

func (w *fixture) randomSelector() *metav1.LabelSelector {
	if w.random.IntN(10) == 0 {
		return &metav1.LabelSelector{}
	}
	selector := &metav1.LabelSelector{MatchLabels: pairs{fixtureLabel: w.name}}
	for range w.random.IntN(3) {
		key, values := one(w, "a", "b", "c"), []string{one(w, "1", "2")}
		switch operator := one[metav1.LabelSelectorOperator](w, "", "In", "NotIn", "Exists", "DoesNotExist"); operator {
		case "":
			selector.MatchLabels[key] = values[0]
		case "In", "NotIn":
			selector.MatchExpressions = append(selector.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: values})
		default:
			selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: operator})
		}
	}
	return selector
}

func (w *fixture) randomGrants() (grants v1beta2.ProxyGrants) {
	for range w.random.IntN(4) {
		k := one(w, gadgets, gadgets, ingressClasses, namespaces, tenants, secrets)
		grants.ClusterResources = append(grants.ClusterResources, v1beta2.ClusterResource{
			APIGroups: []string{
				one(w, k.group, k.group, "*", k.group+"/*", k.group+"/v1", "*.example.com", "*.io"),
				one(w, "v1", "example.com", "*/v1beta1"),
			},
			Resources:  []string{one(w, k.resource, k.resource, k.resource, "*", "*", k.name)},
			Operations: some(w, v1beta2.ClusterResourceList, v1beta2.ClusterResourceGet),
			Selector:   w.randomSelector(),
		})
	}
	if w.random.IntN(2) == 0 {
		grants.ProxySettings = []v1beta2.ProxyKindGrant{{
			Kind:       v1beta2.IngressClassesProxy,
			Operations: []v1beta2.ProxyOperation{one(w, v1beta2.ListOperation, v1beta2.ListOperation, v1beta2.UpdateOperation)},
		}}
	}
	return grants
}

func (w *fixture) randomRule() rbacv1.PolicyRule {
	verbs := [][]string{{"*"}, {"get"}, {"list", "watch"}}
	if !w.listImpliesWatch {
		verbs = append(verbs, []string{"list"}, []string{"watch"})
	}
	drawn := rule(one(w, secrets, secrets, configMaps, kind{resource: "*"}), one(w, verbs...)...)
	if w.random.IntN(6) == 0 {
		_, name := splitKey(one(w, w.objects[secrets]...))
		drawn.ResourceNames = []string{name}
	}
	return drawn
}

func one[T any](w *fixture, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func some[T any](w *fixture, choices ...T) []T {
	return slices.DeleteFunc(slices.Clone(choices), func(T) bool { return w.random.IntN(2) == 0 })
}

// take removes a random item and returns it.
func take[T any](w *fixture, items *[]T) T {
	i := w.random.IntN(len(*items))
	item := (*items)[i]
	*items = slices.Delete(*items, i, i+1)
	return item
}
