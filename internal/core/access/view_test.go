package access_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
)

func TestANamespaceView(t *testing.T) {
	objects := []metav1.ObjectMeta{{Namespace: "a", Name: "in-a"}, {Namespace: "b", Name: "in-b"}, {Namespace: "c", Name: "in-c"}, {Name: "a"}}
	view := access.NamespaceView([]string{"b", "a", "a-b", "a"})
	expectEqual(t, "shown", []string{"in-a", "in-b"}, shownBy(view, objects))
	// The key "a-b/x" sorts before "a/x".
	expectEqual(t, "order", []string{"a-b", "a", "b"}, view.Namespaces())
	expectEqual(t, "changes", []string{"in-a", "in-c"}, shownBy(view.Changes(access.NamespaceView([]string{"b", "c"})), objects))
	expectEqual(t, "empty", []bool{false, true, true}, []bool{view.Empty(), access.NamespaceView(nil).Empty(), view.Changes(view).Empty()})
	expectEqual(t, "same fingerprint", view.Fingerprint(), access.NamespaceView([]string{"a", "a-b", "b"}).Fingerprint())
	if view.Fingerprint() == access.NamespaceView([]string{"a", "b"}).Fingerprint() {
		t.Error("different namespaces have one fingerprint")
	}
}

func TestWithLeavesTheOriginalViewAlone(t *testing.T) {
	objects := []metav1.ObjectMeta{object("a"), object("b"), object("c"), object("d"), object("e")}
	base := access.View{}.With([]string{"a"}, "x").With([]string{"b"}, "x").With([]string{"c"}, "x").With(nil, "nothing")
	left, right := base.With([]string{"d"}, "left"), base.With([]string{"e"}, "right")
	expectEqual(t, "left", []string{"a", "b", "c", "d"}, shownBy(left, objects))
	expectEqual(t, "right", []string{"a", "b", "c", "e"}, shownBy(right, objects))
	expectEqual(t, "origins", []string{"left", "x"}, left.Origins())
}

func TestSelector(t *testing.T) {
	owned := func(names ...string) (tenants []metav1.Object) {
		for _, name := range names {
			tenants = append(tenants, tenant(name, owner(subjectOf(alice), kinds(v1beta2.PersistentVolumesProxy))))
		}
		return tenants
	}
	var many []string
	for i := range 65 {
		many = append(many, fmt.Sprintf("t%02d", i))
	}
	tooLong := strings.Repeat("x", 64)
	for name, c := range map[string]struct {
		objects  []metav1.Object
		resource schema.GroupVersionResource
		want     string
	}{
		"nothing":                    {nil, namespaces, ""},
		"one entry":                  {[]metav1.Object{oil(entries(entry("b=2", "a=1")))}, policies, "a=1,b=2"},
		"two entries":                {[]metav1.Object{oil(entries(entry("a=1"), entry("b=2")))}, policies, ""},
		"Tenants":                    {owned("oil", "gas"), namespaces, v1beta2.TenantLabel + " in (gas,oil)"},
		"a Tenant and an entry":      {[]metav1.Object{oil(entries(entry("a=1")))}, namespaces, ""},
		"as many Tenants as fit":     {owned(many[:64]...), namespaces, v1beta2.TenantLabel + " in (" + strings.Join(many[:64], ",") + ")"},
		"too many Tenants":           {owned(many...), namespaces, ""},
		"volumes":                    {owned("oil"), volumes, ofOil},
		"namespaces of a long name":  {owned(tooLong), namespaces, ""},
		"volumes of too long a name": {owned(tooLong), volumes, ""},
	} {
		view, _ := modelOf(access.Settings{}, c.objects...).ClusterView(alice, c.resource, access.List)
		expectEqual(t, name, c.want, view.Selector())
	}
}
