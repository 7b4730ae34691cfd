package rules_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

func labelling(action, keys string) string {
	return enforce(action, `metadata: [{kinds: [ConfigMap], labels: {`+keys+`}}]`)
}

func labelled(pairs string) string { return `{metadata: {labels: {` + pairs + `}}}` }

const anyValue = `{values: [{exp: ".*"}]}`

func TestWhichKindsAnItemCovers(t *testing.T) {
	for _, c := range []struct {
		groups, kinds, kind string
		covered             bool
	}{
		{``, `ConfigMap`, "ConfigMap.v1", true},
		{`""`, `Secret, "Config*"`, "ConfigMap.v1", true},
		{`v1`, `"*"`, "Deployment.v1.apps", false},
		{`v1, apps`, `Deployment`, "Deployment.v2.apps", true},
		{`apps/v1`, `Deployment`, "Deployment.v2.apps", true},
		{`"*/v1"`, `Deployment`, "Deployment.v2.apps", false},
		{`"*.k8s.io"`, `"*"`, "Lease.v1.coordination.k8s.io", true},
		{`"*.k8s.io"`, `"*"`, "Lease.v1.coordination.x-k8s.io", false},
		{`"*"`, `"*"`, "ConfigMap.v1", true},
		{`"*"`, `"*", "Name*"`, "Namespace.v1", false},
		{`"*"`, `Namespace`, "Namespace.v1", true},
		{`apps`, `Namespace`, "Namespace.v1", false},
		{`"*"`, `Event`, "Event.v1.events.k8s.io", false},
	} {
		rule := enforce("allow", `metadata: [{apiGroups: [`+c.groups+`], kinds: [`+c.kinds+`], labels: {team: {required: true}}}]`)
		if outcome := effective(t, rule).Checks.Validate(create(t, c.kind, `{}`)); len(outcome.Violations) > 0 != c.covered {
			t.Errorf("%+v gave %v", c, outcome.Violations)
		}
	}
}

func TestMetadataIsJudged(t *testing.T) {
	required := labelling("allow", `team: {required: true, values: [{exact: [a]}]}`)
	runRows(t, "ConfigMap.v1", map[string]row{
		"a listed value":      {rules: required, object: labelled(`team: a, free: x`)},
		"another value":       {rules: required, object: labelled(`team: b`), denied: says(`ForbiddenMetadata metadata.labels[team]: the label value "b" is not allowed (allowed: "a")`)},
		"absent":              {rules: required + required + labelling("allow", `team: {}`), object: `{metadata: {annotations: {team: a}}}`, denied: says(`is required, with a value (allowed: "a")`)},
		"required by a deny":  {rules: labelling("deny", `team: {required: true}`), object: `{}`},
		"empty":               {rules: required, object: labelled(`team: ""`), denied: says(`"" is not allowed`, "metadata.labels[team]: is required, with a value")},
		"empty and denied":    {rules: labelling("deny", `team: `+anyValue), object: labelled(`team: ""`), denied: says(`the label value "" is denied`)},
		"no values":           {rules: labelling("allow", `"*": {}`) + labelling("deny", `"*": {}`), object: labelled(`team: b, empty: ""`)},
		"a literal key":       {rules: labelling("deny", `a.b: `+anyValue), object: labelled(`a.b: x, a-b: x`), denied: says("[a.b]")},
		"a star":              {rules: labelling("deny", `"a/*": `+anyValue), object: labelled(`a/b: x, ba/b: x`), denied: says("[a/b]")},
		"an anchored pattern": {rules: labelling("deny", `"a|b.*": `+anyValue), object: labelled(`a: x, ab: x, bc: x`), denied: says("[a]", "[bc]")},
		"two patterns":        {rules: labelling("allow", `"t*": {values: [{exact: [b]}]}, team: {values: [{exact: [a]}]}`), object: labelled(`team: b`)},
		"a required pattern":  {rules: labelling("allow", `"t*": {required: true}`), object: labelled(`team: b`)},
		"system keys": {
			rules:  labelling("allow", `"*": {required: true, values: [{exact: [a]}]}, projectcapsule.dev/name: {required: true}`),
			object: labelled(`capsule.clastix.io/tenant: x, projectcapsule.dev/freeze: x, tenure.capsule.clastix.io/judged: x`),
			denied: says("a key that matches this pattern is required"),
		},
		"system annotations": {
			rules: enforce("deny", `metadata: [{kinds: [ConfigMap], annotations: {"*": `+anyValue+`}}]`),
			object: `{metadata: {annotations: {capsule.clastix.io/storage-classes-regexp: x, used.resources.capsule.clastix.io/a: x,
				capsule.clastix.io/protected: x, capsule.clastix.io/protected-regexp: x}}}`,
			denied: says("metadata.annotations[capsule.clastix.io/protected-regexp]"),
		},
	})
}

