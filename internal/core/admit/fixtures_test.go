package admit_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/admit"
	"github.com/tenure-project/tenure/internal/core/hostname"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// base is in every cluster: alice owns oil, bob owns gas, and each Tenant has one namespace. A later object replaces
// an earlier one of its name, and the UID of each is its name.
var base = []string{
	configuration(``),
	tenant(``),
	`Tenant gas {spec: {owners: [{kind: User, name: bob}]}}`,
	member("oil-a", "oil", ``), member("gas-a", "gas", ``), `Namespace plain {}`,
}

// configuration spells the active one, with more fields of its spec.
func configuration(spec string) string {
	return `CapsuleConfiguration default {status: {defaultPodSecurity: "privileged"},
		spec: {users: [{kind: Group, name: tenants}], administrators: [{kind: User, name: admin}], ` + spec + `}}`
}

// onServerWith spells it on an API server with another default Pod Security level.
func onServerWith(level string) string {
	return strings.Replace(configuration(``), "privileged", level, 1)
}

// tenant spells the Tenant oil, with more fields of its spec.
func tenant(spec string) string {
	return `Tenant oil {spec: {owners: [{kind: User, name: alice}], ` + spec + `}}`
}

// member spells a Tenant's namespace, with more labels.
func member(name, tenant, labels string) string {
	return fmt.Sprintf(`Namespace %s {metadata: {labels: {capsule.clastix.io/tenant: %[2]s, %s},
		ownerReferences: [{apiVersion: capsule.clastix.io/v1beta2, kind: Tenant, name: %[2]s, uid: %[2]s}]}}`, name, tenant, labels)
}

// The callers. An outsider is anyone whom the configuration does not name: olga has every right, and gus only a RoleBinding.
var (
	alice     = authenticationv1.UserInfo{Username: "alice", Groups: []string{"tenants"}}
	bob       = authenticationv1.UserInfo{Username: "bob", Groups: []string{"tenants"}}
	admin     = authenticationv1.UserInfo{Username: "admin"}
	outsider  = authenticationv1.UserInfo{Username: "olga"}
	guest     = authenticationv1.UserInfo{Username: "gus"}
	manager   = authenticationv1.UserInfo{Username: "system:serviceaccount:tenure-system:tenure"}
	collector = authenticationv1.UserInfo{Username: tenancy.GarbageCollector, Groups: []string{tenancy.KubeSystemAccounts}}
)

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
	for namespaced, kinds := range map[bool]string{
		true: "Pod.v1. Service.v1. ConfigMap.v1. Secret.v1. Event.v1. PersistentVolumeClaim.v1. ResourceQuota.v1. Deployment.v1.apps " +
			"Ingress.v1.networking.k8s.io Widget.v1.example.com Gateway.v1.gateway.networking.k8s.io " +
			"ResourceClaim.v1.resource.k8s.io ResourceClaimTemplate.v1.resource.k8s.io Lease.v1.coordination.k8s.io " +
			"HTTPRoute.v1.gateway.networking.k8s.io GRPCRoute.v1.gateway.networking.k8s.io TLSRoute.v1.gateway.networking.k8s.io " +
			"ListenerSet.v1.gateway.networking.k8s.io Route.v1.route.openshift.io",
		false: "Node.v1. PersistentVolume.v1. StorageClass.v1.storage.k8s.io PriorityClass.v1.scheduling.k8s.io " +
			"RuntimeClass.v1.node.k8s.io IngressClass.v1.networking.k8s.io GatewayClass.v1.gateway.networking.k8s.io " +
			"DeviceClass.v1.resource.k8s.io CustomResourceDefinition.v1.apiextensions.k8s.io",
	} {
		for spelled := range strings.FieldsSeq(kinds) {
			kind, _ := schema.ParseKindArg(spelled)
			plural, _ := meta.UnsafeGuessKindToResource(*kind)
			add(*kind, plural.Resource, namespaced)
		}
	}
	return served.New(all)
}()

// object is spelled "KIND [NAMESPACE/]NAME {YAML}".
type object struct {
	resource metav1.APIResource
	*unstructured.Unstructured
}

func parse(t *testing.T, spelled string) object {
	t.Helper()
	parts := strings.SplitN(strings.Join(strings.Fields(spelled), " "), " ", 3)
	i := slices.IndexFunc(resources.All(), func(resource metav1.APIResource) bool { return resource.Kind == parts[0] })
	o := object{resources.All()[i], &unstructured.Unstructured{}}
	must(t, yaml.Unmarshal([]byte(parts[2]), &o.Object))
	namespace, name := path.Split(parts[1])
	o.SetGroupVersionKind(served.KindOf(o.resource))
	o.SetNamespace(strings.TrimSuffix(namespace, "/"))
	o.SetName(name)
	o.SetUID(types.UID(name))
	return o
}

func (o object) json() []byte {
	encoded, _ := json.Marshal(o.Object)
	return encoded
}

