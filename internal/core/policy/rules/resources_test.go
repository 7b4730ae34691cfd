package rules_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/equality"
)

func sizing(action, resources string) string {
	return enforce(action, `workloads: {targets: [pod/containers], resources: {`+resources+`}}`)
}

func sized(resources string) string {
	return `{spec: {containers: [{resources: {` + resources + `}}]}}`
}

const (
	twice      = `limits: {cpu: {policy: Ratio, value: 2}}`
	matching   = `limits: {cpu: {policy: MatchRequest}}`
	unlimited  = `limits: {cpu: {policy: Remove}}`
	preserving = `limits: {cpu: {policy: Preserve}}`
	oneCPU     = `requests: {cpu: {policy: Default, value: 1}}`
)

func TestResourcesAreSet(t *testing.T) {
	for name, c := range map[string]struct{ rules, pod, want string }{
		"a default":           {sizing("audit", oneCPU), sized(""), sized(`requests: {cpu: 1}`)},
		"a default, present":  {sizing("deny", oneCPU), sized(`requests: {cpu: 0}`), sized(`requests: {cpu: 0}`)},
		"removal":             {sizing("deny", unlimited), sized(`limits: {cpu: 1, memory: 1}`), sized(`limits: {memory: 1}`)},
		"matching":            {sizing("deny", matching), sized(`requests: {cpu: 1}, limits: {cpu: 3}`), sized(`requests: {cpu: 1}, limits: {cpu: 1}`)},
		"matching nothing":    {sizing("deny", matching), sized(`limits: {cpu: 3}`), sized(`limits: {cpu: 3}`)},
		"requests first":      {sizing("deny", twice) + sizing("deny", oneCPU), sized(""), sized(`requests: {cpu: 1}, limits: {cpu: 2}`)},
		"the last rule":       {sizing("deny", unlimited) + sizing("deny", preserving), sized(`limits: {cpu: 1}`), sized(`limits: {cpu: 1}`)},
		"a ratio, present":    {sizing("deny", twice), sized(`requests: {cpu: 1}, limits: {cpu: 5}`), sized(`requests: {cpu: 1}, limits: {cpu: 5}`)},
		"a ratio of zero":     {sizing("deny", twice), sized(`requests: {cpu: 0}`), sized(`requests: {cpu: 0}`)},
		"a ratio of too much": {sizing("deny", twice), sized(`requests: {cpu: "1e40"}`), sized(`requests: {cpu: "1e40"}`)},
		"rounding": {
			sizing("deny", `limits: {cpu: {policy: Ratio, value: "1.5"}, memory: {policy: Ratio, value: "1.15"}, ephemeral-storage: {policy: Ratio, value: "1.5"}}`),
			sized(`requests: {cpu: 101m, memory: 100, ephemeral-storage: 3}`),
			sized(`requests: {cpu: 101m, memory: 100, ephemeral-storage: 3}, limits: {cpu: 151m, memory: 115, ephemeral-storage: 4}`),
		},
		"every location": {
			enforce("deny", `workloads: {resources: {requests: {cpu: {policy: Default, value: 1}, ephemeral-storage: {policy: Default, value: 5}}}}`),
			`{spec: {initContainers: [{}], containers: [{resources: {requests: {memory: 7}}}], ephemeralContainers: [{}]}}`,
			`{spec: {resources: {requests: {cpu: 1, memory: 7}}, initContainers: [{resources: {requests: {cpu: 1, ephemeral-storage: 5}}}],
				containers: [{resources: {requests: {cpu: 1, memory: 7, ephemeral-storage: 5}}}], ephemeralContainers: [{}]}}`,
		},
		"no change, so no totals": {
			sizing("deny", oneCPU),
			`{spec: {resources: {limits: {memory: 1}}, containers: [{resources: {requests: {cpu: 2}}}]}}`,
			`{spec: {resources: {limits: {memory: 1}}, containers: [{resources: {requests: {cpu: 2}}}]}}`,
		},
		"a removed request is not filled in": {
			enforce("deny", `workloads: {targets: [pod], resources: {requests: {cpu: {policy: Remove}}}}`),
			`{spec: {resources: {requests: {cpu: 3}}, containers: [{resources: {requests: {cpu: 2}}}]}}`,
			`{spec: {resources: {}, containers: [{resources: {requests: {cpu: 2}}}]}}`,
		},
	} {
		checks := effective(t, c.rules).Checks
		creation, update := create(t, "Pod.v1", c.pod), create(t, "Pod.v1", c.pod)
		update.Old = create(t, "Pod.v1", c.pod).New
		checks.Mutate(creation)
		if want := create(t, "Pod.v1", c.want).New; !equality.Semantic.DeepEqual(creation.New, want) {
			t.Errorf("%s (-want +got):\n%s", name, cmp.Diff(want, creation.New))
		}
		checks.Mutate(update)
		if !equality.Semantic.DeepEqual(update.New, update.Old) {
			t.Errorf("%s changed an update", name)
		}
	}
}

func TestResourcesAreJudged(t *testing.T) {
	double, triple := sized(`requests: {cpu: 1}, limits: {cpu: 2}`), sized(`requests: {cpu: 1}, limits: {cpu: 3}`)
	runRows(t, "Pod.v1", map[string]row{
		"within a ratio":      {rules: sizing("deny", twice), object: double},
		"above a ratio":       {rules: sizing("deny", twice), object: triple, denied: says("ForbiddenPodResources spec.containers[0].resources.limits[cpu]: is 3, but must be at most 2 (2 times the request)")},
		"no limit":            {rules: sizing("allow", twice), object: sized(`requests: {cpu: 1}`), denied: says("is unset, which is not allowed (allowed: at most 2")},
		"no request":          {rules: sizing("deny", twice), object: sized(`limits: {cpu: 1}`), denied: says("above 0 and is unset")},
		"matching":            {rules: sizing("deny", matching), object: sized(`requests: {cpu: 1}, limits: {cpu: 1000m}`)},
		"matching absence":    {rules: sizing("allow", matching), object: sized("")},
		"not matching":        {rules: sizing("deny", matching), object: double, denied: says("equal to the request (1)")},
		"removed":             {rules: sizing("deny", unlimited), object: sized("")},
		"not removed":         {rules: sizing("deny", unlimited), object: double, denied: says("must be unset")},
		"audited":             {rules: sizing("audit", twice), object: triple, audited: says("should be at most 2")},
		"a later allow":       {rules: sizing("deny", matching) + sizing("allow", twice), object: double},
		"a later Preserve":    {rules: sizing("deny", twice) + sizing("audit", preserving), object: triple},
		"an earlier Preserve": {rules: sizing("deny", preserving) + sizing("deny", twice), object: triple, denied: says("at most")},
		"without targets":     {rules: enforce("deny", `workloads: {resources: {`+twice+`}}`), object: double, denied: says(" spec.resources.limits[cpu]")},
	})
}
