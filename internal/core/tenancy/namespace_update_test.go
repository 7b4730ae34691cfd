package tenancy_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

var (
	plain, inOil, inGas = memberOf("web", ""), memberOf("web", "oil"), memberOf("web", "gas")
	disputed            = namespace("web", "gas", "oil")
)

func TestUpdatingANamespace(t *testing.T) {
	const notOwned, onlyAdministrators, frozen = "is in no Tenant that", "only an administrator", "cannot change while"
	for name, c := range map[string]struct {
		edit            edit
		caller          tenancy.Caller
		subresource     string
		old, asked      *metav1.ObjectMeta
		tenant, refusal string
	}{
		"an owner edits":                   {caller: alice, old: inOil, asked: labelled(inOil, "a=1"), tenant: "oil"},
		"an owner drops the label":         {caller: alice, old: inOil, asked: namespace("web", "", "oil"), tenant: "oil"},
		"an owner drops the reference":     {caller: alice, old: inOil, asked: namespace("web", "oil"), tenant: "oil"},
		"an owner adds a reference":        {caller: alice, old: inOil, asked: namespace("web", "gas", "gas", "oil"), tenant: "oil"},
		"an owner drops both":              {caller: alice, old: inOil, asked: plain, refusal: onlyAdministrators},
		"an owner keeps a stale reference": {caller: alice, old: inOil, asked: namespace("web", "", "oil/old"), refusal: onlyAdministrators},
		"an owner of both moves":           {caller: bob, old: inGas, asked: memberOf("web", "gas-north"), refusal: onlyAdministrators},
		"a user takes a plain one":         {caller: alice, old: plain, asked: inOil, refusal: notOwned},
		"a user edits a plain one":         {caller: alice, old: plain, asked: labelled(plain, "a=1"), refusal: notOwned},
		"a user claims that it terminates": {caller: alice, old: plain, asked: terminating(plain), refusal: notOwned},
		"an account inside lets go":        {caller: robot, old: inOil, asked: plain, refusal: notOwned},
		"an owner, with marks in dispute":  {caller: alice, old: disputed, asked: inOil, refusal: "disagree"},
		"an outsider edits a plain one":    {caller: outsider, old: plain, asked: labelled(plain, "a=1")},
		"an outsider edits a member":       {caller: outsider, old: inOil, asked: labelled(inOil, "a=1"), tenant: "oil"},
		"an outsider adds":                 {caller: outsider, old: plain, asked: inOil, refusal: onlyAdministrators},
		"an outsider drops the label":      {caller: outsider, old: inOil, asked: namespace("web", "", "oil"), refusal: onlyAdministrators},
		"an administrator adds by label":   {caller: admin, old: plain, asked: namespace("web", "oil"), tenant: "oil"},
		"an administrator adds by UID":     {caller: admin, old: plain, asked: namespace("web", "", "oil"), tenant: "oil"},
		"an administrator moves":           {caller: admin, old: inOil, asked: inGas, tenant: "gas"},
		"an administrator releases":        {caller: admin, old: inOil, asked: plain},
		"an administrator repairs":         {caller: admin, old: disputed, asked: inOil, tenant: "oil"},
		"the label alone moves":            {caller: admin, old: inOil, asked: disputed, tenant: "gas"},
		"an administrator references two": {
			caller: admin, old: inOil, asked: namespace("web", "oil", "oil", "gas"), refusal: "has 2 references",
		},
		"an administrator, a stale UID":     {caller: admin, old: plain, asked: namespace("web", "oil", "oil/old"), refusal: "has the UID"},
		"a move to a Tenant being deleted":  {edit: deleteOil, caller: admin, old: inGas, asked: inOil, refusal: "being deleted"},
		"an edit in a Tenant being deleted": {edit: deleteOil, caller: admin, old: inOil, asked: inOil, tenant: "oil"},

		"status, by an owner": {caller: alice, subresource: "status", old: inOil, asked: inOil, tenant: "oil"},
		"status, losing the label": {
			caller: alice, subresource: "status", old: inOil, asked: namespace("web", "", "oil"), refusal: onlyAdministrators,
		},
		"status, left inconsistent": {
			caller: admin, subresource: "status", old: plain, asked: namespace("web", "oil"), refusal: "must both name",
		},
		"finalize, moving":         {caller: admin, subresource: "finalize", old: inOil, asked: inGas, refusal: frozen},
		"finalize, under a cordon": {edit: cordon, caller: alice, subresource: "finalize", old: inOil, asked: inOil, tenant: "oil"},
		"finalize, to get round one": {
			edit: cordon, caller: alice, subresource: "finalize", old: inOil, asked: labelled(inOil, "a=1"), refusal: "cordoned",
		},
		"terminating, released":        {caller: admin, old: terminating(inOil), asked: plain, refusal: frozen},
		"terminating, under a cordon":  {edit: cordon, caller: alice, old: terminating(inOil), asked: labelled(inOil, "a=1"), tenant: "oil"},
		"terminating, somebody else's": {caller: alice, old: terminating(inGas), asked: inGas, refusal: notOwned},
		"terminating, its Tenant gone": {
			caller: outsider, old: terminating(memberOf("web", "coal")), asked: memberOf("web", "coal"), tenant: "coal",
		},
		"a cordon, for an owner":       {edit: cordon, caller: alice, old: inOil, asked: inOil, refusal: "cordoned"},
		"a cordon, for everybody else": {edit: cordon, caller: outsider, old: inOil, asked: inOil, tenant: "oil"},
	} {
		result, verdict := update(usualModel(c.edit), c.caller, c.subresource, c.old, c.asked)
		expectVerdict(t, name, c.refusal, verdict)
		if c.refusal == "" {
			expectMemberOf(t, name, c.tenant, result)
		}
	}
}