func TestEmptyValuesAreValidated(t *testing.T) {
	checks := effective(t, labelling("allow", `a: {required: true}, b: {values: [{exact: [x]}]}, c: {values: [{exact: [""]}]}`)).Checks
	row{denied: says(`[b]: the label value ""`, "[a]: is required, with a value")}.expect(t, checks.Validate(create(t, "ConfigMap.v1", labelled(`a: "", b: "", c: ""`))))
}

func TestWhoseGeneratedObjectsAreSkipped(t *testing.T) {
	checks := effective(t, labelling("allow", `team: {required: true}`)).Checks
	for _, c := range []struct {
		maker, stored string
		requester     policy.Requester
		denied        []string
	}{
		{"resources", "other", policy.Requester{Owner: true}, says("required")},
		{"resources", "resources", policy.Requester{}, nil},
		{"resources", "other", policy.Requester{Administrator: true}, nil},
		{"controller", "other", policy.Requester{Controller: true}, nil},
		{"Controller", "Controller", policy.Requester{Controller: true}, says("required")},
	} {
		request := create(t, "ConfigMap.v1", labelled(v1beta2.ManagedByLabel+": "+c.maker))
		request.Old, request.Requester = create(t, "ConfigMap.v1", labelled(v1beta2.ManagedByLabel+": "+c.stored)).New, c.requester
		row{denied: c.denied}.expect(t, checks.Validate(request))
	}
}

func TestMetadataIsSet(t *testing.T) {
	checks := effective(t, labelling("audit", `a: {default: "1"}, b: {managed: "1"}, c: {managed: "1"}`)+labelling("deny", `a: {default: "2"}, b: {default: "2"}, c: {managed: "2"}`)+
		`{audience: [{kind: User, name: bob}], enforce: {metadata: [{kinds: [ConfigMap], labels: {d: {managed: "1"}}}]}}`).Checks
	for name, c := range map[string]struct{ released, asked, want string }{
		"nothing":             {"", ``, "a=2,b=1,c=2"},
		"everything":          {"", `a: "", b: x, c: x, d: x`, "a=,b=1,c=2,d=x"},
		"releasing":           {`b: old`, `b: old`, "b=old"},
		"releasing, tampered": {`b: "1"`, `b: x`, "b=1"},
	} {
		request := create(t, "ConfigMap.v1", labelled(c.asked))
		if c.released != "" {
			request.Old, request.Releasing = create(t, "ConfigMap.v1", labelled(c.released)).New, true
		}
		checks.Mutate(request)
		if difference := cmp.Diff(c.want, labels.Set(request.New.GetLabels()).String()); difference != "" {
			t.Errorf("%s (-want +got):\n%s", name, difference)
		}
	}
}

func TestAKeyThatTenureSetsCountsAsPresent(t *testing.T) {
	const author = `{metadata: {annotations: {` + v1beta2.AuthorAnnotation + `: alice}}}`
	requiring := func(key string) string {
		return enforce("allow", `metadata: [{apiGroups: [capsule.clastix.io], kinds: [TenantResource], annotations: {"`+key+`": {required: true}}}]`)
	}
	runRows(t, "TenantResource.v1beta2.capsule.clastix.io", map[string]row{
		"for its name":  {rules: requiring(v1beta2.AuthorAnnotation), object: author},
		"for a pattern": {rules: requiring("*/author"), object: author},
		"for no other":  {rules: requiring("*/team"), object: author, denied: says("a key that matches this pattern is required")},
	})
}
