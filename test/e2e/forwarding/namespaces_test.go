package forwarding

import (
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func TestNewNamespaceTakesAWriteAtOnce(t *testing.T) {
	t.Parallel()
	dana := withToken(t, anonymous(t, cluster.Proxies[0]), danaToken)
	dana.Subject = v1beta2.Subject{Kind: v1beta2.UserOwner, Name: "dana"}

	for credential, owner := range map[string]*harness.User{"certificate": proxied(t, cluster.TenantUser(t)), "token": dana} {
		tenant := cluster.CreateTenant(t, owner.Subject)
		for way, create := range map[string]func(name string) error{
			"POST": func(name string) error {
				return owner.Create(t.Context(), &corev1.Namespace{ObjectMeta: harness.Named(name)})
			},
			"apply": func(name string) error {
				return owner.Apply(t.Context(), applycorev1.Namespace(name), client.FieldOwner("pipeline"))
			},
		} {
			t.Run(credential+"/"+way, func(t *testing.T) {
				// One round could pass by luck.
				for range 4 {
					name := harness.UniqueName(tenant.Name)
					harness.Must(t, create(name))
					harness.Must(t, owner.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: harness.NamedIn(name, "settings")}))
				}
				harness.WantEqual(t, owner.TakeWarnings(), nil)
			})
		}
	}
}

func TestNamespaceCreateThatBringsNoRights(t *testing.T) {
	t.Parallel()
	t.Run("a dry run is not waited for", func(t *testing.T) {
		owner := proxied(t, cluster.TenantUser(t))
		namespace := &corev1.Namespace{ObjectMeta: harness.Named(harness.UniqueName(cluster.CreateTenant(t, owner.Subject).Name))}
		harness.Must(t, owner.Apply(t.Context(), applycorev1.Namespace(namespace.Name), client.FieldOwner("pipeline"), client.DryRunAll))
		harness.Must(t, owner.Create(t.Context(), namespace, client.DryRunAll))
		harness.WantEqual(t, owner.TakeWarnings(), nil)
		harness.WantEqual(t, apierrors.IsNotFound(cluster.Refresh(t, namespace)), true)
	})
	t.Run("a denial is relayed", func(t *testing.T) {
		withoutTenant := proxied(t, cluster.TenantUser(t))
		harness.Must(t, harness.Denied(withoutTenant.Create(t.Context(), harness.NewNamespace(nil))))
	})
}

func TestReadsInAMissingNamespace(t *testing.T) {
	t.Parallel()
	own, neighbour := cluster.NewTeam(t), cluster.NewTeam(t)
	owner := proxied(t, own.Owner)
	missing := "/api/v1/namespaces/" + harness.UniqueName("missing") + "/configmaps"

	t.Run("a get is answered as the API server answers those who may read", func(t *testing.T) {
		got := get(missing+"/settings", nil).as(t, owner).wantStatus(t, http.StatusNotFound)
		harness.WantEqual(t, got, get(configMapsPath(own)+"/settings", nil).as(t, own.Owner).wantStatus(t, http.StatusNotFound))
	})
	t.Run("a list is empty", func(t *testing.T) {
		list := decode[corev1.ConfigMapList](t, get(missing, nil).as(t, owner).want(t, http.StatusOK))
		harness.WantEqual(t, list.TypeMeta, metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMapList"})
		harness.WantEqual(t, list.Items, nil)
		harness.WantEqual(t, list.ResourceVersion != "", true)
	})
	t.Run("a list is empty in protobuf and as a table", func(t *testing.T) {
		list, err := owner.Clientset.AppsV1().Deployments("missing").List(t.Context(), metav1.ListOptions{})
		harness.Must(t, err)
		harness.WantEqual(t, list.Items, nil)
		output, err := owner.Kubectl(t, "get", "pods", "--namespace", "missing")
		harness.Must(t, err)
		harness.WantContains(t, output, "No resources found")
	})
	t.Run("a write and a subresource stay forbidden", func(t *testing.T) {
		post(missing, `{"metadata":{"name":"settings"}}`, nil).as(t, owner).wantStatus(t, http.StatusForbidden)
		get("/api/v1/namespaces/missing/pods/app/log", nil).as(t, owner).wantStatus(t, http.StatusForbidden)
	})
	t.Run("a namespace that exists stays forbidden", func(t *testing.T) {
		for _, path := range []string{configMapsPath(neighbour), "/api/v1/namespaces/kube-system/configmaps"} {
			for _, suffix := range []string{"", "/kube-root-ca.crt", "/absent", "?watch=true"} {
				get(path+suffix, nil).as(t, owner).wantStatus(t, http.StatusForbidden)
			}
		}
	})
	t.Run("a namespace is forbidden as soon as another tenant has made it", func(t *testing.T) {
		name := harness.UniqueName(neighbour.Tenant.Name)
		list := get("/api/v1/namespaces/"+name+"/configmaps", nil)
		list.as(t, owner).want(t, http.StatusOK)
		harness.Must(t, neighbour.Owner.Create(t.Context(), &corev1.Namespace{ObjectMeta: harness.Named(name)}))
		list.as(t, owner).wantStatus(t, http.StatusForbidden)
	})
}

func TestApplyingANamespace(t *testing.T) {
	t.Parallel()
	own, neighbour := cluster.NewEmptyTeam(t), cluster.NewTeam(t)
	owner, name := proxied(t, own.Owner), harness.UniqueName("applied")
	apply := func(name string, labels map[string]string) error {
		return owner.Apply(t.Context(), applycorev1.Namespace(name).WithLabels(labels), client.FieldOwner("pipeline"))
	}

	harness.Must(t, apply(name, map[string]string{"kept": "1", "dropped": "1"}))
	harness.Must(t, apply(name, map[string]string{"kept": "2"}))
	stored := &corev1.Namespace{ObjectMeta: harness.Named(name)}
	harness.Must(t, cluster.Refresh(t, stored))
	harness.WantEqual(t, []string{stored.Labels["kept"], stored.Labels["dropped"], stored.Labels[harness.TenantLabel]}, []string{"2", "", own.Tenant.Name})
	harness.WantDenied(t, apply("kube-applied", nil), "is reserved")

	// An invalid apply would quote the stored object.
	harness.Must(t, neighbour.Owner.SetLabel(t, neighbour.Namespace, "private", "of-the-neighbour"))
	for _, labels := range []map[string]string{nil, {"private": "mine"}, {"not valid": "!"}} {
		err := apply(neighbour.Namespace.Name, labels)
		harness.Must(t, harness.Failed(err, `cannot patch resource "namespaces"`))
		harness.WantLacks(t, err.Error(), "of-the-neighbour")
	}
	stranger := proxied(t, cluster.User(t, harness.UniqueName("stranger")))
	err := stranger.Apply(t.Context(), applycorev1.Namespace(harness.UniqueName("applied")), client.FieldOwner("pipeline"))
	harness.WantEqual(t, apierrors.IsForbidden(err), true)
}