func TestARefusalHidesTheTenantFromThoseOutsideIt(t *testing.T) {
	if _, verdict := update(usualModel(), alice, "", inGas, inGas); verdict.Allowed() || strings.Contains(verdict.Message(), "gas") {
		t.Errorf("allowed is %t with the message %q", verdict.Allowed(), verdict.Message())
	}
}

func TestDeletingANamespace(t *testing.T) {
	for name, c := range map[string]struct {
		caller  tenancy.Caller
		stored  *metav1.ObjectMeta
		refusal string
	}{
		"an open Tenant":                   {bob, inGas, ""},
		"a cordon":                         {alice, inOil, "cordoned"},
		"a cordon, for an outsider":        {outsider, inOil, ""},
		"a cordon, already terminating":    {alice, terminating(inOil), ""},
		"marks in dispute":                 {outsider, disputed, "disagree"},
		"a reference alone":                {outsider, namespace("web", "", "oil"), "disagree"},
		"in dispute, for an administrator": {admin, disputed, ""},
		"a label of a Tenant that is gone": {outsider, namespace("web", "coal"), ""},
	} {
		expectVerdict(t, name, c.refusal, usualModel(cordon).ValidateNamespaceDelete(c.caller, c.stored))
	}
}

var anyMarks = rapid.Custom(func(t *rapid.T) *metav1.ObjectMeta {
	label := oneOf(t, "label", "oil", "gas", "", "coal")
	if rapid.Bool().Draw(t, "consistent") {
		return memberOf("web", label)
	}
	return namespace("web", label, rapid.SliceOfN(rapid.SampledFrom([]string{"oil", "gas", "oil/old", "coal"}), 0, 2).Draw(t, "references")...)
})

func TestOnlyAnAdministratorChangesWhoOwnsANamespace(t *testing.T) {
	model := usualModel()
	rapid.Check(t, func(t *rapid.T) {
		old, asked := anyMarks.Draw(t, "old"), anyMarks.Draw(t, "asked")
		if rapid.Bool().Draw(t, "terminating") {
			old = terminating(old)
		}
		for _, caller := range []tenancy.Caller{alice, bob, carol, robot, outsider} {
			for _, subresource := range []string{"", "status", "finalize"} {
				result, verdict := update(model, caller, subresource, old, asked)
				if !verdict.Allowed() {
					continue
				}
				expectEqual(t, caller.Name+": references", old.OwnerReferences, result.OwnerReferences)
				expectEqual(t, caller.Name+": label", old.Labels[v1beta2.TenantLabel], result.Labels[v1beta2.TenantLabel])
				if owner := map[string]string{"oil": alice.Name, "gas": bob.Name}[string(tenancy.ReferenceOf(old).UID)]; caller.Name != outsider.Name {
					expectEqual(t, "the tenant user who may write", owner, caller.Name)
				}
			}
		}
	})
}

func TestWhatIsAdmittedIsPlainFrozenOrInOneLiveTenant(t *testing.T) {
	model := usualModel()
	rapid.Check(t, func(t *rapid.T) {
		old, asked := memberOf("web", oneOf(t, "old", "", "oil", "gas")), anyMarks.Draw(t, "asked")
		expectSound := func(result *metav1.ObjectMeta, verdict tenancy.Verdict) {
			if verdict.Allowed() && result.Labels[v1beta2.TenantLabel] == "coal" {
				expectEqual(t, "frozen until its Tenant comes", true, tenancy.IsCordoned(result) && len(result.OwnerReferences) == 0)
			} else if verdict.Allowed() {
				expectMemberOf(t, "the result", result.Labels[v1beta2.TenantLabel], result)
				expectEqual(t, "unknown Tenants", nil, model.Unknown(result))
			}
		}
		for _, caller := range []tenancy.Caller{admin, alice, bob, outsider} {
			expectSound(create(model, caller, asked))
			expectSound(update(model, caller, "", old, asked))
			expectSound(update(model, caller, "status", old, asked))
		}
	})
}