func as[T any](o object, into T) T {
	_ = json.Unmarshal(o.json(), into)
	return into
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// cluster is a model with the objects behind it, and the admit.Cluster over those.
type cluster struct {
	state   *model.Model
	objects []object
}

func newCluster(t *testing.T, settings model.ManagerSettings, objects []string) *cluster {
	t.Helper()
	settings.Namespace, settings.ServiceAccount = "tenure-system", "tenure"
	c := &cluster{state: model.New(model.Manager, model.Settings{Manager: settings})}
	for _, spelled := range slices.Concat(base, objects) {
		o := parse(t, spelled)
		c.objects = append(slices.DeleteFunc(c.objects, func(earlier object) bool {
			return earlier.GetKind() == o.GetKind() && earlier.GetNamespace() == o.GetNamespace() && earlier.GetName() == o.GetName()
		}), o)
		if kind := model.KindNamed(o.GroupVersionKind().GroupKind()); kind != nil && kind.Set != nil {
			kind.Set(c.state, as(o, kind.New()))
		}
	}
	return c
}

func all[T any](c *cluster, kind string, wanted func(object) bool) (found []T) {
	for _, o := range c.objects {
		if o.GetKind() == kind && wanted(o) {
			found = append(found, *as(o, new(T)))
		}
	}
	return found
}

func named[T any](c *cluster, kind, name string) *T {
	if found := all[T](c, kind, func(o object) bool { return o.GetName() == name }); len(found) > 0 {
		return &found[0]
	}
	return nil
}

func (c *cluster) Tenants() []string { return c.state.TenantNames() }

func (c *cluster) Served() served.Resources { return resources }

func (c *cluster) Metadata(name schema.GroupResource, className string) *metav1.ObjectMeta {
	resource, _ := resources.Find(served.ByResource(name))
	if class := named[metav1.PartialObjectMetadata](c, resource.Kind, className); class != nil {
		return &class.ObjectMeta
	}
	return nil
}

func (c *cluster) PriorityClass(name string) *schedulingv1.PriorityClass {
	return named[schedulingv1.PriorityClass](c, "PriorityClass", name)
}

func (c *cluster) Volume(name string) *corev1.PersistentVolume {
	return named[corev1.PersistentVolume](c, "PersistentVolume", name)
}

func (c *cluster) Namespace(name string) *corev1.Namespace {
	return named[corev1.Namespace](c, "Namespace", name)
}

func (c *cluster) Object(kind schema.GroupVersionKind, _, name string) *unstructured.Unstructured {
	return named[unstructured.Unstructured](c, kind.Kind, name)
}

func (c *cluster) ResourceQuotas(namespace string) []corev1.ResourceQuota {
	return all[corev1.ResourceQuota](c, "ResourceQuota", func(o object) bool { return o.GetNamespace() == namespace })
}

func (c *cluster) ResourcePools() []v1beta2.ResourcePool {
	return all[v1beta2.ResourcePool](c, "ResourcePool", func(object) bool { return true })
}

func (c *cluster) GlobalResourceQuota(name string) *v1beta2.GlobalResourceQuota {
	return named[v1beta2.GlobalResourceQuota](c, "GlobalResourceQuota", name)
}

func (c *cluster) Used(b *budget.Budget, targets []budget.Target) corev1.ResourceList {
	stored, _ := b.Evaluator.Tally(context.Background(), c.counted(b.Scope, targets), time.Time{})
	return quota.Ledger{}.Used(stored)
}

func (c *cluster) Trackers(key replication.Key) (trackers []replication.Replication) {
	for _, o := range c.objects {
		if kind := model.KindNamed(o.GroupVersionKind().GroupKind()); kind != nil {
			r := replication.Of(as(o, kind.New()))
			if r.Spec != nil && r.Tracks(key, func(v1beta2.ProcessedItem) bool { return true }) {
				trackers = append(trackers, r)
			}
		}
	}
	return trackers
}

// Allows lets gitops update Tenants, olga and the administrator do all else, and everyone impersonate the account "open" and list all but Secrets.
func (c *cluster) Allows(user authenticationv1.UserInfo, attributes authorizationv1.ResourceAttributes) bool {
	if attributes.Verb == "update" && attributes.Resource == "tenants" {
		return user.Username == "gitops"
	}
	return user.Username == outsider.Username || user.Username == admin.Username || attributes.Name == "open" ||
		attributes.Verb == "list" && attributes.Resource != "secrets"
}

func (c *cluster) Hostnames(host string) (uses []hostname.Use) {
	for _, o := range c.objects {
		uses = append(uses, hostname.UsesOf(o.GroupVersionKind(), o.json())...)
	}
	return slices.DeleteFunc(uses, func(use hostname.Use) bool { return !hostname.Overlaps(host, use.Text) })
}

func (c *cluster) Hold(name string) tenancy.Hold {
	return tenancy.Hold{Lease: named[coordinationv1.Lease](c, "Lease", tenancy.HoldPrefix+name)}
}

func (c *cluster) counted(scope budget.Scope, targets []budget.Target) (objects []metav1.Object) {
	for _, target := range targets {
		for _, o := range c.objects {
			if o.GetKind() != target.Kind || !scope.Covers(c.state.Namespace(cmp.Or(o.GetNamespace(), o.GetName()))) {
				continue
			}
			if target.Form == budget.Unstructured {
				objects = append(objects, as(o, &unstructured.Unstructured{}))
			} else {
				objects = append(objects, as(o, policy.NewObject(o.GroupVersionKind().GroupKind())))
			}
		}
	}
	return objects
}

// test is one request and its outcome. Without old it is a create, and without new a delete.
type test struct {
	// cluster has the objects beyond the base.
	cluster  []string
	settings model.ManagerSettings
	// user is alice unless it is set.
	user                  authenticationv1.UserInfo
	old, new, subresource string
	// change edits the request before it is decoded.
	change func(*admit.Request)

	// denied is part of the message, or "" for an admitted request. warned is part of a warning, or "" for none.
	denied, warned string
	// stored is YAML that the object must contain after mutation, with null for what it must lack.
	stored string
	// events has the reasons of the events, and reserves the titles of the budgets that are charged. nil checks neither.
	events, reserves []string
}

// run sends each request through mutation, validation and its reservations, as the API server and the webhook do.
func run(t *testing.T, tests map[string]test) {
	t.Helper()
	for name, test := range tests {
		t.Run(name, test.check)
	}
}

func (test test) check(t *testing.T) {
	result, mutated := test.send(t)
	if got := result.Message(); (got == "") != (test.denied == "") || !strings.Contains(got, test.denied) {
		t.Errorf("denied with %q, want %q", got, test.denied)
	}
	if got := strings.Join(result.WarningTexts(), "\n"); (got == "") != (test.warned == "") || !strings.Contains(got, test.warned) {
		t.Errorf("warned of %q, want %q", got, test.warned)
	}
	if test.stored != "" {
		wanted, err := yaml.YAMLToJSON([]byte(strings.Join(strings.Fields(test.stored), " ")))
		must(t, err)
		if merged, err := jsonpatch.MergePatch(mutated, wanted); err != nil || !jsonpatch.Equal(merged, mutated) {
			t.Errorf("stored %s, want it to have %s (%v)", mutated, wanted, err)
		}
	}
	var events, reserves []string
	for _, event := range result.Events() {
		events = append(events, event.Reason)
	}
	for _, r := range result.Reservations {
		if r.Grows && result.Reserves() {
			reserves = append(reserves, r.Title)
		}
	}
	if test.events != nil && !slices.Equal(events, test.events) || test.reserves != nil && !slices.Equal(reserves, test.reserves) {
		t.Errorf("got the events %q and the reservations %q, want %q and %q", events, reserves, test.events, test.reserves)
	}
}

func (test test) send(t *testing.T) (_ *admit.Result, mutated []byte) {
	t.Helper()
	c, o := newCluster(t, test.settings, test.cluster), parse(t, cmp.Or(test.new, test.old))
	request := &admit.Request{
		Kind: o.GroupVersionKind(), Resource: served.NameOf(o.resource).GroupResource(), Version: o.resource.Version,
		Subresource: test.subresource, Namespace: o.GetNamespace(), User: test.user, GeneratedName: o.GetGenerateName() + "xxxxx",
		Cordoned: tenancy.IsCordoned(c.state.Namespace(o.GetNamespace())), Time: time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC),
	}
	if test.user.Username == "" {
		request.User = alice
	}
	if test.old != "" {
		request.OldJSON = parse(t, test.old).json()
	}
	if test.new != "" {
		request.NewJSON = o.json()
	}
	if test.change != nil {
		test.change(request)
	}
	must(t, request.Decode())
	result, err := admit.Mutate(c.state, c, request)
	must(t, err)
	if !result.Allowed() {
		return result, request.NewJSON
	}
	warnings := result.Warnings
	if len(result.Patch) > 0 {
		encoded, _ := json.Marshal(result.Patch)
		patch, err := jsonpatch.DecodePatch(encoded)
		must(t, err)
		request.NewJSON, err = patch.Apply(request.NewJSON)
		must(t, errors.Join(err, request.Decode()))
	}
	builtin, err := admit.Builtin(c.state, c, request)
	must(t, err)
	if !builtin.Allowed() || len(builtin.PodViolations) > 0 {
		return builtin, request.NewJSON
	}
	result, err = admit.Validate(c.state, c, request)
	must(t, err)
	result.Warnings = append(warnings, result.Warnings...)
	var violations []policy.Violation
	for _, r := range result.Reservations {
		if r.Grows {
			_, err := r.AddTo(context.Background(), nil, c.counted(r.Scope, r.Targets), time.Time{})
			violations = append(violations, r.Violations(err)...)
		}
	}
	result.Reserved(violations)
	return result, request.NewJSON
}
