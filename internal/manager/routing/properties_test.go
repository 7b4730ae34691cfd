package routing_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	registration "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission/plugin/webhook"
	"k8s.io/apiserver/pkg/authentication/user"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/admit"
	"github.com/tenure-project/tenure/internal/core/hostname"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/manager/routing"
)

func TestEveryRequestThatAdmissionActsOnMeetsOneWebhook(t *testing.T) {
	reached := map[string]bool{}
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		for _, resource := range resources.All() {
			for range 3 {
				r := c.drawRequest(t, resource)
				reached["mutating "+c.checkMutation(t, r)], reached["validating "+c.checkValidation(t, r)] = true, true
			}
		}
	})
	// Without this, the generators could stop producing denials and the property would hold of nothing.
	for name := range strings.SplitSeq("mutating all,mutating defaults,mutating labels,mutating namespaces,mutating pods,mutating tenants,"+
		"mutating volumes,validating bindings,validating pods,"+
		"validating all,validating cordoned,validating cordoned-all,validating guarded,validating managed,validating metered,"+
		"validating metered-cluster,validating namespaces,validating nodes,validating promotions,validating replicated,"+
		"validating tenants,validating resourcepoolclaims", ",") {
		if !reached[name] && !t.Failed() {
			t.Errorf("admission acted on no request through %s", name)
		}
	}
}

// checkMutation returns the name of the webhook, if admission patches the request.
func (c *cluster) checkMutation(t *rapid.T, r *admit.Request) string {
	hook := c.server.called(t, c.server.mutating, r)
	result, err := admit.Mutate(c.model, c, r)
	must(t, err)
	if len(result.Patch) == 0 && result.Allowed() {
		return ""
	}
	if hook == nil {
		t.Fatalf("%s meets no webhook, but would be patched with %v", describe(r), result.Patch)
	}
	return strings.Split(hook.GetName(), ".")[0]
}

// checkValidation returns the name of the webhook, if admission denies the request or a budget could.
func (c *cluster) checkValidation(t *rapid.T, r *admit.Request) string {
	hook := c.server.called(t, c.server.validating, r)
	if hook != nil && r.Cordoned != (*hook.GetClientConfig().URL == routing.CordonedPath) {
		t.Fatalf("%s is sent to %s", describe(r), *hook.GetClientConfig().URL)
	}
	result, err := admit.Validate(c.model, c, r)
	must(t, err)
	if result.Allowed() && !slices.ContainsFunc(result.Reservations, func(r budget.Reservation) bool { return r.Grows }) {
		return ""
	}
	if hook == nil {
		t.Fatalf("%s meets no webhook, but would be denied or charged: %s", describe(r), result.Message())
	}
	kind := model.KindNamed(r.Kind.GroupKind())
	if *hook.GetFailurePolicy() != registration.Fail && (kind == nil || !kind.Webhook.FailOpen) {
		t.Fatalf("%s meets %s, which fails open, but would be denied or charged: %s", describe(r), hook.GetName(), result.Message())
	}
	return strings.Split(hook.GetName(), ".")[0]
}

func TestWebhookNamesAreDistinct(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawCluster(t).server
		for _, hooks := range [][]webhook.WebhookAccessor{s.mutating, s.validating} {
			seen := map[string]bool{}
			for _, hook := range hooks {
				if seen[hook.GetName()] {
					t.Fatalf("two webhooks are named %s", hook.GetName())
				}
				seen[hook.GetName()] = true
			}
		}
	})
}

func TestNoRuleOnClusterScopedResourcesHasAWildcard(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawCluster(t).server
		for _, hook := range slices.Concat(s.mutating, s.validating) {
			for _, rule := range hook.GetRules() {
				names := strings.Join(slices.Concat(rule.APIGroups, rule.APIVersions, rule.Resources), " ")
				if *rule.Scope != registration.NamespacedScope && strings.Contains(names, "*") {
					t.Fatalf("%s has the rule %s, with the scope %s", hook.GetName(), names, *rule.Scope)
				}
			}
		}
	})
}

const manager = "system:serviceaccount:tenure-system:tenure"

var callers = []authenticationv1.UserInfo{
	{Username: "alice", Groups: []string{"tenants"}},
	{Username: "bob", Groups: []string{"tenants"}},
	{Username: "alice", Groups: []string{"tenants", tenancy.TenantReplications}},
	{Username: "admin"},
	{Username: "outsider"},
	{Username: manager},
	{Username: user.APIServerUser},
	{Username: user.KubeControllerManager},
	{Username: user.KubeScheduler},
	{Username: "system:node:a", Groups: []string{user.NodesGroup}},
	{Username: tenancy.GarbageCollector, Groups: []string{tenancy.KubeSystemAccounts}},
	{Username: admit.NamespaceController, Groups: []string{tenancy.KubeSystemAccounts}},
	{Username: "system:serviceaccount:kube-system:other", Groups: []string{tenancy.KubeSystemAccounts}},
}

