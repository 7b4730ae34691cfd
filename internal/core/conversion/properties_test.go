package conversion_test

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"
	"sigs.k8s.io/randfill"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/conversion"
)

var (
	older, newer = v1beta1.GroupVersion.String(), v1beta2.GroupVersion.String()

	meaningfulKeys = []string{
		v1beta1.CordonAnnotation, v1beta1.ProtectedAnnotation, v1beta1.DenyWildcardAnnotation, roles + "0", roles + "user.a",
		v1beta1.ForbiddenLabelsAnnotation, v1beta1.ForbiddenAnnotationsAnnotation + v1beta1.RegexpSuffix,
	}
)

func oneOf[T any](values ...T) func(*T, randfill.Continue) {
	return func(value *T, c randfill.Continue) { *value = values[c.Intn(len(values))] }
}

// fill goes by reflection, so that a field that is added to a type is tested too.
func fill(t *rapid.T, targets ...any) {
	filler := randfill.NewWithSeed(rapid.Int64().Draw(t, "seed")).NilChance(rapid.Float64Range(0, 0.9).Draw(t, "sparseness")).NumElements(0,
		3).Funcs(
		oneOf("", "a", "b", "a,b", " c", "true"),
		oneOf(v1beta2.UserOwner, v1beta2.GroupOwner),
		oneOf(v1beta2.TenantStateActive, v1beta2.TenantStateCordoned, v1beta2.TenantStateTerminating),
		oneOf(resource.MustParse("1"), resource.MustParse("500m")),
		oneOf(intstr.FromInt32(80), intstr.FromString("http")),
		oneOf(metav1.Unix(1, 0)),
		oneOf(apiextensionsv1.JSON{Raw: []byte(`{"big":12345678901234567890,"list":[null,{}]}`)}),
	)
	for _, target := range targets {
		filler.Fill(target)
	}
}

var storedTenants = rapid.Custom(func(t *rapid.T) *v1beta2.Tenant {
	tenant := &v1beta2.Tenant{TypeMeta: metav1.TypeMeta{APIVersion: newer, Kind: "Tenant"},
		ObjectMeta: metav1.ObjectMeta{Name: "oil", UID: "1"}}
	fill(t, &tenant.Spec, &tenant.Status, &tenant.Labels)
	tenant.Annotations = rapid.MapOf(rapid.SampledFrom(append([]string{"own"}, meaningfulKeys...)),
		rapid.SampledFrom([]string{"", "true", "x"})).Draw(t, "annotations")
	return through[v1beta2.Tenant](t, tenant)
})

func encode(t rapid.TB, object any) []byte {
	encoded, err := json.Marshal(object)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

// through sends an object over the wire, and through the conversions to each of the versions.
func through[T any](t rapid.TB, object any, versions ...string) *T {
	encoded, result := encode(t, object), new(T)
	for _, version := range versions {
		var err error
		if encoded, err = conversion.Convert(encoded, version); err != nil {
			t.Fatal(err)
		}
	}
	if err := json.Unmarshal(encoded, result); err != nil {
		t.Fatal(err)
	}
	return result
}

func assertSame(t rapid.TB, got, want any) {
	t.Helper()
	if difference := cmp.Diff(through[any](t, want), through[any](t, got)); difference != "" {
		t.Fatalf("(-want +got):\n%s", difference)
	}
}

// updates are the two ways in which an edited v1beta1 Tenant comes back.
var updates = map[string]func(t rapid.TB, edited v1beta1.Tenant, stored *v1beta2.Tenant) *v1beta2.Tenant{
	"with the preserved fields": update,
	"without them": func(t rapid.TB, edited v1beta1.Tenant, stored *v1beta2.Tenant) *v1beta2.Tenant {
		edited.Preserved = nil
		return update(t, edited, stored)
	},
}

func update(t rapid.TB, edited v1beta1.Tenant, stored *v1beta2.Tenant) *v1beta2.Tenant {
	restored, err := conversion.Restore(through[v1beta2.Tenant](t, edited, newer), stored)
	if err != nil {
		t.Fatal(err)
	}
	return through[v1beta2.Tenant](t, restored, older, newer)
}

func TestV1beta2SurvivesARoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stored := storedTenants.Draw(t, "tenant")
		assertSame(t, through[v1beta2.Tenant](t, stored, older, newer), stored)
	})
}

