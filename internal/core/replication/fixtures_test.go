package replication_test

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/replication"
)

type pairs = map[string]string

func parse[T any](text string) *T {
	value := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), value); err != nil {
		panic(err)
	}
	return value
}

func tenantResource(spec string) *v1beta2.TenantResource {
	return parse[v1beta2.TenantResource](`{metadata: {namespace: a, name: local}, spec: {` + spec + `}}`)
}

func local(spec string) replication.Replication { return replication.Of(tenantResource(spec)) }

func global(spec string) replication.Replication {
	return replication.Of(parse[v1beta2.GlobalTenantResource](`{metadata: {name: global}, spec: {` + spec + `}}`))
}

// oil is a Tenant with the namespaces a and b.
func oil() []replication.Tenant {
	return []replication.Tenant{{
		Tenant: parse[v1beta2.Tenant](`{metadata: {name: oil}, status: {owners: [{kind: User, name: zoe, clusterRoles: [view, admin]}]},
          spec: {additionalRoleBindings: [{clusterRoleName: edit, subjects: [{kind: Group, name: ops}, {kind: User, name: zoe}]}]}}`),
		Namespaces: []corev1.Namespace{{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, {ObjectMeta: metav1.ObjectMeta{Name: "b", Labels: pairs{"tier": "prod"}}}},
	}}
}

// cluster serves ConfigMaps, which it holds, and Nodes.
type cluster []unstructured.Unstructured

func clusterOf(metadata ...string) (c cluster) {
	for i, text := range metadata {
		c = append(c, *parse[unstructured.Unstructured](fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {%s}, data: {v: "%d{{namespace}}"}}`, text, i)))
	}
	return c
}

func (cluster) Resource(kind schema.GroupVersionKind) (metav1.APIResource, bool) {
	return metav1.APIResource{Version: "v1", Kind: kind.Kind, Name: strings.ToLower(kind.Kind) + "s", Namespaced: kind.Kind != "Node"},
		kind.Version == "v1" && (kind.Kind == "ConfigMap" || kind.Kind == "Node")
}

func (c cluster) Read(query replication.Query, _ int) (found []unstructured.Unstructured, err error) {
	selector, err := labels.Parse(query.Selector)
	for _, object := range c {
		if (query.AllNamespaces || query.Namespace == object.GetNamespace()) && (query.Name == "" || query.Name == object.GetName()) &&
			selector.Matches(labels.Set(object.GetLabels())) {
			found = append(found, object)
		}
	}
	return found, err
}

func rawMap(name, value string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %q}, data: {v: %q}}`, name, value)
}

func everywhere(string) bool { return true }

// item is the ConfigMap b/x, from one origin.
func item(origin string, created bool) v1beta2.ProcessedItem {
	return v1beta2.ProcessedItem{
		ItemID: v1beta2.ItemID{Version: "v1", Kind: "ConfigMap", Namespace: "b", Name: "x", Tenant: "oil", Origin: origin},
		Status: v1beta2.ItemStatus{Created: created, LastApply: metav1.Unix(1, 0)},
	}
}

func tracking(r replication.Replication, items ...v1beta2.ProcessedItem) replication.Replication {
	r.Status.ProcessedItems = items
	return r
}

// stored returns an object on which the managers have applied fields.
func stored(labels pairs, managers ...string) *metav1.ObjectMeta {
	object := &metav1.ObjectMeta{Labels: labels}
	for _, manager := range managers {
		object.ManagedFields = append(object.ManagedFields, metav1.ManagedFieldsEntry{Manager: manager, Operation: metav1.ManagedFieldsOperationApply})
	}
	return object
}

var madeByUs = pairs{v1beta2.CreatedByLabel: v1beta2.ByReplications}

// says reports whether an error has the text, or is nil if the text is empty.
func says(err error, text string) bool {
	return err == nil && text == "" || err != nil && text != "" && strings.Contains(err.Error(), text)
}
