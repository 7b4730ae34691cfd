package forwarding

import (
	"fmt"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/test/harness"
)

// Each change of the caller's rights makes the proxy review its open watches, even one that has no answer yet.
func TestARefusedWatchGetsItsAnswerWhileRightsChange(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	clients := team.Owner.Via(t, cluster.Proxies[0]).Clientset
	var done atomic.Bool
	failed := make(chan error, 1)
	go func() {
		defer close(failed)
		for !done.Load() {
			_, err := clients.CoreV1().Secrets(corev1.NamespaceNodeLease).Watch(t.Context(), metav1.ListOptions{})
			if !apierrors.IsForbidden(err) {
				failed <- fmt.Errorf("want 403, got the error %w", err)
				return
			}
		}
	}()
	for i := range 100 {
		harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), &rbacv1.RoleBinding{
			ObjectMeta: team.Named(fmt.Sprint("change-", i)),
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: team.Owner.Subject.Name}},
		}))
	}
	done.Store(true)
	harness.Must(t, <-failed)
}
