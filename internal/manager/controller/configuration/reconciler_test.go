package configuration

import (
	"context"
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/kube/scheme"
	"github.com/tenure-project/tenure/internal/manager/controller"
)

func TestEveryFailureIsReportedAndReturned(t *testing.T) {
	object := tenancy.DefaultConfiguration("default")
	object.UID, object.Generation, object.Spec.ProtectedNamespaceRegex = "uid", 1, "("
	m := model.New(model.Manager, model.Settings{})
	m.SetConfiguration(object.DeepCopy())
	// A model that follows no kind is synced at once.
	state, err := cache.Follow(t.Context(), nil, 0, m)
	if err != nil {
		t.Fatal(err)
	}
	c := fake.NewClientBuilder().WithScheme(scheme.New()).WithObjects(object).WithStatusSubresource(object).
		WithInterceptorFuncs(interceptor.Funcs{
			Create: func(_ context.Context, _ client.WithWatch, created client.Object, _ ...client.CreateOption) error {
				switch created.(type) {
				case *corev1.Secret:
					return errors.New("no Secret " + created.GetName())
				case *rbacv1.ClusterRole:
					return errors.New("no ClusterRole")
				}
				return nil
			},
		}).Build()
	r := &Reconciler{
		Env: controller.Env{Client: c, Live: c, Model: state}, Name: object.Name, Settings: model.ManagerSettings{Namespace: "tenure"},
		Installation: Installation{WebhookService: "webhooks", ProxySecret: "proxy", ProxyHosts: []string{"localhost"}},
	}

	_, returned := reconciler.Func(r.reconcile).Reconcile(t.Context(), reconciler.Request(object.Name))
	if err := c.Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil || returned == nil {
		t.Fatalf("reading the configuration: %v; Reconcile returned %v", err, returned)
	}
	ready := meta.FindStatusCondition(object.Status.Conditions, v1beta2.ReadyCondition)
	for _, want := range []string{"spec.protectedNamespaceRegex", "no Secret webhooks-tls", "no ClusterRole", "no Secret proxy"} {
		if !strings.Contains(ready.Message, want) || !strings.Contains(returned.Error(), want) {
			t.Errorf("%q is missing from the status (%s) or from the error (%v)", want, ready.Message, returned)
		}
	}
}
