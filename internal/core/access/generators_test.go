package access_test

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// The names are few, so that random objects keep meeting.
var (
	// Impersonation with explicit groups can leave out the group of an account's namespace.
	impersonatedRobot = tenancy.Caller{Name: robot.Name, Groups: []string{"system:serviceaccounts"}}

	callers        = []tenancy.Caller{alice, bob, stranger, robot, impersonatedRobot}
	namespaceNames = []string{"oil-a", "oil-b", "gas-a"}
	anySubject     = rapid.SampledFrom([]v1beta2.Subject{subjectOf(alice), subjectOf(stranger), subjectOf(robot), group("users"), group("team")})
	anyNamespace   = rapid.SampledFrom(namespaceNames)
	anyTenant      = rapid.SampledFrom([]string{"oil", "gas"})

	// samples stand for the objects of any cluster-scoped resource.
	samples = func() []metav1.ObjectMeta {
		unlabelled, mislabelled := namespace("unlabelled", "oil"), namespace("mislabelled", "oil")
		unlabelled.Labels, mislabelled.Labels = nil, labelsOf(v1beta2.TenantLabel+"=gas")
		return []metav1.ObjectMeta{
			object("oil"), object("gas", "a=1"), object("fast", "a=1", "b=1"), object("slow", "a=2", "in="), object("volume", ofOil, "b=1"),
			namespace("oil-a", "oil").ObjectMeta, namespace("oil-b", "oil", "a=1").ObjectMeta, namespace("gas-a", "gas", "a=2").ObjectMeta,
			unlabelled.ObjectMeta, mislabelled.ObjectMeta,
		}
	}()
)

func oneOf[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

func drawSettings(t *rapid.T) access.Settings {
	return access.Settings{Mode: oneOf(t, "mode", modes[:]...), Unconfined: rapid.Bool().Draw(t, "unconfined"), Reflection: rapid.Bool().Draw(t, "reflection")}
}

var anyEntry = rapid.Custom(func(t *rapid.T) v1beta2.ClusterResource {
	return v1beta2.ClusterResource{
		APIGroups:  []string{oneOf(t, "group", "*", "", "kyverno.io/*")},
		Resources:  []string{oneOf(t, "resource", "*", "*", "namespaces", "nodes")},
		Operations: oneOf(t, "operations", nil, []v1beta2.ClusterResourceOperation{v1beta2.ClusterResourceGet}),
		Selector: oneOf(t, "selector", entry("a=1").Selector, entry("a=1", "b=1").Selector, entry().Selector,
			term("a", metav1.LabelSelectorOpNotIn, "1"), term("in", metav1.LabelSelectorOpIn, "", "in"), term("b", metav1.LabelSelectorOpDoesNotExist)),
	}
})

func drawGrants(t *rapid.T) v1beta2.ProxyGrants {
	anyKind := rapid.SampledFrom([]v1beta2.ProxyKind{v1beta2.NodesProxy, v1beta2.StorageClassesProxy, v1beta2.PersistentVolumesProxy})
	grants := kinds(rapid.SliceOfN(anyKind, 0, 1).Draw(t, "kinds")...)
	grants.ClusterResources = rapid.SliceOfN(anyEntry, 0, 2).Draw(t, "entries")
	return grants
}

func drawSubjects(t *rapid.T) []v1beta2.Subject {
	return rapid.SliceOfN(anySubject, 0, 2).Draw(t, "subjects")
}

func drawTenant(t *rapid.T) metav1.Object {
	drawn := tenant(anyTenant.Draw(t, "tenant"))
	drawn.UID += oneOf[types.UID](t, "incarnation", "", "", "", "-again")
	for _, subject := range drawSubjects(t) {
		drawn.Spec.Owners = append(drawn.Spec.Owners, owner(subject, drawGrants(t)))
	}
	// The last is invalid, and prints like the one before it.
	drawn.Spec.NodeSelector = oneOf(t, "nodes", nil, labelsOf("a=1"), labelsOf("a=1", "b=1"), labelsOf("a=1,b=1"))
	drawn.Spec.StorageClasses = oneOf(t, "classes", nil, &v1beta2.ClassPolicy{Default: "fast"}, &v1beta2.ClassPolicy{Default: "slow"})
	drawn.Spec.Permissions = &v1beta2.Permissions{}
	return drawn
}

func drawRules(t *rapid.T) []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{oneOf(t, "rule", rule("list", "pods"), rule("*", "*"), rule("get", "pods"))}
}