// bodies has, by kind, fields that the policies below deny or change, or that are invalid in themselves.
var bodies = map[string]string{
	"Pod":                   `{spec: {containers: [{name: a, image: nginx, resources: {requests: {cpu: 1}}}]}}`,
	"Service":               `{spec: {type: NodePort, externalIPs: [192.0.2.1]}}`,
	"PersistentVolumeClaim": `{spec: {volumeName: foreign}}`,
	"Ingress":               `{spec: {rules: [{host: "*.example", http: {paths: [{path: /}]}}]}}`,
	"PersistentVolume":      `{spec: {claimRef: {namespace: a, name: a, uid: a}}}`,
	"RoleBinding":           `{subjects: [{kind: User, name: "system:anonymous"}]}`,
	"HTTPRoute":             `{spec: {hostnames: [a.example]}}`,
	"Deployment":            `{spec: {replicas: 2, template: {spec: {containers: [{name: a, image: nginx}]}}}}`,
	"Tenant":                `{spec: {preventDeletion: true, owners: [{kind: ServiceAccount, name: a}]}}`,
	"TenantOwner":           `{spec: {kind: ServiceAccount, name: a}}`,
	"CapsuleConfiguration":  `{spec: {protectedNamespaceRegex: "("}}`,
	"RuleStatus":            `{spec: [{enforce: {metadata: [{}]}}]}`,
	"ResourcePool":          `{spec: {selectors: [{matchLabels: {}}], quota: {hard: {pods: -1}}}}`,
	"ResourcePoolClaim":     `{spec: {claim: {pods: -1}}, status: {conditions: [{type: Bound, status: "True"}]}}`,
}

// tenantSpecs are policies, of which a Tenant gets a few.
var tenantSpecs = []string{
	`{spec: {cordoned: true}}`,
	`{spec: {containerRegistries: {allowed: [quay.io]}}}`,
	`{spec: {runtimeClasses: {default: a}}}`,
	`{spec: {nodeSelector: {a: b}}}`,
	`{spec: {podOptions: {additionalMetadata: {labels: {a: b}}}}}`,
	`{spec: {serviceOptions: {allowedServices: {nodePort: false}, additionalMetadata: {labels: {a: b}}}}}`,
	`{spec: {gatewayOptions: {allowedClasses: {default: a}}, ingressOptions: {hostnameCollisionScope: Tenant}}}`,
	`{spec: {namespaceOptions: {quota: 1}, resourceQuotas: {items: [{hard: {pods: 1, secrets: 1}}]}}}`,
	`{metadata: {annotations: {quota.resources.capsule.clastix.io/configmaps._v1: "1"}}}`,
	`{spec: {rules: [{enforce: {action: deny, ingress: {types: [HTTPRoute], hostnames: [{exp: .}]}, workloads: {qosClasses: [Burstable]}}}]}}`,
	`{spec: {rules: [{enforce: {action: allow, metadata: [{kinds: [Secret, Pod], labels: {a: {required: true}}}]}}]}}`,
	`{spec: {rules: [{enforce: {action: allow, metadata: [{apiGroups: ["*"], kinds: ["*"], labels: {a: {required: true, default: b}}}]}}]}}`,
	`{spec: {rules: [{enforce: {metadata: [{apiGroups: [gateway.networking.k8s.io], kinds: [HTTPRoute], labels: {a: {default: b}}}]}}]}}`,
}

// budgets are GlobalCustomQuotas.
var budgets = []string{
	`{spec: {limit: 1, sources: [{kind: ConfigMap, op: count}, {kind: Pod, op: count}, {kind: ServiceAccount, op: count}]}}`,
	`{spec: {limit: 1, sources: [{group: apps, kind: Deployment, op: add, path: .spec.replicas}]}}`,
	`{spec: {limit: 1, sources: [{kind: Node, op: count}, {kind: Namespace, op: count}, {kind: PersistentVolume, op: count}]}}`,
	`{spec: {limit: 1, sources: [{group: capsule.clastix.io, version: v1beta2, kind: TenantResource, op: count}]}}`,
}

