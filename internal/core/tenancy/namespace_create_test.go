package tenancy_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func TestCreatingANamespace(t *testing.T) {
	prefixes := func(cluster bool, tenant *bool) edit {
		return func(d declarations) { d.config.ForceTenantPrefix, d.oil.Spec.ForceTenantPrefix = cluster, tenant }
	}
	protect := func(pattern string) edit { return func(d declarations) { d.config.ProtectedNamespaceRegex = pattern } }
	listAs := func(kind v1beta2.OwnerKind, name string) edit {
		return func(d declarations) { d.oil.Spec.Owners[0].Subject = v1beta2.Subject{Kind: kind, Name: name} }
	}
	web := namespace("web", "")

	for name, c := range map[string]struct {
		edit            edit
		caller          tenancy.Caller
		asked           *metav1.ObjectMeta
		tenant, refusal string
	}{
		"an outsider":                  {caller: outsider, asked: web},
		"an outsider with a label":     {caller: outsider, asked: namespace("web", "oil"), refusal: "may not update all Tenants"},
		"an outsider with a reference": {caller: outsider, asked: namespace("web", "", "oil"), refusal: "may not update all Tenants"},
		"an outsider with an empty label": {
			caller: outsider, asked: labelled(web, v1beta2.TenantLabel+"="), refusal: "may not update all Tenants",
		},
		"an administrator infers nothing":  {caller: admin, asked: namespace("oil-web", "")},
		"an administrator with a label":    {caller: admin, asked: namespace("web", "gas"), tenant: "gas"},
		"an administrator, no such Tenant": {caller: admin, asked: namespace("web", "coal"), refusal: `"coal" does not exist`},
		"an administrator, no label":       {caller: admin, asked: namespace("web", "", "oil"), refusal: "is required"},
		"an owner of one":                  {caller: alice, asked: namespace("gas-web", ""), tenant: "oil"},
		"an owner of none":                 {caller: carol, asked: web, refusal: "owns no Tenant"},
		"an account inside a Tenant":       {caller: robot, asked: web, refusal: "owns no Tenant"},
		"an account listed as a User":      {edit: listAs(v1beta2.UserOwner, robot.Name), caller: robot, asked: web, tenant: "oil"},
		"a user listed as an account":      {edit: listAs(v1beta2.ServiceAccountOwner, alice.Name), caller: alice, asked: web, tenant: "oil"},
		"several, by prefix":               {caller: bob, asked: namespace("gas-northern", ""), tenant: "gas"},
		"several, by the longest prefix":   {caller: bob, asked: namespace("gas-north-web", ""), tenant: "gas-north"},
		"several, by label":                {caller: bob, asked: namespace("gas-north-web", "gas"), tenant: "gas"},
		"several, ambiguous":               {caller: bob, asked: web, refusal: "owns several Tenants (gas, gas-north)"},
		"somebody else's label":            {caller: alice, asked: namespace("web", "gas"), refusal: `owns no Tenant named "gas"; it owns: oil`},
		"somebody else's reference":        {caller: alice, asked: namespace("web", "oil", "oil", "gas"), refusal: "references another Tenant"},
		"a stale UID is replaced":          {caller: alice, asked: namespace("web", "oil", "oil/old"), tenant: "oil"},

		"a forced prefix, kept":   {edit: prefixes(true, nil), caller: alice, asked: namespace("oil-web", ""), tenant: "oil"},
		"a forced prefix, missed": {edit: prefixes(true, nil), caller: alice, asked: namespace("oilweb", ""), refusal: `prefix "oil-"`},
		"a prefix the Tenant forces": {
			edit: prefixes(false, ptr.To(true)), caller: admin, asked: namespace("web", "oil"), refusal: `prefix "oil-"`,
		},
		"a prefix the Tenant waives":  {edit: prefixes(true, ptr.To(false)), caller: alice, asked: web, tenant: "oil"},
		"a protected name":            {edit: protect("we"), caller: admin, asked: namespace("web", "oil"), refusal: "is protected"},
		"a protected name, plain":     {edit: protect("we"), caller: admin, asked: web},
		"an unprotected name":         {edit: protect("^kube-"), caller: alice, asked: web, tenant: "oil"},
		"a broken protection":         {edit: protect("("), caller: alice, asked: web, refusal: "is protected"},
		"a cordon":                    {edit: cordon, caller: alice, asked: web, refusal: `tenant "oil": the Tenant is cordoned`},
		"a cordon, for administrator": {edit: cordon, caller: admin, asked: namespace("web", "oil"), tenant: "oil"},
		"a Tenant being deleted":      {edit: deleteOil, caller: admin, asked: namespace("web", "oil"), refusal: "being deleted"},
	} {
		result, verdict := create(usualModel(c.edit), c.caller, c.asked)
		expectVerdict(t, name, c.refusal, verdict)
		if c.refusal == "" {
			expectMemberOf(t, name, c.tenant, result)
		}
	}
}

func deleteOil(d declarations) { d.oil.DeletionTimestamp = &metav1.Time{} }

func expectMemberOf(t failer, what, tenant string, got *metav1.ObjectMeta) {
	t.Helper()
	expectEqual(t, what+": label", tenant, got.Labels[v1beta2.TenantLabel])
	expectEqual(t, what+": references", memberOf(got.Name, tenant).OwnerReferences, got.OwnerReferences)
}

func TestANamespaceThatMissedAssignmentIsRefused(t *testing.T) {
	expectVerdict(t, "only a label", "could not be set", usualModel().ValidateNamespaceCreate(alice, namespace("web", "oil")))
}

func TestARefusalGivesEveryViolation(t *testing.T) {
	_, verdict := create(usualModel(cordon, func(d declarations) {
		d.config.ForceTenantPrefix, d.config.ProtectedNamespaceRegex = true,
			"web"
	}), alice, namespace("web", ""))
	expectEqual(t, "violations in "+verdict.Message(), 3, len(verdict.Violations))
}
