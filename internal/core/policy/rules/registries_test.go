package rules_test

import "testing"

func TestRegistries(t *testing.T) {
	const everywhere = `{spec: {initContainers: [{image: i}], containers: [{image: c}], ephemeralContainers: [{image: e}], volumes: [{}, {image: {reference: v}}]}}`
	listing := func(action, entries string) string { return enforce(action, `workloads: {registries: [`+entries+`]}`) }
	aimedAt := func(targets string) string {
		return enforce("deny", `workloads: {targets: [`+targets+`], registries: [{exp: .}]}`)
	}
	pod := func(container string) string { return `{spec: {containers: [` + container + `]}}` }
	runRows(t, "Pod.v1", map[string]row{
		"every target": {rules: aimedAt(""), object: everywhere, denied: says(
			"ForbiddenContainerRegistry spec.initContainers[0].image", "spec.containers[0].image", "spec.ephemeralContainers[0].image", "spec.volumes[1].image.reference")},
		"some targets":   {rules: aimedAt("pod/volumes, pod/initcontainers"), object: everywhere, denied: says(`"i"`, `"v"`)},
		"the Pod itself": {rules: aimedAt("pod"), object: everywhere},
		"as written":     {rules: listing("allow", `{exact: ["nginx:1"]}`), object: pod(`{image: " nginx:1 "}, {image: "docker.io/nginx:1"}`), denied: says("containers[1]")},
		"the first entry's policy": {
			rules:  listing("allow", `{exp: ^a, policy: [Always]}, {exp: ., policy: [Never]}`),
			object: pod(`{image: a, imagePullPolicy: Always}, {image: a, imagePullPolicy: Never}, {image: b}`),
			denied: says(`ForbiddenPullPolicy spec.containers[1].imagePullPolicy: the pull policy "Never" is not allowed for the image "a" (allowed: Always)`,
				"containers[2].imagePullPolicy"),
		},
		"the deciding rule's policy": {rules: listing("allow", `{exp: ., policy: [Always]}`) + listing("allow", `{exp: .}`), object: pod(`{image: a}`)},
		"a policy on a deny":         {rules: listing("deny", `{exp: ., policy: [Never]}`), object: pod(`{image: a, imagePullPolicy: Always}`), denied: says("ForbiddenContainerRegistry")},
		"a policy on an audit":       {rules: listing("audit", `{exp: ., policy: [Never]}`), object: pod(`{image: a}`), audited: says(`"a"`)},
		"no image":                   {rules: listing("deny", `{exact: [a]}`), object: pod(`{image: " "}`), denied: says("is missing")},
		"no image, audited":          {rules: listing("audit", `{exact: [a]}`), object: pod(`{}`), audited: says("is missing")},
		"no image, elsewhere":        {rules: aimedAt("pod/volumes"), object: pod(`{}`)},
	})
}

func TestANegatedMatcherSaysWhatItRequires(t *testing.T) {
	negated := func(action, matcher string) string {
		return enforce(action, `workloads: {registries: [{negate: true, `+matcher+`}]}`)
	}
	const pod = `{spec: {containers: [{image: b/c}]}}`
	runRows(t, "Pod.v1", map[string]row{
		"deny":    {rules: negated("deny", `exp: ^a/`), object: pod, denied: says("does not match `^a/`, which a rule requires")},
		"several": {rules: negated("deny", `exact: [a, b]`), object: pod, denied: says(`does not match any of ["a", "b"]`)},
		"audit":   {rules: negated("audit", `exp: ^a/`), object: pod, audited: says("does not match `^a/`, which an audit rule expects")},
	})
}
