package succession_test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/succession"
)

func tenant(name string, uid types.UID, owners ...v1beta2.Subject) *v1beta2.Tenant {
	object := &v1beta2.Tenant{ObjectMeta: metav1.ObjectMeta{Name: name, UID: uid}}
	for _, owner := range owners {
		object.Spec.Owners = append(object.Spec.Owners, v1beta2.OwnerSpec{Owner: v1beta2.Owner{Subject: owner}})
	}
	return object
}

func user(name string) v1beta2.Subject { return v1beta2.Subject{Kind: v1beta2.UserOwner, Name: name} }

func TestWhoInherits(t *testing.T) {
	const robot = "system:serviceaccount:ci:robot"
	alice, bob, account := user("alice"), user("bob"), v1beta2.Subject{Kind: v1beta2.ServiceAccountOwner, Name: robot}
	annotated := func(value string) *v1beta2.Tenant {
		object := tenant("oil", "2", bob)
		object.Annotations = map[string]string{v1beta2.InheritAnnotation: value}
		return object
	}
	var many []v1beta2.Subject
	for i := range 5000 {
		many = append(many, user(fmt.Sprint("user-", i)))
	}
	for name, c := range map[string]struct {
		earlier, later *v1beta2.Tenant
		want           bool
	}{
		"the same owner":               {tenant("oil", "1", alice), tenant("oil", "2", alice), true},
		"one in common":                {tenant("oil", "1", alice, bob), tenant("oil", "2", user("zoe"), bob), true},
		"none in common":               {tenant("oil", "1", alice), tenant("oil", "2", bob), false},
		"a group of the user's name":   {tenant("oil", "1", alice), tenant("oil", "2", v1beta2.Subject{Kind: v1beta2.GroupOwner, Name: "alice"}), false},
		"an account spelled as a user": {tenant("oil", "1", account), tenant("oil", "2", user(robot)), true},
		"no owners on either side":     {tenant("oil", "1"), tenant("oil", "2"), false},
		"the same Tenant, new owners":  {tenant("oil", "1", alice), tenant("oil", "1", bob), true},
		"approved":                     {tenant("oil", "1", alice), annotated("true"), true},
		"not approved":                 {tenant("oil", "1", alice), annotated("false"), false},
		"handed to another name":       {tenant("gas", "1", alice), tenant("oil", "2", bob), true},
		"very many owners":             {tenant("oil", "1", many...), tenant("oil", "2", many...), true},
	} {
		var object metav1.ObjectMeta
		succession.Of(c.earlier).Record(&object)
		if got := succession.Of(c.later).MayHave(&object); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
		if size := len(object.Annotations[v1beta2.OwnersAnnotation]); size > 4096 {
			t.Errorf("%s: the record has %d bytes", name, size)
		}
	}
}

func TestWithoutARecordAnObjectPassesAndWithADamagedOneItDoesNot(t *testing.T) {
	heir := succession.Of(tenant("oil", "1", user("alice")))
	damaged := &metav1.ObjectMeta{Annotations: map[string]string{v1beta2.OwnersAnnotation: "{"}}
	if plain, damaged := heir.MayHave(&metav1.ObjectMeta{}), heir.MayHave(damaged); !plain || damaged {
		t.Errorf("got %t and %t", plain, damaged)
	}
}
