package policies

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

var seed = flag.Uint64("seed", 1, "chooses the Tenants and manifests that are applied twice")

// mutations are the parts of a Tenant that make admission change an object.
var mutations = []string{
	`nodeSelector: {pool: a}`,
	`priorityClasses: {default: reapplied}`,
	`runtimeClasses: {default: reapplied}`,
	`storageClasses: {default: reapplied, allowed: [other]}`,
	`ingressOptions: {allowedClasses: {default: reapplied}}`,
	`podOptions: {additionalMetadata: {labels: {pod: a}}}`,
	`serviceOptions: {additionalMetadata: {annotations: {service: a}}}`,
	`namespaceOptions: {additionalMetadata: {labels: {team: "{{ tenant.name }}"}, annotations: {team: a}}}`,
	`deletionPolicy: Delete`,
	`rules: [{enforce: {action: allow, workloads: {resources: {requests: {memory: {policy: Default, value: 1Mi}},
		limits: {cpu: {policy: Remove}, memory: {policy: MatchRequest}}}},
		metadata: [{kinds: [ConfigMap, Pod, Namespace], labels: {filled: {default: a}, fixed: {managed: b}}}]}}]`,
}

// manifests has one for each kind that admission changes. Each << a | b >> is one of its choices.
var manifests = map[string][]string{
	"cluster": {
		`{apiVersion: v1, kind: Namespace, metadata: {name: NAME, labels: {capsule.clastix.io/tenant: TENANT, << | own: a >>}}}`,
		`{apiVersion: capsule.clastix.io/v1beta2, kind: Tenant, metadata: {name: NAME-t}, spec: {owners: [{kind: User, name: a}]}}`,
		`{apiVersion: capsule.clastix.io/v1beta2, kind: ResourcePool, metadata: {name: NAME}, spec: {quota: {hard: {services: "9"}},
			config: {defaultsZero: << true | false >>}, defaults: {services: "5"}, selectors: [{matchLabels: {kubernetes.io/metadata.name: NAME}}]}}`,
		`{apiVersion: v1, kind: PersistentVolume, metadata: {name: NAME, labels: {capsule.clastix.io/tenant: TENANT}},
			spec: {storageClassName: unclaimed, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: a.io, volumeHandle: a}}}`,
	},
	"owner": {
		`{apiVersion: v1, kind: Namespace, metadata: {name: NAME-own, labels: {<< | own: a >>}}}`,
		`{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {serviceAccountName: default, automountServiceAccountToken: false,
			nodeSelector: {<< | disk: ssd | pool: a >>}, containers: [{name: a, image: a, resources: {<< | requests: {cpu: 1m} | limits: {cpu: "1"} >>}}]}}`,
		`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}},
			<< | storageClassName: other, >> selector: << {matchLabels: {a: b}} | {matchExpressions: [{key: a, operator: Exists}]} >>}}`,
		`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: b}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80}]}}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {<< | filled: own | fixed: b >>}}}`,
		`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}, spec: {rules: [{host: NAME.example.com}]}}`,
		`{apiVersion: capsule.clastix.io/v1beta2, kind: ResourcePoolClaim, metadata: {name: a}, spec: {claim: {services: "1"}}}`,
		`{apiVersion: capsule.clastix.io/v1beta2, kind: TenantResource, metadata: {name: a}, spec: {resources: []}}`,
	},
}

func choose(random *rand.Rand, manifest string) string {
	for {
		before, rest, found := strings.Cut(manifest, "<<")
		if !found {
			return strings.Join(strings.Fields(manifest), " ")
		}
		choices, after, _ := strings.Cut(rest, ">>")
		each := strings.Split(choices, "|")
		manifest = before + each[random.IntN(len(each))] + after
	}
}

// content returns what kubectl printed of the objects, less what the API server and the controllers keep up by themselves.
func content(t *testing.T, output string) map[string]string {
	t.Helper()
	found := map[string]string{}
	var list unstructured.UnstructuredList
	harness.Must(t, json.Unmarshal([]byte(output), &list))
	for _, object := range list.Items {
		delete(object.Object, "status")
		for _, field := range []string{"resourceVersion", "finalizers", "ownerReferences"} {
			unstructured.RemoveNestedField(object.Object, "metadata", field)
		}
		encoded, err := json.Marshal(object.Object)
		harness.Must(t, err)
		found[object.GetKind()+" "+object.GetName()] = string(encoded)
	}
	return found
}

func TestApplyingAManifestAgainChangesNothing(t *testing.T) {
	t.Parallel()
	cluster.Create(t, &schedulingv1.PriorityClass{ObjectMeta: harness.Named("reapplied"), Value: 7},
		&nodev1.RuntimeClass{ObjectMeta: harness.Named("reapplied"), Handler: "a"})
	for i, commands := range [][2]string{{"apply", "apply"}, {"apply --server-side", "apply --server-side"}, {"create", "replace"}} {
		for j, share := range []float64{1, 0.5} {
			t.Run(fmt.Sprint(commands[1], " ", share), func(t *testing.T) {
				t.Parallel()
				reapply(t, rand.New(rand.NewPCG(*seed, uint64(2*i+j))), share, commands[0], commands[1])
			})
		}
	}
}

// reapply sends manifests to a Tenant that has a share of the mutations, and then sends them twice more.
func reapply(t *testing.T, random *rand.Rand, share float64, first, again string) {
	t.Helper()
	var spec []string
	for _, mutation := range mutations {
		if random.Float64() < share {
			spec = append(spec, mutation)
		}
	}
	m := cluster.NewEmptyTeam(t, harness.WithSpec("{"+strings.Join(spec, ", ")+"}"), func(tenant *v1beta2.Tenant) {
		tenant.Spec.Owners[0].ClusterRoles = []string{"cluster-admin"}
	})
	name := harness.UniqueName(m.Tenant.Name)
	own := &corev1.Namespace{ObjectMeta: harness.Named(name + "-own")}
	harness.Must(t, m.Owner.Create(t.Context(), own))
	for _, part := range []string{"cluster", "owner"} {
		user, file := map[string]*harness.User{"cluster": cluster.Administrator, "owner": m.Owner}[part], filepath.Join(t.TempDir(), "all.yaml")
		var text string
		for _, manifest := range manifests[part] {
			text += "---\n" + strings.NewReplacer("NAME", name, "TENANT", m.Tenant.Name).Replace(choose(random, manifest)) + "\n"
		}
		harness.Must(t, os.WriteFile(file, []byte(text), 0o600))
		kubectl := func(command string) string {
			output, err := user.Kubectl(t, append(strings.Fields(command), "-n", name, "-f", file)...)
			// Her own namespace is there already, so that she may write it.
			if err != nil && (command != "create" || strings.Count(output, "Error") != 1 || !strings.Contains(output, "AlreadyExists")) {
				t.Fatalf("%s under %v: %s\n%s", command, spec, output, text)
			}
			return output
		}
		kubectl(first)
		if part == "owner" && first == "create" {
			kubectl(again)
		}
		cluster.AwaitTenant(t, m.Tenant, name, own.Name)
		cluster.EnsureDefaultAccount(t, name)
		cluster.AwaitState(t, &corev1.ResourceQuota{ObjectMeta: harness.NamedIn(name, "capsule-pool-"+name)}, func() error { return nil })
		before := content(t, kubectl("get -o json"))
		for range 2 {
			kubectl(again)
		}
		harness.WantEqual(t, content(t, kubectl("get -o json")), before)
	}
}