func drawNamespace(t *rapid.T) metav1.Object {
	return namespace(anyNamespace.Draw(t, "namespace"), oneOf(t, "of", "oil", "gas", ""))
}

func drawProxySetting(t *rapid.T) metav1.Object {
	return setting(anyNamespace.Draw(t, "namespace"), anySubject.Draw(t, "subject"), drawGrants(t))
}

func drawRoleBinding(t *rapid.T) metav1.Object {
	drawn := binding(anyNamespace.Draw(t, "namespace"), drawSubjects(t)...)
	drawn.RoleRef.Kind = oneOf(t, "kind", "ClusterRole", "Role")
	drawn.Labels = map[string]string{access.ReflectionLabel: oneOf(t, "reflected", "true", "false")}
	return drawn
}

var drawers = []func(*rapid.T) metav1.Object{
	drawTenant, drawNamespace, drawProxySetting, drawRoleBinding,
	func(t *rapid.T) metav1.Object {
		return global(anySubject.Draw(t, "subject"), rapid.SliceOfN(anyEntry, 0, 2).Draw(t, "entries")...)
	},
	func(t *rapid.T) metav1.Object { return reader(drawRules(t)...) },
	func(t *rapid.T) metav1.Object { return role(anyNamespace.Draw(t, "namespace"), drawRules(t)...) },
	func(t *rapid.T) metav1.Object { return clusterBinding(drawSubjects(t)...) },
	func(t *rapid.T) metav1.Object {
		return &v1beta2.TenantOwner{
			ObjectMeta: object("owner", v1beta2.TenantObjectLabel+"="+oneOf(t, "joins", "oil", "gas", "none")),
			Spec:       v1beta2.TenantOwnerSpec{Owner: v1beta2.Owner{Subject: anySubject.Draw(t, "subject")}},
		}
	},
	func(*rapid.T) metav1.Object {
		return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "oil-a", Name: "robot", Labels: labelsOf(v1beta2.OwnerPromotionLabel + "=true")}}
	},
	func(t *rapid.T) metav1.Object {
		drawn := configuration(drawSubjects(t)...)
		drawn.Spec.Administrators = rapid.SliceOfN(anySubject, 0, 1).Draw(t, "administrators")
		drawn.Spec.AllowServiceAccountPromotion = rapid.Bool().Draw(t, "promotion")
		return drawn
	},
}

// cluster is a model together with the objects that it should reflect.
type cluster struct {
	*access.Model
	settings access.Settings
	objects  map[string]metav1.Object
	// observed holds the sources that the model reported during the last change.
	observed map[access.Source]bool
}

func drawCluster(t *rapid.T) *cluster {
	c := &cluster{settings: drawSettings(t), objects: map[string]metav1.Object{}, observed: map[access.Source]bool{}}
	c.Model = emptyModel(c.settings)
	c.ObserveGrants(func(source access.Source) { c.observed[source] = true })
	for _, draw := range slices.Concat(drawers[:4], drawers) {
		c.store(draw(t))
	}
	return c
}

func (c *cluster) store(object metav1.Object) {
	c.objects[fmt.Sprintf("%T %s/%s", object, object.GetNamespace(), object.GetName())] = object
	apply(c.Model, object, true)
}

// change stores or deletes one object.
func (c *cluster) change(t *rapid.T) {
	clear(c.observed)
	if len(c.objects) > 0 && oneOf(t, "delete", false, false, true) {
		key := oneOf(t, "deleted", slices.Sorted(maps.Keys(c.objects))...)
		// A deleted configuration stays in force.
		if _, stays := c.objects[key].(*v1beta2.CapsuleConfiguration); !stays {
			apply(c.Model, c.objects[key], false)
			delete(c.objects, key)
		}
		return
	}
	c.store(drawers[rapid.IntRange(0, len(drawers)-1).Draw(t, "kind")](t))
}

// rebuilt returns a new model of copies of the objects, edited and then given in any order.
func (c *cluster) rebuilt(t *rapid.T, edit func(metav1.Object)) *access.Model {
	model := emptyModel(c.settings)
	for _, key := range rapid.Permutation(slices.Sorted(maps.Keys(c.objects))).Draw(t, "order") {
		object := c.objects[key].(runtime.Object).DeepCopyObject().(metav1.Object)
		edit(object)
		set(model, object)
	}
	return model
}