func TestV1beta1SurvivesARoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		written := &v1beta1.Tenant{TypeMeta: metav1.TypeMeta{APIVersion: older, Kind: "Tenant"}}
		fill(t, &written.Spec)
		written.Annotations = map[string]string{"own": "x", v1beta1.DenyWildcardAnnotation: "true"}
		if written.Spec.IngressOptions != nil {
			written.Annotations[v1beta1.DenyWildcardAnnotation] = strconv.FormatBool(rapid.Bool().Draw(t, "wildcards"))
		}
		for i := range written.Spec.Owners {
			written.Annotations[roles+strconv.Itoa(i)] = rapid.SampledFrom([]string{"", "view", "edit,view"}).Draw(t, "roles")
		}
		for _, key := range []string{v1beta1.CordonAnnotation, v1beta1.ProtectedAnnotation, meaningfulKeys[5], meaningfulKeys[6]} {
			if rapid.Bool().Draw(t, key) {
				written.Annotations[key] = "true"
			}
		}
		read := through[v1beta1.Tenant](t, written, newer, older)
		read.Preserved = nil
		assertSame(t, read, written)
	})
}

// plain leaves out the values that only the preserved fields can spell, and that a client without them therefore changes.
func plain(stored *v1beta2.Tenant) *v1beta2.Tenant {
	for i := range stored.Spec.Owners {
		owner := &stored.Spec.Owners[i]
		owner.Name += strconv.Itoa(i)
		owner.ClusterRoles = []string{"role-of-" + strconv.Itoa(i)}
	}
	if options := stored.Spec.NamespaceOptions; options != nil {
		for _, list := range []*v1beta2.DenyList{options.ForbiddenLabels, options.ForbiddenAnnotations} {
			if list != nil {
				list.Denied = slices.DeleteFunc(list.Denied, func(key string) bool { return key == "" || strings.HasPrefix(key, " ") })
			}
		}
	}
	return stored
}

func TestAnEditChangesNothingElse(t *testing.T) {
	for name, update := range updates {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			stored := through[v1beta2.Tenant](t, plain(storedTenants.Draw(t, "tenant")))
			edited, want := through[v1beta1.Tenant](t, stored, older), stored.DeepCopy()
			edited.Spec.NodeSelector, edited.Annotations[v1beta1.CordonAnnotation] = map[string]string{"pool": "new"}, "true"
			want.Spec.NodeSelector, want.Spec.Cordoned = edited.Spec.NodeSelector, true
			assertSame(t, update(t, *edited, stored), want)
		}))
	}
}

func TestOwnersKeepWhatIsTheirsWhereverTheyMove(t *testing.T) {
	for name, update := range updates {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			stored := through[v1beta2.Tenant](t, plain(storedTenants.Draw(t, "tenant")))
			edited := through[v1beta1.Tenant](t, stored, older)
			shown := edited.Spec.Owners
			edited.Spec.Owners = nil
			var want []v1beta2.OwnerSpec
			if len(shown) > 0 {
				for _, i := range rapid.SliceOfDistinct(rapid.IntRange(0, len(shown)-1), rapid.ID).Draw(t, "survivors") {
					edited.Spec.Owners, want = append(edited.Spec.Owners, shown[i]), append(want, stored.Spec.Owners[i])
				}
			}
			// A newcomer ahead of an owner, or after all that there were, must not inherit anything.
			newcomer := v1beta2.Subject{Kind: v1beta2.UserOwner, Name: "newcomer"}
			if at := rapid.IntRange(0, len(want)).Draw(t, "position"); len(want) == len(shown) {
				edited.Spec.Owners = slices.Insert(edited.Spec.Owners, at, v1beta1.OwnerSpec{Subject: newcomer})
				want = slices.Insert(want, at, v1beta2.OwnerSpec{Owner: v1beta2.Owner{Subject: newcomer}})
			}
			assertSame(t, update(t, *edited, stored).Spec.Owners, want)
		}))
	}
}
