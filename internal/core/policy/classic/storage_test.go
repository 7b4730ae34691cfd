package classic_test

import "testing"

func TestStorageClasses(t *testing.T) {
	const unlabelled, gold = "storageClasses: {matchExpressions: [{key: tier, operator: DoesNotExist}]}", "storageClasses: {default: gold}"
	denied := []string{"ForbiddenStorageClass spec.storageClassName"}
	admit(t, "PersistentVolumeClaim", map[string]admission{
		"none named":               {spec: unlabelled, object: "{}", denied: []string{"MissingStorageClass spec.storageClassName"}},
		"static binding":           {spec: unlabelled, object: `spec: {storageClassName: ""}`},
		"static, with a default":   {spec: gold, object: `spec: {storageClassName: ""}`, denied: denied},
		"by selector":              {spec: unlabelled, object: "spec: {storageClassName: plain}"},
		"a selector needs a class": {spec: unlabelled, object: "spec: {storageClassName: gone}", denied: denied},
		"a name does not":          {spec: "storageClasses: {allowed: [gone]}", object: "spec: {storageClassName: gone}"},
		"defaulted":                {spec: gold, object: "{}", mutated: "spec: {storageClassName: gold}"},
		"the cluster's default":    {spec: gold, object: "spec: {storageClassName: standard}", mutated: "spec: {storageClassName: gold}"},
		"an absent class is kept":  {spec: gold, object: "spec: {storageClassName: gone}", denied: denied},
		"by the old annotation": {
			spec: gold, object: "{metadata: {annotations: {volume.beta.kubernetes.io/storage-class: plain}}, spec: {storageClassName: gold}}",
			denied: []string{"ForbiddenStorageClass metadata.annotations[volume.beta.kubernetes.io/storage-class]"},
		},
	})
}

func TestVolumeOwnership(t *testing.T) {
	const own, pending = "{key: capsule.clastix.io/tenant, operator: In, values: [oil]}", `metadata: {name: data, uid: "1"}`
	denied := []string{"CrossTenantReference spec.volumeName"}
	naming := func(volume string, denied []string) admission {
		return admission{object: "spec: {volumeName: " + volume + "}", mutated: "spec: {volumeName: " + volume + ", selector: {matchExpressions: [" + own + "]}}", denied: denied}
	}
	admit(t, "PersistentVolumeClaim", map[string]admission{
		"dynamic": {object: "{}"},
		"a selector is confined": {
			object:  "spec: {selector: {matchLabels: {capsule.clastix.io/tenant: gas, a: b}, matchExpressions: [{key: capsule.clastix.io/tenant, operator: Exists}]}}",
			mutated: "spec: {selector: {matchLabels: {a: b}, matchExpressions: [" + own + "]}}",
		},
		"our volume": naming("ours", nil), "theirs": naming("theirs", denied), "nobody's": naming("unlabelled", denied), "absent": naming("gone", denied),
		"another claim's":         naming("just-bound", denied),
		"the binder's update":     {old: pending, object: pending + "\nspec: {volumeName: just-bound}"},
		"the binder's, to theirs": {old: pending, object: pending + "\nspec: {volumeName: theirs}", denied: denied},
		"an old claim":            {old: "spec: {volumeName: theirs, selector: {}}", object: "spec: {volumeName: theirs, selector: {}}"},
	})
}
