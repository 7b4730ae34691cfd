package classic_test

import (
	"testing"

	"github.com/tenure-project/tenure/internal/core/policy"
)

const (
	quay          = `containerRegistries: {allowed: [quay.io, "reg.local:5000"]}`
	firstRegistry = "ForbiddenContainerRegistry spec.containers[0].image"
)

func image(reference string) string { return `spec: {containers: [{image: "` + reference + `"}]}` }

func TestRegistries(t *testing.T) {
	admit(t, "Pod", map[string]admission{
		"no policy":              {object: image("nginx")},
		"listed":                 {spec: quay, object: image("quay.io/a/b@sha256:0")},
		"with its port":          {spec: quay, object: image("reg.local:5000/b")},
		"without its port":       {spec: quay, object: image("reg.local/b"), denied: []string{firstRegistry}, says: "quay.io, reg.local:5000"},
		"a longer name":          {spec: quay, object: image("quay.io.example/b"), denied: []string{firstRegistry}},
		"no hub is implied":      {spec: "containerRegistries: {allowed: [docker.io]}", object: image("library/nginx"), denied: []string{firstRegistry}, says: `"library"`},
		"none":                   {spec: `containerRegistries: {allowedRegex: ".*"}`, object: image("nginx:1.27"), denied: []string{"MissingFQCI spec.containers[0].image"}},
		"an empty policy":        {spec: "containerRegistries: {}", object: image("quay.io/b"), denied: []string{firstRegistry}},
		"a stored image":         {spec: quay, old: image("old.io/a:1"), object: image("old.io/a:1")},
		"a stored one, retagged": {spec: quay, old: image("old.io/a:1"), object: image("old.io/a:2"), denied: []string{firstRegistry}},
		"a stored one, for debugging": {
			spec: quay, old: image("old.io/a"), object: "spec: {containers: [{image: old.io/a}], ephemeralContainers: [{image: old.io/a}]}",
			denied: []string{"ForbiddenContainerRegistry spec.ephemeralContainers[0].image"},
		},
		"every place at once": {
			spec: quay, object: "spec: {initContainers: [{image: a.io/x}], containers: [{image: b.io/x}], volumes: [{image: {reference: c.io/x}}]}",
			denied: []string{"ForbiddenContainerRegistry spec.initContainers[0].image", firstRegistry, "ForbiddenContainerRegistry spec.volumes[0].image.reference"},
		},
	})
}

func TestPullPolicies(t *testing.T) {
	const always = "imagePullPolicies: [Always]"
	admit(t, "Pod", map[string]admission{
		"listed":   {spec: always, object: "spec: {containers: [{imagePullPolicy: Always}], volumes: [{image: {pullPolicy: Never}}]}"},
		"unlisted": {spec: always, object: "spec: {containers: [{imagePullPolicy: Never}]}", denied: []string{"ForbiddenPullPolicy spec.containers[0].imagePullPolicy"}, says: "Always"},
	})
}

func TestPriorityClasses(t *testing.T) {
	const gold, defaulted = "priorityClasses: {default: gold, allowed: [plain, standard]}", "spec: {priorityClassName: gold, priority: 7, preemptionPolicy: Never}"
	denied := []string{"ForbiddenPriorityClass spec.priorityClassName"}
	admit(t, "Pod", map[string]admission{
		"none named":            {spec: "priorityClasses: {}", object: "{}"},
		"not allowed":           {spec: "priorityClasses: {}", object: "spec: {priorityClassName: plain}", denied: denied},
		"by label":              {spec: "priorityClasses: {matchLabels: {tier: gold}}", object: "spec: {priorityClassName: gold}"},
		"defaulted":             {spec: gold, object: "{}", mutated: defaulted},
		"the cluster's default": {spec: gold, object: "spec: {priorityClassName: standard, priority: 1}", mutated: defaulted},
		"another is kept":       {spec: gold, object: "spec: {priorityClassName: plain}"},
		"a missing default":     {spec: "priorityClasses: {default: gone}", object: "{}", denied: denied, says: "does not exist"},
		"not on update":         {spec: gold, old: "{}", object: "{}"},
	})
}

func TestRuntimeClasses(t *testing.T) {
	denied := []string{"ForbiddenRuntimeClass spec.runtimeClassName"}
	admit(t, "Pod", map[string]admission{
		"an empty policy":  {spec: "runtimeClasses: {}", object: "spec: {runtimeClassName: plain}"},
		"absent":           {spec: "runtimeClasses: {allowed: [gone]}", object: "spec: {runtimeClassName: gone}", denied: denied, says: "does not exist"},
		"a list restricts": {spec: "runtimeClasses: {allowed: [gold]}", object: "spec: {runtimeClassName: plain}", denied: denied, says: "allows gold"},
		"an empty name":    {spec: "runtimeClasses: {default: gold}", object: `spec: {runtimeClassName: ""}`, mutated: "spec: {runtimeClassName: gold}"},
	})
}

func TestPodMetadata(t *testing.T) {
	admit(t, "Pod", map[string]admission{"overwrites": {
		spec:   `podOptions: {additionalMetadata: {labels: {a: "1", empty: ""}}}`,
		object: `metadata: {labels: {a: "2", b: "3"}}`, mutated: `metadata: {labels: {a: "1", b: "3", empty: ""}}`,
	}})
}

func TestTemplatesAreJudgedAsTheirPodsWouldBe(t *testing.T) {
	const spec = quay + "\nimagePullPolicies: [Always]\nruntimeClasses: {default: gold}"
	admit(t, "Deployment.apps", map[string]admission{
		"latest is pulled always": {spec: spec, object: `spec: {template: {spec: {containers: [{image: "reg.local:5000/a"}]}}}`},
		"a tag is not": {
			spec: spec, object: `spec: {template: {spec: {containers: [{image: "quay.io/a:1"}]}}}`,
			denied: []string{"ForbiddenPullPolicy spec.template.spec.containers[0].imagePullPolicy"},
		},
	})
	admit(t, "CronJob.batch", map[string]admission{"nested": {
		spec: quay, object: "spec: {jobTemplate: {spec: {template: {spec: {containers: [{image: a.io/x}]}}}}}",
		denied: []string{"ForbiddenContainerRegistry spec.jobTemplate.spec.template.spec.containers[0].image"},
	}})
}

func TestWebhookScope(t *testing.T) {
	for spec, want := range map[string]policy.WebhookScope{
		"storageClasses: {default: a}": {},
		"podOptions: {}":               {},
		quay:                           {ValidatesPods: true},
		"priorityClasses: {}":          {ValidatesPods: true},
		"runtimeClasses: {default: a}": {ValidatesPods: true, MutatesPods: true},
		"podOptions: {additionalMetadata: {labels: {a: b}}}": {MutatesPods: true},
	} {
		if _, got, _ := compile(t, spec); got != want {
			t.Errorf("%s: got %+v", spec, got)
		}
	}
}