var objectLabels = []labels.Set{
	{},
	{"forbidden": "x"},
	{v1beta2.TenantLabel: "oil"},
	{v1beta2.TenantLabel: "gas"},
	{v1beta2.OwnerPromotionLabel: "true"},
	{v1beta2.RulePromotionLabel: "true"},
	{v1beta2.ManagedByLabel: v1beta2.ManagedByController},
	{v1beta2.ManagedByLabel: v1beta2.ByReplications},
	{v1beta2.ManagedByLabel: v1beta2.ByReplications, v1beta2.CreatedByLabel: v1beta2.ByReplications},
}

// subresources are those that carry the whole object, or that admission reads as it would that.
var subresources = map[string][]string{
	"Pod": {"status", "resize", "ephemeralcontainers", "eviction"}, "Deployment": {"status", "scale"},
	"Namespace": {"status", "finalize"}, "Node": {"status"}, "Tenant": {"status"}, "ResourcePoolClaim": {"status"},
}

var resources = func() served.Resources {
	var all []metav1.APIResource
	add := func(kind schema.GroupVersionKind, name string, namespaced bool) {
		all = append(all, metav1.APIResource{
			Group: kind.Group, Version: kind.Version, Kind: kind.Kind, Name: name, Namespaced: namespaced, Verbs: metav1.Verbs{"list"},
		})
	}
	for _, kind := range model.Kinds {
		add(kind.GroupVersionKind, kind.Resource, kind.Namespaced)
	}
	for spelled := range strings.FieldsSeq("Pod.v1. Service.v1. ConfigMap.v1. Secret.v1. Event.v1. PersistentVolumeClaim.v1. " +
		"Node.v1. PersistentVolume.v1. Deployment.v1.apps Ingress.v1.networking.k8s.io Gateway.v1.gateway.networking.k8s.io " +
		"HTTPRoute.v1.gateway.networking.k8s.io") {
		kind, _ := schema.ParseKindArg(spelled)
		plural := strings.Replace(strings.ToLower(kind.Kind)+"s", "sss", "sses", 1)
		add(*kind, plural, kind.Kind != "Node" && kind.Kind != "PersistentVolume")
	}
	return served.New(all)
}()

// cluster has one Tenant and one namespace, which is labelled as the controllers would leave it.
type cluster struct {
	admit.Cluster
	model     *model.Model
	server    *server
	namespace *corev1.Namespace
	// stored is the old object of the request in progress.
	stored *unstructured.Unstructured
}

func drawCluster(t *rapid.T) *cluster {
	r := routing.Routing{
		Manager: manager, LabelObjects: oneIn(t, 4, "--label-objects"), GuardsNodes: oneIn(t, 2, "nodeMetadata"),
		Unlabelled: oneIn(t, 6, "unlabelled"),
	}
	// Trackers says that every object is replicated.
	for _, resource := range resources.All() {
		if !resource.Namespaced {
			r.Replicated = append(r.Replicated, served.NameOf(resource))
		}
	}
	m := model.New(model.Manager, model.Settings{
		Manager: model.ManagerSettings{Namespace: "tenure-system", ServiceAccount: "tenure", LabelObjects: r.LabelObjects},
	})
	config := parse(t, &v1beta2.CapsuleConfiguration{},
		`{spec: {users: [{kind: Group, name: tenants}], administrators: [{kind: User, name: admin}]}}`)
	if r.GuardsNodes {
		parse(t, config, `{spec: {nodeMetadata: {forbiddenLabels: {deniedRegex: .}}}}`)
	}
	m.SetConfiguration(config)

	tenant := parse(t, &v1beta2.Tenant{}, `{metadata: {name: oil, uid: oil}, spec: {owners: [{kind: User, name: alice}]}}`)
	for i, spec := range tenantSpecs {
		if oneIn(t, 4, spec) && (i == 0 || len(tenant.Spec.Rules) == 0) {
			parse(t, tenant, spec)
		}
	}
	m.SetTenant(tenant)
	for i, spec := range budgets {
		if oneIn(t, 4, spec) {
			quota := parse(t, &v1beta2.GlobalCustomQuota{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("q", i)}}, spec)
			model.KindOf(quota).Set(m, quota)
		}
	}
	r.Metered = m.Budgets.Routes(m.Budgets.All(), resources)

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
	if !oneIn(t, 6, "in no Tenant") {
		namespace.OwnerReferences = []metav1.OwnerReference{m.Tenant("oil").OwnerReference()}
		m.Tenant("oil").ApplyMetadata(&namespace.ObjectMeta, nil)
		if !oneIn(t, 4, "waits") {
			m.Isolate(m.Tenant("oil"), &namespace.ObjectMeta)
		}
	}
	if m.Budgets.NeedsLabel(&namespace.ObjectMeta, resources) {
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, v1beta2.BudgetedLabel, "true")
	}
	if r.Unlabelled && oneIn(t, 2, "this one is unlabelled") {
		delete(namespace.Labels, v1beta2.JudgedLabel)
		delete(namespace.Labels, v1beta2.MutatedLabel)
	}
	m.SetNamespace(namespace)
	return &cluster{model: m, server: newServer(t, r, namespace), namespace: namespace}
}

