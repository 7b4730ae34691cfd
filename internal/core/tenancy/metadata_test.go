package tenancy_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func labelsOnly(pairs ...string) *v1beta2.Metadata {
	return &v1beta2.Metadata{Labels: entries(pairs...)}
}

// item sets labels on the namespaces that have others.
func item(selected map[string]string, pairs ...string) v1beta2.SelectedMetadata {
	return v1beta2.SelectedMetadata{NamespaceSelector: &metav1.LabelSelector{MatchLabels: selected}, Metadata: *labelsOnly(pairs...)}
}

func items(all ...v1beta2.SelectedMetadata) edit {
	return options(v1beta2.NamespaceOptions{AdditionalMetadataList: all})
}

func TestManagedLabels(t *testing.T) {
	const frozen = v1beta2.CordonedLabel + "=true"
	additional := func(pairs ...string) edit {
		return options(v1beta2.NamespaceOptions{AdditionalMetadata: labelsOnly(pairs...)})
	}
	exclusive := options(v1beta2.NamespaceOptions{AdditionalMetadata: labelsOnly("a=1"), ManagedMetadataOnly: true})
	type pairs = []string
	for name, c := range map[string]struct {
		edit                    edit
		present, recorded, want pairs
	}{
		"tampering is overwritten":   {edit: additional("a=1"), present: pairs{"a=2", "own=1"}, want: pairs{"a=1", "own=1"}},
		"placeholders":               {edit: additional("{{tenant.name}}={{ namespace }}", "bad={{ other }}"), want: pairs{"oil=web"}},
		"the identity is never lost": {edit: additional(v1beta2.TenantLabel + "=gas")},
		"a key no longer wanted":     {present: pairs{"a=1", "own=1"}, recorded: pairs{"a=1"}, want: pairs{"own=1"}},
		"the first item wins":        {edit: items(item(nil, "a=1"), item(nil, "a=2", "b=2")), want: pairs{"a=1", "b=2"}},
		"only selected items": {
			edit: items(item(entries("env=dev"), "a=1"), item(entries("env=prod"), "b=1")), present: pairs{"env=dev"}, want: pairs{"env=dev", "a=1"},
		},
		"an item selects on another":   {edit: items(item(entries("a=1"), "b=1"), item(nil, "a=1")), want: pairs{"a=1", "b=1"}},
		"nothing but managed metadata": {edit: exclusive, present: pairs{"own=1"}, want: pairs{"a=1"}},
		"which spares a freeze":        {edit: exclusive, present: pairs{frozen}, want: pairs{"a=1", frozen}},
		"a cordon":                     {edit: cordon, present: pairs{v1beta2.CordonedLabel + "=false"}, want: pairs{frozen}},
		"a lifted cordon":              {present: pairs{frozen}, recorded: pairs{frozen}},
		"an owner's own freeze":        {present: pairs{frozen}, want: pairs{frozen}},
		"an item never replaces": {
			edit: options(v1beta2.NamespaceOptions{
				AdditionalMetadata: labelsOnly("a=1"), AdditionalMetadataList: []v1beta2.SelectedMetadata{item(nil, "a=2")},
			}),
			want: pairs{"a=1"},
		},
	} {
		result := labelled(inOil, c.present...)
		usualModel(c.edit).Tenant("oil").ApplyMetadata(result, labelsOnly(c.recorded...))
		expectEqual(t, name, labelled(inOil, c.want...).Labels, result.Labels)
	}
}

func TestAnnotationsMirrorTheTenant(t *testing.T) {
	result, _ := create(usualModel(func(d declarations) {
		d.oil.Spec.NodeSelector = entries("pool=oil", "arch=arm64")
		d.oil.Spec.ContainerRegistries = &v1beta2.AllowList{Allowed: []string{"b.io", "a.io"}}
		d.oil.Spec.StorageClasses = &v1beta2.ClassPolicy{
			ClassSelection: v1beta2.ClassSelection{AllowList: v1beta2.AllowList{AllowedRegex: "^ssd$"}},
		}
	}), alice, plain)
	tenancy.CopyRecords(plain, result)
	expectEqual(t, "annotations", entries(
		v1beta2.NodeSelectorAnnotation+"=arch=arm64,pool=oil", "capsule.clastix.io/allowed-registries=b.io,a.io",
		"capsule.clastix.io/storage-classes-regexp=^ssd$",
	), result.Annotations)
}

