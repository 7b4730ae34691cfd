package effects_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tenure-project/tenure/internal/core/tenancy"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/effects"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/test/scenario"
)

var seeds = flag.Uint64("seeds", 150, "how many changes the properties are tried on")

// fields has values for each field of a Tenant that limits anything. No two of one field mean the same.
var fields = map[string][]string{
	"containerRegistries": {"{allowed: [a.example]}", "{allowed: [a.example, b.example]}", "{allowedRegex: '^b'}"},
	"imagePullPolicies":   {"[Always]", "[Always, IfNotPresent]"},
	"isolation": {
		"{podSecurity: privileged}", "{podSecurity: restricted}", "{network: Tenant}", "{network: Namespace}", "{allow: [ExternalIPs]}",
		"{allow: [SystemPriorityClasses]}", "{allow: [SharedHostnames]}", "{allow: [SelectorLabels]}",
	},
	"nodeSelector":    {"{pool: a}", "{pool: b}"},
	"priorityClasses": {"{allowed: [low]}", "{allowedRegex: '^system-.*$'}", "{default: low}"},
	"runtimeClasses":  {"{allowed: [gvisor]}", "{}"},
	"storageClasses":  {"{allowed: [fast]}", "{allowed: [fast, slow]}", "{matchLabels: {tier: a}}"},
	"deviceClasses":   {"{allowed: [gpu]}"},
	"gatewayOptions":  {"{allowedClasses: {allowed: [inner]}}"},
	"ingressOptions": {
		"{allowedHostnames: {allowed: [a.example]}}", "{allowWildcardHostnames: true}", "{allowedClasses: {allowed: [inner]}}",
		"{hostnameCollisionScope: Tenant}",
	},
	"serviceOptions": {
		"{allowedServices: {nodePort: false}}", "{allowedServices: {loadBalancer: false}}", "{externalIPs: {allowed: [10.0.0.0/8]}}",
		"{forbiddenLabels: {denied: [debug]}}", "{forbiddenAnnotations: {denied: [debug]}}", "{additionalMetadata: {labels: {a: b}}}",
	},
	"podOptions": {"{additionalMetadata: {annotations: {a: b}}}"},
	"namespaceOptions": {
		"{quota: 5}", "{quota: 9}", "{forbiddenLabels: {denied: [debug]}}", "{forbiddenAnnotations: {denied: [debug]}}", "{managedMetadataOnly: true}",
		"{requiredMetadata: {labels: {team: ''}}}", "{additionalMetadata: {labels: {env: prod}}}",
		"{additionalMetadataList: [{namespaceSelector: {matchLabels: {env: test}}, labels: {a: b}}]}",
	},
	"resourceQuotas":    {"{items: [{hard: {cpu: 1}}]}", "{items: [{hard: {cpu: 2}}]}", "{scope: Namespace, items: [{hard: {cpu: 1}}]}"},
	"limitRanges":       {"{items: [{limits: [{type: Container, max: {cpu: 1}}]}]}", "{items: [{limits: [{type: Container, min: {cpu: 1}}]}]}"},
	"networkPolicies":   {"{items: [{podSelector: {}}]}", "{items: [{podSelector: {}, egress: [{ports: [{port: 53}]}]}]}"},
	"forceTenantPrefix": {"true"}, "cordoned": {"true"}, "preventDeletion": {"true"}, "deletionPolicy": {"Delete"},
	"namespaces":             {"[{name: shop-new}]", "[{name: shop-other}]"},
	"permissions":            {"{matchOwners: [{matchLabels: {team: a}}]}"},
	"additionalRoleBindings": {"[{clusterRoleName: view, subjects: [{kind: User, name: bob}]}]"},
}

