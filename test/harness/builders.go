package harness

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// These keys are spelled out and not taken from api/, because other programs depend on the exact strings.
const (
	TenantLabel    = "capsule.clastix.io/tenant"
	CordonLabel    = "projectcapsule.dev/cordoned"
	UIDAnnotation  = "tenure.capsule.clastix.io/tenant-uid"
	ManagedByLabel = "projectcapsule.dev/managed-by"
)

// HoldFinalizer belongs to no controller, so it holds its object until a test removes it.
const HoldFinalizer = "example.com/hold"

var lastSerial atomic.Int64

// UniqueName returns the prefix with a number that no other name has. Names of one prefix sort by age.
func UniqueName(prefix string) string { return fmt.Sprintf("%s-%04d", prefix, lastSerial.Add(1)) }

// WithoutRecords returns a copy of some annotations without those in which Tenure keeps its own records.
func WithoutRecords(annotations map[string]string) map[string]string {
	rest := maps.Clone(annotations)
	for _, key := range []string{UIDAnnotation, "tenure-project.github.io/owners", "tenure-project.github.io/managed-keys"} {
		delete(rest, key)
	}
	return rest
}

// Named returns the metadata of a cluster-scoped object.
func Named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

// NamedIn returns the metadata of a namespaced object.
func NamedIn(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

// Labelled is Named with labels.
func Labelled(name string, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: labels}
}

// Group returns a group as a subject.
func Group(name string) v1beta2.Subject { return v1beta2.Subject{Kind: v1beta2.GroupOwner, Name: name} }

// NewTenant returns an unsaved Tenant with a unique name, whose owners have the default roles.
func NewTenant(owners ...v1beta2.Subject) *v1beta2.Tenant {
	tenant := &v1beta2.Tenant{ObjectMeta: Named(UniqueName("tenant"))}
	for _, owner := range owners {
		tenant.Spec.Owners = append(tenant.Spec.Owners, v1beta2.OwnerSpec{Owner: v1beta2.Owner{Subject: owner}})
	}
	return tenant
}

// WithSpec returns a change that replaces a Tenant's spec by one given in YAML. The owners that the Tenant has stay.
func WithSpec(spec string) func(*v1beta2.Tenant) {
	return func(tenant *v1beta2.Tenant) {
		owners := tenant.Spec.Owners
		tenant.Spec = Parse[v1beta2.TenantSpec](spec)
		tenant.Spec.Owners = append(owners, tenant.Spec.Owners...)
	}
}

// NewNamespace returns an unsaved namespace with a unique name.
func NewNamespace(labels map[string]string, owners ...metav1.OwnerReference) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: UniqueName("namespace"), Labels: labels, OwnerReferences: owners}}
}

// NewConfigMap returns an unsaved ConfigMap with a unique name.
func NewConfigMap(namespace string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: NamedIn(namespace, UniqueName("settings"))}
}

// NewPod returns an unsaved Pod with a unique name and one container, whose requests are given as Resources takes them.
func NewPod(namespace, requests string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: NamedIn(namespace, UniqueName("pod")), Spec: corev1.PodSpec{Containers: []corev1.Container{
		{Name: "app", Image: "example.com/app:1", Resources: corev1.ResourceRequirements{Requests: Resources(requests)}},
	}}}
}

// Resources parses a list such as "cpu=2 pods=1".
func Resources(text string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for entry := range strings.FieldsSeq(text) {
		name, amount, _ := strings.Cut(entry, "=")
		list[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return list
}

// FormatResources is the reverse of Resources. It sorts by name.
func FormatResources(list corev1.ResourceList) string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(list)) {
		entries = append(entries, string(name)+"="+new(list[name]).String())
	}
	return strings.Join(entries, " ")
}

// Parse decodes a YAML literal of a test, in which tabs may indent flow style. It panics if the literal is invalid.
func Parse[T any](text string) (value T) {
	if err := yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "\t", " ")), &value); err != nil {
		panic(fmt.Errorf("%w in %s", err, text))
	}
	return value
}

// DocsPage returns a page under docs/. It is for tests in a package under test/e2e.
func DocsPage(t *testing.T, name string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join("..", "..", "..", "docs", name))
	Must(t, err)
	return string(page)
}

// CodeBlocks returns the content of each fenced block of Markdown that is in the language.
func CodeBlocks(markdown, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(markdown, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}
