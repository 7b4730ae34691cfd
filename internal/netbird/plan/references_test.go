package plan

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/netbird/management"
)

type references = []v1alpha1.GroupReference

var (
	object = metav1.ObjectMeta{Namespace: "home", Name: "demo", UID: "uid"}
	groups = Groups{
		Remote: []management.Group{{ID: "0", Name: "All"}, {ID: "1", Name: "dev"}, {ID: "2", Name: "proxy"}, {ID: "4", Name: "twin"}, {ID: "3", Name: "twin"}},
		Local:  []v1alpha1.Group{localGroup("made", "2"), localGroup("new", ""), localGroup("lost", "9")},
	}
)

func localGroup(name, id string) v1alpha1.Group {
	return v1alpha1.Group{
		ObjectMeta: metav1.ObjectMeta{Namespace: "home", Name: name, UID: "uid-of-a-group"},
		Spec:       v1alpha1.GroupSpec{Name: "remote-" + name}, Status: v1alpha1.GroupStatus{GroupID: id},
	}
}

func local(name string) v1alpha1.GroupReference {
	return v1alpha1.GroupReference{LocalRef: &corev1.LocalObjectReference{Name: name}}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if difference := cmp.Diff(want, got, cmpopts.EquateEmpty()); difference != "" {
		t.Errorf("%s (-want +got):\n%s", what, difference)
	}
}

// fails checks an error against the start of "Reason: message", or against nothing for none.
func fails(t *testing.T, what string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.HasPrefix(ReasonOf(err)+": "+err.Error(), want) {
		t.Errorf("%s: got %v, want %q", what, err, want)
	}
}

func TestResolve(t *testing.T) {
	for name, c := range map[string]struct {
		references references
		ids        []string
		fault      string
	}{
		"none":                 {},
		"sorted and distinct":  {references: references{local("made"), {Name: "dev"}, {ID: "2"}, {Name: "All"}}, ids: []string{"0", "1", "2"}},
		"a twin by id":         {references: references{{ID: "3"}}, ids: []string{"3"}},
		"a twin by name":       {references: references{{Name: "twin"}}, fault: `Dependency: f[0]: NetBird has several groups named "twin": give one of the ids ["3" "4"]`},
		"never a partial list": {references: references{{ID: "1"}, {ID: "9"}}, fault: `Dependency: f[1]: NetBird has no group with the id "9"`},
		"another case":         {references: references{{Name: "Dev"}}, fault: "Dependency: f[0]: NetBird has no group named"},
		"no such object":       {references: references{local("dev")}, fault: "Dependency: f[0]: this namespace has no Group"},
		"not made yet":         {references: references{local("new")}, fault: `Dependency: f[0]: the Group "new" is not in NetBird`},
		"a stale id":           {references: references{local("lost")}, fault: `Dependency: f[0]: the Group "lost" is not in NetBird`},
	} {
		ids, err := groups.Resolve("f", c.references)
		equal(t, name, ids, c.ids)
		fails(t, name, err, c.fault)
	}
}

func TestAKeyCannotJoinAll(t *testing.T) {
	for id, fault := range map[string]string{"0": "Invalid: f must leave out All", "1": ""} {
		_, err := groups.ResolveJoined("f", references{{ID: id}})
		fails(t, id, err, fault)
	}
}

func TestRefersTo(t *testing.T) {
	made, unmade := localGroup("made", "2"), localGroup("new", "")
	equal(t, "local", RefersTo("home", references{local("made")}, &made), true)
	equal(t, "local, elsewhere", RefersTo("away", references{local("made")}, &made), false)
	equal(t, "by name", RefersTo("away", references{{Name: "remote-made"}}, &made), true)
	equal(t, "by id", RefersTo("away", references{{ID: "2"}}, &made), true)
	equal(t, "no id on either side", RefersTo("home", references{{Name: "other"}}, &unmade), false)
}
