package filtering

import (
	"encoding/json"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"sync"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/test/harness"
)

// kind is a resource at one version.
type kind struct {
	group, version, resource, name string
	namespaced                     bool
	// required holds, as JSON, the fields without which the API server rejects an object.
	required string
}

var (
	namespaces = kind{version: "v1", resource: "namespaces", name: "Namespace"}
	nodes      = kind{version: "v1", resource: "nodes", name: "Node"}
	secrets    = kind{version: "v1", resource: "secrets", name: "Secret", namespaced: true}
	configMaps = kind{version: "v1", resource: "configmaps", name: "ConfigMap", namespaced: true}
	tenants    = kind{group: "capsule.clastix.io", version: "v1beta2", resource: "tenants", name: "Tenant"}
	gadgets    = kind{
		group: "shop.example.com", version: "v1", resource: "gadgets", name: "Gadget", required: `{"spec":{"colour":"red"}}`,
	}
	betaGadgets     = kind{group: "shop.example.com", version: "v1beta1", resource: "gadgets", name: "Gadget"}
	priorityClasses = kind{group: "scheduling.k8s.io", version: "v1", resource: "priorityclasses", name: "PriorityClass"}
	runtimeClasses  = kind{
		group: "node.k8s.io", version: "v1", resource: "runtimeclasses", name: "RuntimeClass", required: `{"handler":"runc"}`,
	}
	storageClasses = kind{
		group: "storage.k8s.io", version: "v1", resource: "storageclasses", name: "StorageClass",
		required: `{"provisioner":"example.com/disk"}`,
	}
	ingressClasses = kind{
		group: "networking.k8s.io", version: "v1", resource: "ingressclasses", name: "IngressClass",
		required: `{"spec":{"controller":"example.com/ingress"}}`,
	}
	volumes = kind{
		version: "v1", resource: "persistentvolumes", name: "PersistentVolume",
		required: `{"spec":{"accessModes":["ReadWriteOnce"],"capacity":{"storage":"1Gi"},` +
			`"csi":{"driver":"disk.example.com","volumeHandle":"disk"}}}`,
	}
)

func (k kind) String() string { return path.Join(k.version, k.resource) }

func (k kind) groupVersion() schema.GroupVersion {
	return schema.GroupVersion{Group: k.group, Version: k.version}
}

func (k kind) root() string {
	if k.group == "" {
		return "/api/" + k.version
	}
	return "/apis/" + k.group + "/" + k.version
}

// all is the path of the whole collection.
func (k kind) all() string { return k.root() + "/" + k.resource }

// in is the path of the collection in a namespace, or the whole one for "".
func (k kind) in(namespace string) string {
	if namespace == "" {
		return k.all()
	}
	return k.root() + "/namespaces/" + namespace + "/" + k.resource
}

func (k kind) page(limit int, token string) string {
	return k.all() + "?limit=" + strconv.Itoa(limit) + "&continue=" + url.QueryEscape(token)
}

// named is the path of the object with that key.
func (k kind) named(key string) string {
	namespace, name := splitKey(key)
	return k.in(namespace) + "/" + name
}

func splitKey(key string) (namespace, name string) {
	if before, after, namespaced := strings.Cut(key, "/"); namespaced {
		return before, after
	}
	return "", key
}

// keyOf returns "namespace/name", or the bare name of a cluster-scoped object.
func keyOf(object metav1.Object) string { return path.Join(object.GetNamespace(), object.GetName()) }

// create saves an object with a unique name, and returns its key.
func (k kind) create(t *testing.T, namespace string, labels pairs) string {
	t.Helper()
	return k.createAs(t, metav1.ObjectMeta{Namespace: namespace, Name: harness.UniqueName(strings.ToLower(k.name)), Labels: labels})
}

func (k kind) createAs(t *testing.T, metadata metav1.ObjectMeta) string {
	t.Helper()
	if k.group == gadgets.group {
		installGadgets(t)
	}
	body, err := json.Marshal(metav1.PartialObjectMetadata{
		TypeMeta: metav1.TypeMeta{APIVersion: k.groupVersion().String(), Kind: k.name}, ObjectMeta: metadata,
	})
	harness.Must(t, err)
	if k.required != "" {
		body, err = jsonpatch.MergePatch(body, []byte(k.required))
		harness.Must(t, err)
	}
	harness.Must(t, send(t, cluster.ClusterAdmin,
		request{method: http.MethodPost, target: k.in(metadata.Namespace), body: string(body)}).is(http.StatusCreated))
	return keyOf(&metadata)
}

// patch applies a merge patch, and returns the object as it then is.
func (k kind) patch(t *testing.T, key, patch string) metav1.PartialObjectMetadata {
	t.Helper()
	answer := send(t, cluster.Administrator, request{method: http.MethodPatch, target: k.named(key), body: patch})
	harness.Must(t, answer.is(http.StatusOK))
	return decode[metav1.PartialObjectMetadata](t, answer.body)
}

// label sets the labels and keeps any others.
func (k kind) label(t *testing.T, key string, labels pairs) metav1.PartialObjectMetadata {
	t.Helper()
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Labels: labels}})
	harness.Must(t, err)
	return k.patch(t, key, string(patch))
}

// touch makes a change that no grant is about.
func (k kind) touch(t *testing.T, key string) metav1.PartialObjectMetadata {
	t.Helper()
	return k.label(t, key, pairs{"touched": harness.UniqueName("time")})
}

func (k kind) remove(t *testing.T, key string) {
	t.Helper()
	harness.Must(t, send(t, cluster.ClusterAdmin, request{method: http.MethodDelete, target: k.named(key)}).is(http.StatusOK))
}

var gadgetsInstalled sync.Once

// installGadgets returns once the API server and every proxy serve them.
func installGadgets(t *testing.T) {
	t.Helper()
	gadgetsInstalled.Do(func() {
		kubectl(t, cluster.ClusterAdmin, "create", "--filename=testdata/gadgets.yaml")
		awaitStatus(t, cluster.ClusterAdmin, gadgets.all(), http.StatusOK)
		user := newCaller(t)
		user.awaitView(t, gadgets.all())
		user.awaitView(t, betaGadgets.all())
	})
}

func kubectl(t *testing.T, user *harness.User, args ...string) string {
	t.Helper()
	output, err := user.Kubectl(t, args...)
	if err != nil {
		t.Fatalf("kubectl %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return output
}