func (c *cluster) drawRequest(t *rapid.T, resource metav1.APIResource) *admit.Request {
	r := &admit.Request{
		Kind: served.KindOf(resource), Resource: schema.GroupResource{Group: resource.Group, Resource: resource.Name},
		Version: resource.Version, SentVersion: resource.Version, User: pick(t, callers, "caller"),
	}
	if resource.Namespaced {
		r.Namespace, r.Cordoned = c.namespace.Name, tenancy.IsCordoned(&c.namespace.ObjectMeta)
	}
	draw := func() *unstructured.Unstructured {
		object := &unstructured.Unstructured{}
		if !oneIn(t, 3, "empty") {
			parse(t, &object.Object, bodies[resource.Kind])
		}
		object.SetGroupVersionKind(r.Kind)
		object.SetName(c.namespace.Name)
		object.SetNamespace(r.Namespace)
		if oneIn(t, 2, "labelled") {
			object.SetLabels(pick(t, objectLabels, "labels"))
		}
		if resource.Kind == "Namespace" && oneIn(t, 2, "member") {
			object.SetLabels(labels.Merge(c.namespace.Labels, object.GetLabels()))
			object.SetOwnerReferences(c.namespace.OwnerReferences)
		}
		return object
	}
	operation := pick(t, []string{"update", "create", "delete"}, "operation")
	if operation != "create" {
		c.stored = draw()
		r.OldJSON, _ = json.Marshal(c.stored)
	}
	if operation != "delete" {
		r.NewJSON, _ = json.Marshal(draw())
	}
	if operation == "update" {
		r.Subresource = pick(t, append([]string{""}, subresources[resource.Kind]...), "subresource")
	}
	if resource.Kind == "Namespace" {
		r.Namespace = c.namespace.Name
	}
	must(t, r.Decode())
	return r
}

func (c *cluster) Served() served.Resources                                 { return resources }
func (c *cluster) Metadata(schema.GroupResource, string) *metav1.ObjectMeta { return nil }
func (c *cluster) PriorityClass(string) *schedulingv1.PriorityClass         { return nil }
func (c *cluster) Volume(string) *corev1.PersistentVolume                   { return nil }
func (c *cluster) Namespace(string) *corev1.Namespace                       { return nil }
func (c *cluster) ResourceQuotas(string) []corev1.ResourceQuota             { return nil }
func (c *cluster) ResourcePools() []v1beta2.ResourcePool                    { return nil }
func (c *cluster) GlobalResourceQuota(string) *v1beta2.GlobalResourceQuota  { return nil }

func (c *cluster) Tenants() []string               { return nil }
func (c *cluster) Hostnames(string) []hostname.Use { return nil }
func (c *cluster) Hold(string) tenancy.Hold        { return tenancy.Hold{} }

func (c *cluster) Allows(authenticationv1.UserInfo, authorizationv1.ResourceAttributes) bool {
	return false
}

func (c *cluster) Object(schema.GroupVersionKind, string, string) *unstructured.Unstructured {
	return c.stored
}

// Trackers says that a replication created whatever is asked about.
func (c *cluster) Trackers(key replication.Key) []replication.Replication {
	tracker := &v1beta2.GlobalTenantResource{}
	item := v1beta2.ProcessedItem{ItemID: v1beta2.ItemID{Group: key.Group, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name}}
	item.Status.Created = true
	tracker.Status.ProcessedItems = append(tracker.Status.ProcessedItems, item)
	return []replication.Replication{replication.Of(tracker)}
}

// pick draws evenly. rapid favours the ends of a range, which would leave most combinations out.
func pick[T any](t *rapid.T, values []T, label string) T {
	index := 0
	for range 7 {
		index *= 2
		if rapid.Bool().Draw(t, label) {
			index++
		}
	}
	return values[index%len(values)]
}

func oneIn(t *rapid.T, n int, label string) bool {
	return pick(t, append(make([]bool, n-1), true), label)
}

func parse[T any](t *rapid.T, into *T, text string) *T {
	must(t, yaml.Unmarshal([]byte(text), into))
	return into
}

func must(t *rapid.T, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func describe(r *admit.Request) string {
	return fmt.Sprintf("the write of %s/%s by %v (cordoned: %t) from %s to %s", r.Resource, r.Subresource, r.User, r.Cordoned, r.OldJSON,
		r.NewJSON)
}
