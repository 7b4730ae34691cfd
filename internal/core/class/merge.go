package class

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// paths are those of one value in the effective spec, in the class and in the Tenant.
type paths struct{ effective, class, own string }

var root = paths{"spec", "spec.template", "spec"}

func (p paths) child(key string) paths {
	return paths{p.effective + "." + key, p.class + "." + key, p.own + "." + key}
}

func (p paths) item(effective, class, own int) paths {
	return paths{fmt.Sprintf("%s[%d]", p.effective, effective), fmt.Sprintf("%s[%d]", p.class, class), fmt.Sprintf("%s[%d]", p.own, own)}
}

// merger lays a Tenant's values over its class's, and records where each part of the result is written.
type merger struct{ origins map[string]string }

// identities has the fields that name an item, in the lists whose items have names.
var identities = map[string][]string{"spec.owners": {"kind", "name"}, "spec.namespaces": {"name"}}

func (m merger) merge(class, own any, schema structuralschema.Structural, at paths) any {
	// The API server fills in defaults, so one that a Tenant has says nothing.
	if own == nil || class != nil && reflect.DeepEqual(own, schema.Default.Object) {
		m.origins[at.effective] = at.class
		return class
	}
	m.origins[at.effective] = at.own
	classFields, classHasFields := class.(object)
	classItems, classHasItems := class.([]any)
	switch own := own.(type) {
	case object:
		if !classHasFields {
			return own
		}
		merged := maps.Clone(own)
		for key, value := range classFields {
			merged[key] = m.merge(value, own[key], schemaOf(schema, key), at.child(key))
		}
		return merged
	case []any:
		// An owner's roles, which have a default, are one value. So is a list in the data.
		if classHasItems && schema.Items != nil && schema.Default.Object == nil {
			return m.mergeLists(classItems, own, *schema.Items, at)
		}
	}
	return own
}

func (m merger) mergeLists(class, own []any, schema structuralschema.Structural, at paths) []any {
	same := func(a, b any) bool {
		first, isObject := a.(object)
		second, _ := b.(object)
		keys := identities[at.effective]
		// A repeated rule counts, since the last to match decides.
		return !isObject && a == b || keys != nil && !slices.ContainsFunc(keys, func(key string) bool { return first[key] != second[key] })
	}
	merged := slices.Clone(class)
	for i := range class {
		m.merge(class[i], nil, schema, at.item(i, i, 0))
	}
	for j, item := range own {
		if i := slices.IndexFunc(class, func(other any) bool { return same(other, item) }); i >= 0 {
			merged[i] = m.merge(merged[i], item, schema, at.item(i, i, j))
		} else {
			merged = append(merged, m.merge(nil, item, schema, at.item(len(merged), 0, j)))
		}
	}
	return merged
}

// joinQuotas lays each of the Tenant's quotas over the class's of that name, in whichever rules they are. The result stays in the
// class's rule, unless the Tenant's has a selector. Both specs are changed.
func (m merger) joinQuotas(class, own object) {
	classRules, _ := class["rules"].([]any)
	ownRules, _ := own["rules"].([]any)
	for j, rule := range ownRules {
		ownRule, _ := rule.(object)
		for i, rule := range classRules {
			classRule, _ := rule.(object)
			m.joinQuotasOf(classRule, ownRule, root.child("rules").item(i, i, j).child("quota"))
		}
	}
}

func (m merger) joinQuotasOf(classRule, ownRule object, at paths) {
	classQuotas, _ := classRule["quota"].([]any)
	ownQuotas, _ := ownRule["quota"].([]any)
	nameOf := func(quota any) any {
		fields, _ := quota.(object)
		return fields["name"]
	}
	for j, quota := range slices.Backward(ownQuotas) {
		i := slices.IndexFunc(classQuotas, func(other any) bool { return nameOf(other) == nameOf(quota) })
		switch {
		case i < 0:
		case ownRule["namespaceSelector"] != nil:
			ownQuotas[j] = merger{map[string]string{}}.merge(classQuotas[i], quota, structuralschema.Structural{}, at)
			classQuotas = slices.Delete(classQuotas, i, i+1)
			classRule["quota"] = classQuotas
		default:
			classQuotas[i] = m.merge(classQuotas[i], quota, structuralschema.Structural{}, at.item(i, i, j))
			ownQuotas = slices.Delete(ownQuotas, j, j+1)
			ownRule["quota"] = ownQuotas
		}
	}
}
