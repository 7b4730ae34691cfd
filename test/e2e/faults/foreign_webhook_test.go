package faults

import (
	"crypto/tls"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
	"github.com/tenure-project/tenure/test/harness"
)

// holdBindings puts another product's webhook on the RoleBindings of one namespace. That answers nothing until release is called, and
// then denies. reached returns nil once the manager has met it. Its configuration has the namespace's name.
func holdBindings(t *testing.T, namespace string) (reached func() error, release func()) {
	t.Helper()
	var (
		calls    atomic.Int64
		released = make(chan struct{})
	)
	issued, err := cluster.ControlPlane.CA.IssueServer(loopback.Host)
	harness.Must(t, err)
	pair, err := tls.X509KeyPair(issued.Cert, issued.Key)
	harness.Must(t, err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) != nil {
			return
		}
		if review.Request.UserInfo.Username == harness.ManagerUsername {
			calls.Add(1)
			<-released
		}
		review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID}
		_ = json.NewEncoder(w).Encode(review)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(func() { release(); server.Close() })

	hook := &registration.ValidatingWebhookConfiguration{ObjectMeta: harness.Named(namespace), Webhooks: []registration.ValidatingWebhook{{
		Name:         "slow.example.com",
		ClientConfig: registration.WebhookClientConfig{URL: &server.URL, CABundle: cluster.ControlPlane.CA.Cert},
		Rules: []registration.RuleWithOperations{{
			Operations: []registration.OperationType{registration.Create},
			Rule: registration.Rule{
				APIGroups: []string{"rbac.authorization.k8s.io", ""}, APIVersions: []string{"v1"},
				Resources: []string{"rolebindings", "podtemplates"},
			},
		}},
		MatchConditions: []registration.MatchCondition{{
			Name: "there", Expression: "request.namespace == '" + namespace + "' || request.name == '" + namespace + "'",
		}},
		SideEffects: new(registration.SideEffectClassNone), TimeoutSeconds: new(int32(30)), AdmissionReviewVersions: []string{"v1"},
	}}}
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), hook))
	// A dry run of the other resource shows when the API server has loaded the webhook.
	probe := corev1.PodTemplate{ObjectMeta: harness.NamedIn(metav1.NamespaceDefault, namespace)}
	probe.Template.Spec.Containers = []corev1.Container{{Name: "app", Image: "example.com/app"}}
	harness.Eventually(t, func() error {
		return harness.Failed(cluster.ClusterAdmin.Create(t.Context(), probe.DeepCopy(), client.DryRunAll), "slow.example.com")
	})
	return func() error { return harness.Equal(calls.Load() > 0, true) }, release
}

func removeWebhook(t *testing.T, name string) {
	t.Helper()
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), &registration.ValidatingWebhookConfiguration{ObjectMeta: harness.Named(name)}))
}