var enforcements = []string{
	"workloads: {registries: [{exp: '^a\\.example/'}]}", "workloads: {registries: [{exp: ':latest$'}]}",
	"workloads: {registries: [{exact: ['b.example/web:1'], negate: true}]}", "workloads: {registries: [{exp: '^a', policy: [Always]}]}",
	"workloads: {registries: [{exact: ['a.example/web:1']}]}",
	"workloads: {targets: [pod/initcontainers], registries: [{exp: '^b'}]}", "workloads: {qosClasses: [BestEffort]}",
	"workloads: {resources: {requests: {cpu: {policy: Default, value: 1}}}}", "workloads: {schedulers: [{exact: [default-scheduler]}]}",
	"services: {types: [NodePort]}", "services: {externalIPs: {cidrs: [10.0.0.0/8]}}", "services: {externalIPs: {cidrs: [10.1.0.0/16]}}",
	"ingress: {types: [Ingress], hostnames: [{exact: [a.example]}]}", "ingress: {types: [Ingress], hostnames: [{exp: 'example$'}]}",
	"metadata: [{kinds: [Pod], labels: {debug: {values: [{exact: ['on']}]}}}]", "metadata: [{kinds: ['*'], labels: {'de*': {values: [{exp: '^o'}]}}}]",
	"metadata: [{kinds: [Pod, Service], labels: {team: {required: true}}}]", "metadata: [{kinds: [Pod], labels: {team: {default: a}}}]",
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

// draft is a Tenant's spec in parts.
type draft struct {
	fields map[string]string
	rules  []string
}

func drawRule(random *rand.Rand) string {
	selector := pick(random, "", "", "namespaceSelector: {matchLabels: {env: prod}}, ", "namespaceSelector: {matchLabels: {env: test}}, ",
		"namespaceSelector: {matchExpressions: [{key: env, operator: DoesNotExist}]}, ")
	if random.IntN(8) == 0 {
		return fmt.Sprintf("{%squota: [{name: q%d, hard: {pods: %d}}]}", selector, random.IntN(1000), 1+random.IntN(3))
	}
	return fmt.Sprintf("{%s%senforce: {action: %s, %s}}", selector, pick(random, "", "", "", "audience: [{kind: Custom, name: CapsuleUser}], "),
		pick(random, "allow", "allow", "deny"), enforcements[random.IntN(1+random.IntN(len(enforcements)))])
}

func (d draft) changed(random *rand.Rand) draft {
	d = draft{maps.Clone(d.fields), slices.Clone(d.rules)}
	name, i := pick(random, slices.Sorted(maps.Keys(fields))...), random.IntN(len(d.rules)+1)
	switch choice := random.IntN(6); {
	case choice == 0:
		d.fields[name] = pick(random, fields[name]...)
	case choice == 1 && len(d.fields) > 0:
		delete(d.fields, pick(random, slices.Sorted(maps.Keys(d.fields))...))
	case choice == 2 && i < len(d.rules):
		d.rules = slices.Delete(d.rules, i, i+1)
	case choice == 3:
		random.Shuffle(len(d.rules), func(i, j int) { d.rules[i], d.rules[j] = d.rules[j], d.rules[i] })
	default:
		d.rules = slices.Insert(d.rules, i, drawRule(random))
	}
	return d
}

func (d draft) String() string {
	text := "rules: [" + strings.Join(d.rules, ", ") + "]"
	for _, name := range slices.Sorted(maps.Keys(d.fields)) {
		text += ", " + name + ": " + d.fields[name]
	}
	return tenant("shop", text)
}

func requests(t *testing.T) []client.Object {
	t.Helper()
	var documents []string
	add := func(kind, labels, spec string) {
		documents = append(documents, fmt.Sprintf("{apiVersion: %s, metadata: {name: r%d, labels: {%s}}, spec: {%s}}", kind, len(documents), labels, spec))
	}
	for _, image := range []string{"a.example/web:1", "a.example/web:latest", "b.example/web:1", "c.example/web:1"} {
		add("v1, kind: Pod", "team: a", "containers: [{name: c, image: '"+image+"'}]")
		add("v1, kind: Pod", "debug: 'on'", "initContainers: [{name: i, image: '"+image+"'}], containers: [{name: c, image: 'a.example/web:1'}]")
	}
	for _, extra := range []string{"hostPID: true", "priorityClassName: system-node-critical", "priorityClassName: low", "nodeSelector: {pool: a}"} {
		add("v1, kind: Pod", "team: a", extra+", containers: [{name: c, image: 'a.example/web:1', imagePullPolicy: Always}]")
	}
	for _, spec := range []string{"type: NodePort", "type: LoadBalancer", "externalIPs: [10.1.0.1]", "externalIPs: [10.2.0.1]", "externalIPs: [192.0.2.1]"} {
		add("v1, kind: Service", "team: a", spec)
	}
	add("v1, kind: Service", "debug: 'off'", "")
	for _, host := range []string{"a.example", "b.example", "'*.example'"} {
		add("networking.k8s.io/v1, kind: Ingress", "", "rules: [{host: "+host+"}]")
	}
	add("v1, kind: PersistentVolumeClaim", "", "storageClassName: slow")
	return scenario.Read(t, strings.Join(documents, "\n---\n"))
}

// observe returns the verdicts on requests, the quotas over each namespace and the limits that are generated in it.
func observe(s *snapshot.Snapshot, requests []client.Object) (admitted map[string]bool, held map[string]bool) {
	admitted, held = map[string]bool{}, map[string]bool{}
	contents := s.Contents()
	for _, name := range s.Members(s.Tenant("shop")) {
		for _, request := range requests {
			policy.Default(request)
			resource, _ := s.Resources.Find(served.ByKind(snapshot.KeyOf(request).GroupKind))
			write := snapshot.Write{Resource: resource, Namespace: name, New: snapshot.Encode(request)}
			for _, write.Caller = range []tenancy.Caller{snapshot.Owner, snapshot.Administrator} {
				admitted[fmt.Sprint(write.Caller.Name, " in ", name, ": ", string(write.New))] = s.Admit(write).Allowed()
			}
		}
		tightest := map[string]int64{}
		for _, b := range s.Budgets.Covering(s.Namespace(name)) {
			for resource, limit := range b.Limits {
				tightest[string(resource)] = min(cmp.Or(tightest[string(resource)], limit.Value()), limit.Value())
			}
		}
		held[fmt.Sprint(name, tightest)] = true
		for _, content := range contents[name] {
			if kind := snapshot.KeyOf(content).Kind; kind == "NetworkPolicy" || kind == "LimitRange" || kind == "ResourceQuota" {
				held[string(snapshot.Encode(content.Object))] = true
			}
		}
	}
	return admitted, held
}

func TestNoChangeGoesUnseen(t *testing.T) {
	probes, seen := requests(t), map[string]int{}
	// The diff is not told of the namespaces that are observed, and must think of them by itself.
	namespaces := []string{namespace("shop-a", inShop), namespace("shop-b", inShop+", env: prod"), namespace("shop-c", inShop+", env: test")}
	for seed := range *seeds {
		random, before := rand.New(rand.NewPCG(seed, 0)), draft{fields: map[string]string{}}
		for range random.IntN(10) {
			before = before.changed(random)
		}
		after := before.changed(random)
		admittedBefore, heldBefore := observe(snapshotOf(t, append(namespaces, before.String())...), probes)
		admittedAfter, heldAfter := observe(snapshotOf(t, append(namespaces, after.String())...), probes)
		old, updated := snapshotOf(t, before.String()), snapshotOf(t, after.String())
		access := query.Diff(old, updated)
		found := effects.Between(old, updated, access)
		differs, empty := !maps.Equal(admittedBefore, admittedAfter) || !maps.Equal(heldBefore, heldAfter), len(found)+len(access.Added)+len(access.Removed) == 0
		seen[fmt.Sprint("differs ", differs, ", empty ", empty)]++
		if differs && empty {
			t.Errorf("seed %d: the diff is empty from\n%s\nto\n%s", seed, before, after)
		}
		for request, admitted := range admittedAfter {
			if admitted && !admittedBefore[request] && len(access.Added) == 0 && !slices.ContainsFunc(found, effects.Effect.Risky) {
				t.Fatalf("seed %d: nothing is said to loosen from\n%s\nto\n%s\nalthough this is now admitted: %s\n%v", seed, before, after, request, found)
			}
		}
	}
	t.Log(seen)
	if seen["differs true, empty false"] == 0 || seen["differs false, empty true"] == 0 {
		t.Error("want changes with an effect, and changes without")
	}
}

func TestEveryFieldOfATenantShows(t *testing.T) {
	// Other tests have these.
	elsewhere := []string{"owners", "rules", "data", "className"}
	for field := range reflect.TypeFor[v1beta2.TenantSpec]().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); fields[name] == nil && !slices.Contains(elsewhere, name) {
			t.Errorf("spec.%s needs values in this test, and a place in a profile", name)
		}
	}
	for name, values := range fields {
		snapshots := []*snapshot.Snapshot{snapshotOf(t, tenant("shop", ""))}
		for _, value := range values {
			updated := snapshotOf(t, tenant("shop", name+": "+value))
			for _, old := range snapshots {
				if access := query.Diff(old, updated); len(between(old, updated))+len(access.Added)+len(access.Removed) == 0 {
					t.Errorf("%s: %s is no change from %+v", name, value, old.Tenant("shop").Spec)
				}
			}
			snapshots = append(snapshots, updated)
		}
	}
}
