package replication_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/replication"
)

const (
	onlyB = `namespaceSelector: {matchLabels: {tier: prod}}, `
	node  = `{apiVersion: v1, kind: Node, metadata: {name: "n-{{tenant.name}}", namespace: a}}`
)

func entry(fields string) string { return `resources: [{` + fields + `}]` }

func generator(template string) string { return fmt.Sprintf(`generators: [{template: %q}]`, template) }

func TestPlan(t *testing.T) {
	sources := clusterOf(`namespace: a, name: x, labels: {share: "1"}`, `namespace: b, name: w`, `namespace: q, name: z`, `namespace: p, name: z`)
	const maps = `apiVersion: v1, kind: ConfigMap`
	for name, c := range map[string]struct {
		subject replication.Replication
		want    string
	}{
		"a copy skips its source and is not substituted": {local(entry(`namespacedItems: [{` + maps + `, name: x}]`)), "b/x replica 0{{namespace}}"},
		"a sibling's object comes home":                  {local(entry(`namespacedItems: [{` + maps + `, namespace: b}]`)), "a/w replica 1{{namespace}}"},
		"a missing source is optional":                   {local(entry(`namespacedItems: [{` + maps + `, name: none}]`)), ""},
		"the lowest namespace wins":                      {global(entry(onlyB + `namespacedItems: [{` + maps + `, name: z}]`)), "b/z replica 3{{namespace}}"},
		"the first reference wins": {
			global(entry(onlyB + `namespacedItems: [{` + maps + `, namespace: q}, {` + maps + `, namespace: p}]`)), "b/z replica 2{{namespace}}",
		},
		"placeholders":    {local(entry(onlyB + `rawItems: [` + rawMap("{{ namespace }}", "{{tenant.name}}|{{other}}|{{") + `]`)), "b/b 0/raw-0 oil||{{"},
		"scope Namespace": {global(entry(`rawItems: [` + node + `]`)), "/n-oil 0/raw-0 , /n-oil 0/raw-0 "},
		"scope Tenant":    {global(`scope: Tenant, ` + entry(`namespacedItems: [{`+maps+`}], rawItems: [`+node+`]`)), "/n-oil 0/raw-0 "},
		"scope None":      {global(`scope: None, ` + entry(`rawItems: [`+node+`]`)), "/n-None 0/raw-0 "},
		"only kept documents are numbered": {
			local(entry(onlyB + generator("# c\n---\na: b\n---\n"+rawMap("g", "{{ .namespace.metadata.labels.tier }}")+"\n---\n"+rawMap("h", "{{ .none }}")))),
			"b/g 0/generator-0-0 prod, b/h 0/generator-0-1 <no value>",
		},
		"roles": {
			local(entry(onlyB + generator(rawMap("g", "{{ range .tenant.rbac }}{{ .Kind }}:{{ .Name }}{{ .Roles }}{{ end }}")))),
			"b/g 0/generator-0-0 Group:ops[edit]User:zoe[admin edit view]",
		},
		"context defaults to the target and its position": {
			local(entry(onlyB + `context: {resources: [{` + maps + `, name: none}, {` + maps + `}]}, ` +
				generator(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "{{ (index . "1" 0).metadata.name }}"}, "data": {"v": "{{ hasKey . "0" }}"}}`))),
			"b/w 0/generator-0-0 false",
		},
		"an own copy is no source": {
			tracking(local(entry(`namespacedItems: [{`+maps+`, namespace: b, selector: {matchLabels: {`+v1beta2.CreatedByLabel+`: replications}}}]`)), item("replica", true)), "",
		},
	} {
		plan := c.subject.Plan(t.Context(), oil(), append(clusterOf(`namespace: b, name: x, labels: {` + v1beta2.CreatedByLabel + `: replications}`)[:len(c.subject.Status.ProcessedItems)], sources...))
		var got []string
		for _, item := range plan.Items {
			value, _, _ := unstructured.NestedString(item.Manifest.Object, "data", "v")
			got = append(got, fmt.Sprintf("%s/%s %s %s", item.Manifest.GetNamespace(), item.Name, item.Origin, value))
		}
		if strings.Join(got, ", ") != c.want || plan.Failures != nil {
			t.Errorf("%s: got %q and %v, want %q", name, got, plan.Failures, c.want)
		}
	}
}

func TestFailuresNameTargetAndCauseButNoContent(t *testing.T) {
	for want, subject := range map[string]replication.Replication{
		"namespace b: spec.resources[0].rawItems[0]: Node is cluster-scoped": local(entry(onlyB + `rawItems: [` + node + `]`)),
		`the namespace "q" does not belong`:                                  local(entry(`context: {resources: [{apiVersion: v1, kind: ConfigMap, namespace: q}]}, ` + generator(""))),
		`serves no kind "*"`:                                                 local(entry(`namespacedItems: [{apiVersion: v1, kind: "*"}]`)),
		"is not optional":                                                    local(entry(`namespacedItems: [{apiVersion: v1, kind: ConfigMap, name: x, optional: false}]`)),
		"needs a metadata.name":                                              local(entry(`rawItems: [` + rawMap("a/b", "") + `]`)),
		"metadata.labels must map to strings":                                local(entry(`rawItems: [{apiVersion: v1, kind: ConfigMap, metadata: {name: x, labels: {a: 1}}}]`)),
		"tenant oil: spec.resources[0].rawItems[0]: metadata.namespace":      global(`scope: Tenant, ` + entry(`rawItems: [`+rawMap("x", "")+`]`)),
		`no entry for key "none"`:                                            local(entry(`generators: [{template: "{{ .none }}", missingKey: error}]`)),
		"document 2 of the output: it is not valid YAML or JSON yaml: line":  local(entry(generator("a: b\n---\na: b\nc: hunter2: d"))),
		"document 1 of the output: it is not valid":                          local(entry(generator("a: *hunter2"))),
		"it is not an object":                                                local(entry(generator("hunter2"))),
		"range can't iterate over":                                           local(entry(generator(`{{ $s := print "hun" "ter2" }}{{ range $s }}{{ end }}`))),
		"more than 100000 values":                                            local(entry(generator(`a: [{{ repeat 50000 "{a: 1}," }}]`))),
		"aliases expand to more":                                             local(entry(generator(`{a: &a {{ repeat 500000 "x" }}, b: [{{ repeat 10 "*a," }}]}`))),
		"which take 64 MiB": local(entry(onlyB + `generators: [` + strings.Repeat(
			`{template: '{apiVersion: v1, kind: ConfigMap, metadata: {name: x}, a: [{{ repeat 30000 "{a: 1}," }}]}'},`, 10) + `]`)),
		"at most 4000 items": global(`scope: None, ` + entry(generator(
			"{{ range 4001 }}\n---\n{apiVersion: v1, kind: Node, metadata: {name: x}}{{ end }}"))),
	} {
		plan := subject.Plan(t.Context(), oil(), cluster{})
		if err := errors.Join(plan.Failures...); !says(err, want) || says(err, "hunter2") || len(plan.Items) > 0 {
			t.Errorf("got %v and %d items, want %q", err, len(plan.Items), want)
		}
	}
}

func TestACopysMetadata(t *testing.T) {
	source := clusterOf(`namespace: a, name: x, uid: u, resourceVersion: "7", finalizers: [f], ownerReferences: [{name: o}],
      labels: {share: "1", own: old, stays: "1", projectcapsule.dev/managed-by: controller, app.kubernetes.io/instance: i, kustomize.toolkit.fluxcd.io/name: f},
      annotations: {kubectl.kubernetes.io/last-applied-configuration: s, argocd.argoproj.io/tracking-id: a, meta.helm.sh/release-name: h}`)
	plan := local(entry(`namespacedItems: [{apiVersion: v1, kind: ConfigMap, selector: {matchLabels: {share: "1"}}}],
      additionalMetadata: {labels: {own: new, capsule.clastix.io/managed-by: gas}, annotations: {"{{tenant.name}}": "{{namespace}}"}}`)).Plan(t.Context(), oil(), source)
	want := parse[map[string]any](`{namespace: b, name: x, labels: {own: new, stays: "1"}, annotations: {oil: b}}`)
	if difference := cmp.Diff(*want, plan.Items[0].Manifest.Object["metadata"]); difference != "" {
		t.Error(difference)
	}
}

func TestWhatBecomesOfATrackedItem(t *testing.T) {
	now := metav1.Now()
	wanted := entry(onlyB + `rawItems: [` + rawMap("x", "") + `]`)
	for name, c := range map[string]struct {
		spec   string
		change func(*replication.Tenant)
		gone   bool
		want   string
	}{
		"wanted":                      {spec: wanted, want: "1 0 0"},
		"dropped":                     {spec: entry(""), want: "0 1 0"},
		"its target fails":            {spec: entry(`rawItems: [` + node + `]`), want: "0 0 1"},
		"its Tenant is going":         {spec: wanted, change: func(tenant *replication.Tenant) { tenant.DeletionTimestamp = &now }, want: "0 0 1"},
		"its namespace is relabelled": {spec: wanted, change: func(tenant *replication.Tenant) { tenant.Namespaces[1].Labels = nil }, want: "0 1 0"},
		"its namespace is gone":       {spec: wanted, gone: true},
	} {
		subject, tenants, got := tracking(local(c.spec), item("0/raw-0", true)), oil(), ""
		if c.change != nil {
			c.change(&tenants[0])
		}
		for _, task := range subject.Tasks(subject.Plan(t.Context(), tenants, cluster{}), func(string) bool { return !c.gone }) {
			got += fmt.Sprint(len(task.Wanted), len(task.Stale), len(task.Frozen))
		}
		if got != c.want {
			t.Errorf("%s: wanted, stale and frozen are %q, want %q", name, got, c.want)
		}
	}
}

func TestCheck(t *testing.T) {
	for spec, want := range map[string][2]int{
		entry(`rawItems: [` + rawMap("x", "{{ namespace }}{{") + `], ` + generator("{{ .tenant }}")): {0, 0},
		entry(`rawItems: [` + rawMap("x", "{{ .Values }}") + `]`):                                    {0, 1},
		entry(generator(`{{ env "HOME" }}`)):                                                         {1, 0},
		entry(`namespaceSelector: {matchLabels: {"a b": c}}`):                                        {1, 0},
		`serviceAccount: {name: "x:y", namespace: "a:b"}`:                                            {2, 0},
		`scope: None, ` + entry(onlyB):                                                               {0, 1},
	} {
		if got := replication.Check(global(spec).Global); [2]int{len(got.Problems), len(got.Warnings)} != want {
			t.Errorf("%s: got %+v, want %v problems and warnings", spec, got, want)
		}
	}
}

func TestWhatIsReadForOneTargetIsBounded(t *testing.T) {
	subject, megabyte := local(entry(`context: {resources: [{apiVersion: v1, kind: ConfigMap, namespace: a}]}, `+generator(""))), strings.Repeat("x", 1<<20)
	for count, want := range map[int][]string{40: nil, 50: {"more than 48 MiB", "left as it is, since the namespace a has passed a limit"}} {
		sources := clusterOf(slices.Repeat([]string{"namespace: a, name: x"}, count)...)
		for _, source := range sources {
			source.Object["data"] = megabyte
		}
		failures := subject.Plan(t.Context(), oil(), sources).Failures
		if !slices.EqualFunc(failures, want, says) {
			t.Errorf("%d MiB: got %v, want %q", count, failures, want)
		}
	}
}

func TestAPlanEndsWithItsContextAndPrunesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, items := range []string{generator(`{{ genPrivateKey "dsa" }}`), `rawItems: [` + rawMap("x", "") + `]`} {
		subject := tracking(local(entry(items)), item("0/raw-0", true))
		plan := subject.Plan(ctx, oil(), cluster{})
		if !says(errors.Join(plan.Failures...), "context canceled") || len(plan.Items) > 0 {
			t.Errorf("got %v and %d items", plan.Failures, len(plan.Items))
		}
		if tasks := subject.Tasks(plan, everywhere); len(tasks) != 1 || len(tasks[0].Stale) > 0 {
			t.Errorf("got the tasks %+v", tasks)
		}
	}
}
