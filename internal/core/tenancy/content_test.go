package tenancy_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func TestWritesInsideANamespace(t *testing.T) {
	const reserved = "reserves this object"
	ordinary, collector := &metav1.ObjectMeta{}, tenancy.Caller{Name: tenancy.GarbageCollector}
	managedFor := func(uid string) *metav1.ObjectMeta {
		return labelled(namespace("object", "", uid), v1beta2.ManagedByLabel+"="+v1beta2.ManagedByController)
	}
	managed := managedFor("oil")
	model := usualModel()
	model.SetNamespace(&corev1.Namespace{ObjectMeta: *terminating(memberOf("ending", "oil"))})
	model.SetNamespace(&corev1.Namespace{ObjectMeta: *memberOf("plain", "")})

	type write = tenancy.Write
	for name, c := range map[string]struct {
		write   write
		refusal string
	}{
		"no cordon":                {write{Caller: alice, New: ordinary}, ""},
		"a cordon":                 {write{Caller: alice, Cordoned: true, New: ordinary}, "is cordoned"},
		"a cordon, for an account": {write{Caller: robot, Cordoned: true, Old: ordinary}, "is cordoned"},
		"a cordon, on scale":       {write{Caller: alice, Cordoned: true, Subresource: "scale", New: ordinary}, "is cordoned"},
		"a cordon, on an Event": {
			write{Caller: robot, Cordoned: true, Resource: schema.GroupResource{Resource: "events"}, New: ordinary}, "",
		},
		"a cordon, on a lookalike": {
			write{Caller: robot, Cordoned: true, Resource: schema.GroupResource{Group: "x.io", Resource: "events"}, New: ordinary}, "is cordoned",
		},
		"a cordon, for an outsider":      {write{Caller: outsider, Cordoned: true, New: ordinary}, ""},
		"a cordon, for an administrator": {write{Caller: admin, Cordoned: true, New: ordinary}, ""},
		"a cordon outside any Tenant":    {write{Caller: alice, Namespace: "plain", Cordoned: true, New: ordinary}, ""},

		"managed, by an administrator": {write{Caller: admin, Old: managed}, ""},
		"managed, by a cluster admin":  {write{Caller: outsider, Old: managed}, reserved},
		"managed, forged":              {write{Caller: alice, Namespace: "plain", New: managed}, reserved},
		"managed, unlabelled":          {write{Caller: alice, Old: managed, New: ordinary}, reserved},
		"managed, its status":          {write{Caller: outsider, Subresource: "status", Old: managed, New: managed}, ""},
		"managed, with its namespace":  {write{Caller: outsider, Namespace: "ending", Old: managed}, ""},
		"managed, edited at the end":   {write{Caller: alice, Namespace: "ending", Old: managed, New: managed}, reserved},
		"collected, its Tenant gone":   {write{Caller: collector, Old: managedFor("oil/old")}, ""},
		"collected, its Tenant alive":  {write{Caller: collector, Old: managed}, reserved},
		"collected by somebody else":   {write{Caller: alice, Old: managedFor("oil/old")}, reserved},
		"released by the collector":    {write{Caller: collector, Old: managed, New: managed, OnlyReleases: true}, ""},
		"released by somebody else":    {write{Caller: alice, Old: managed, New: managed, OnlyReleases: true}, reserved},
		"edited by the collector":      {write{Caller: collector, Old: managed, New: managed}, reserved},
	} {
		if c.write.Namespace == "" {
			c.write.Namespace = "oil-a"
		}
		expectVerdict(t, name, c.refusal, model.ValidateWrite(c.write))
	}
}

func TestWhoMayPromote(t *testing.T) {
	bare := &metav1.ObjectMeta{}
	toOwner, byRule := labelled(bare, v1beta2.OwnerPromotionLabel+"=true"), labelled(bare, v1beta2.RulePromotionLabel+"=true")
	clusterOff := func(d declarations) { d.config.AllowServiceAccountPromotion = false }
	tenantOff := func(d declarations) { d.oil.Spec.Permissions = nil }
	for name, c := range map[string]struct {
		edit       edit
		caller     tenancy.Caller
		old, asked *metav1.ObjectMeta
		refusal    string
	}{
		"an owner":                      {nil, alice, nil, toOwner, ""},
		"an administrator":              {nil, admin, bare, toOwner, ""},
		"another Tenant's owner":        {nil, bob, bare, byRule, "may not promote"},
		"a promoted account":            {nil, robot, bare, toOwner, "may not promote"},
		"a changed value":               {nil, bob, labelled(bare, v1beta2.OwnerPromotionLabel+"=no"), toOwner, "may not promote"},
		"an unchanged label":            {clusterOff, bob, toOwner, toOwner, ""},
		"a removed label":               {clusterOff, bob, toOwner, bare, ""},
		"off for the cluster":           {clusterOff, alice, bare, byRule, "allowServiceAccountPromotion"},
		"off for the Tenant":            {tenantOff, alice, bare, toOwner, "allowOwnerPromotion"},
		"off for the Tenant, for rules": {tenantOff, alice, bare, byRule, ""},
	} {
		model := usualModel(allowPromotion, c.edit)
		model.SetServiceAccount(promotedAccount("oil-a", "true"))
		expectVerdict(t, name, c.refusal, model.ValidateWrite(tenancy.Write{
			Caller: c.caller, Resource: schema.GroupResource{Resource: "serviceaccounts"}, Namespace: "oil-a", Old: c.old, New: c.asked,
		}))
	}
}