func TestForbiddenAndRequiredLabels(t *testing.T) {
	forbidAll := v1beta2.NamespaceOptions{ForbiddenLabels: &v1beta2.DenyList{DeniedRegex: ".*"}, AdditionalMetadata: labelsOnly("managed=1")}
	forbid := options(forbidAll)
	forbidAll.ManagedMetadataOnly = true
	required := &v1beta2.RequiredMetadata{Labels: entries("env=^(dev|prod)$")}
	require := options(v1beta2.NamespaceOptions{RequiredMetadata: required})
	with := func(pairs ...string) *metav1.ObjectMeta { return labelled(inOil, pairs...) }

	for name, c := range map[string]struct {
		edit   edit
		caller tenancy.Caller
		// old is nil on create.
		old, asked *metav1.ObjectMeta
		refusal    string
	}{
		"forbidden, but managed":           {forbid, alice, nil, with(), ""},
		"forbidden, on create":             {forbid, alice, nil, with("a=1"), `metadata.labels[a]: may not be set to "1"`},
		"forbidden, changed":               {forbid, alice, with("a=1"), with("a=2"), "may not be set"},
		"forbidden, removed":               {forbid, alice, with("a=1"), with(), "may not be removed"},
		"forbidden, removed by the Tenant": {options(forbidAll), alice, with("a=1"), with("a=1"), ""},
		"forbidden, left alone":            {forbid, alice, with("a=1"), with("a=1"), ""},
		"forbidden, for an administrator":  {forbid, admin, with(), with("a=1"), ""},
		"forbidden, for an outsider":       {forbid, outsider, with(), with("a=1"), ""},
		"required, given":                  {require, alice, nil, with("env=dev"), ""},
		"required, missing":                {require, admin, nil, with(), "is required"},
		"required, wrong":                  {require, alice, nil, with("env=test"), "must match"},
		"required, removed":                {require, outsider, with("env=dev"), with(), "is required"},
		"required, wrong before":           {require, alice, with("env=test"), with("env=test", "a=1"), ""},
		"required, skipped by a move":      {require, admin, inGas, with(), ""},
		"required, and managed": {
			options(v1beta2.NamespaceOptions{RequiredMetadata: required, AdditionalMetadata: labelsOnly("env=dev")}), alice, nil, with(), "",
		},
	} {
		var verdict tenancy.Verdict
		if c.old == nil {
			_, verdict = create(usualModel(c.edit), c.caller, c.asked)
		} else {
			_, verdict = update(usualModel(c.edit), c.caller, "", c.old, c.asked)
		}
		expectVerdict(t, name, c.refusal, verdict)
	}
}

func TestTheNodeSelectorStaysOrBecomesTheTenants(t *testing.T) {
	model := usualModel(func(d declarations) { d.oil.Spec.NodeSelector = entries("pool=new") })
	selecting := func(value string) *metav1.ObjectMeta {
		meta := inOil.DeepCopy()
		metav1.SetMetaDataAnnotation(meta, v1beta2.NodeSelectorAnnotation, value)
		return meta
	}
	for value, refusal := range map[string]string{
		"pool=old": "", "pool=new": "", "pool=other": `requires "pool=new"`, "": `requires "pool=new"`,
	} {
		expectVerdict(t, value, refusal, model.ValidateNamespaceUpdate(outsider, "", selecting("pool=old"), selecting(value)))
	}
}

// A namespace that changed on every pass would be rewritten for ever.
func TestManagedMetadataComesToRest(t *testing.T) {
	pair := rapid.SampledFrom([]string{"a=1", "a=2", "b=1", "b=2", "c=1"})
	anyItem := rapid.Custom(func(t *rapid.T) v1beta2.SelectedMetadata {
		drawn := item(nil, rapid.SliceOfN(pair, 1, 2).Draw(t, "sets")...)
		for key, value := range entries(pair.Draw(t, "selects")) {
			operator := oneOf(t, "operator", metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn)
			drawn.NamespaceSelector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: key, Operator: operator, Values: []string{value}}}
		}
		return drawn
	})
	rapid.Check(t, func(t *rapid.T) {
		oil := usualModel(options(v1beta2.NamespaceOptions{
			AdditionalMetadataList: rapid.SliceOfN(anyItem, 1, 4).Draw(t, "items"), ManagedMetadataOnly: rapid.Bool().Draw(t, "exclusive"),
		})).Tenant("oil")
		result := labelled(inOil, rapid.SliceOfN(pair, 0, 3).Draw(t, "own")...)
		var recorded v1beta2.Metadata
		// The controller's write meets admission, which applies the metadata once more and has no record.
		pass := func() {
			recorded = oil.ApplyMetadata(result, &recorded)
			oil.ApplyMetadata(result, nil)
		}
		for range 5 {
			pass()
		}
		rested, restedRecord := result.DeepCopy(), recorded
		pass()
		expectEqual(t, "labels", rested.Labels, result.Labels)
		expectEqual(t, "the record", restedRecord, recorded)
	})
}
