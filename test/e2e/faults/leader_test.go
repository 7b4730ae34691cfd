package faults

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func TestLeaderKilledWhileProvisioning(t *testing.T) {
	const size = 5
	team := cluster.NewTeam(t, func(tenant *v1beta2.Tenant) {
		tenant.Spec.NamespaceOptions = &v1beta2.NamespaceOptions{Quota: new(int32(size))}
		tenant.Spec.ResourceQuotas = podLimit(9)
	})
	whole := kindsOf(generatedIn(t, team.Namespace.Name))
	leader, _ := awaitLeader(t)

	// The leader dies with one namespace done and another half done.
	done, halfDone := team.InNewNamespace(t, nil).Namespace.Name, harness.NewNamespace(nil)
	reached, release := holdBindings(t, halfDone.Name)
	harness.Must(t, team.Owner.Create(t.Context(), halfDone))
	harness.Eventually(t, reached)
	leader.Kill()
	t.Cleanup(func() { leader.Start(t) })
	made := generatedIn(t, team.Namespace.Name, done, halfDone.Name)
	if part := kindsOf(generatedIn(t, halfDone.Name)); len(part) == 0 || len(part) >= len(whole) {
		t.Fatalf("the leader left %v of %v, which is not halfway", part, whole)
	}
	release()
	removeWebhook(t, halfDone.Name)

	// Admission goes on with no leader.
	all := []string{team.Namespace.Name, done, halfDone.Name}
	for len(all) < size {
		all = append(all, team.Owner.CreateNamespace(t, "meanwhile").Name)
	}
	harness.Must(t, harness.Denied(team.Owner.Create(t.Context(), harness.NewNamespace(nil)), "quota"))

	cluster.AwaitTenant(t, team.Tenant, all...)
	harness.Must(t, harness.Equal(team.Tenant.Status.Namespaces, slices.Sorted(slices.Values(all))))
	for _, namespace := range all {
		harness.Must(t, harness.Equal(kindsOf(generatedIn(t, namespace)), whole))
		harness.Eventually(t, func() error { return team.Owner.Create(t.Context(), harness.NewConfigMap(namespace)) })
	}
	now := generatedIn(t, all...)
	for uid, what := range made {
		if now[uid] == "" {
			t.Errorf("%s was deleted or made anew", what)
		}
	}
	harness.Must(t, createdOnce(t, all))
}

// generatedIn returns the kind and name of each object, by UID.
func generatedIn(t *testing.T, namespaces ...string) map[types.UID]string {
	t.Helper()
	found := map[types.UID]string{}
	for _, namespace := range namespaces {
		var (
			bindings rbacv1.RoleBindingList
			quotas   corev1.ResourceQuotaList
		)
		in := client.InNamespace(namespace)
		harness.Must(t, errors.Join(cluster.ClusterAdmin.List(t.Context(), &bindings, in),
			cluster.ClusterAdmin.List(t.Context(), &quotas, in)))
		for _, binding := range bindings.Items {
			found[binding.UID] = "RoleBinding " + binding.Name
		}
		for _, quota := range quotas.Items {
			found[quota.UID] = "ResourceQuota " + quota.Name
		}
	}
	return found
}

func kindsOf(objects map[types.UID]string) (names []string) {
	for _, name := range objects {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

// createdOnce asks the audit log, which also knows of what was made and removed again.
func createdOnce(t *testing.T, namespaces []string) error {
	t.Helper()
	created := map[string]bool{}
	for _, request := range cluster.AuditLog(t) {
		if request.User.Username != harness.ManagerUsername || request.Verb != "create" ||
			request.ResponseStatus.Code != http.StatusCreated ||
			!slices.Contains(namespaces, request.ObjectRef.Namespace) {
			continue
		}
		object := request.RequestURI + "/" + request.ObjectRef.Name
		if created[object] {
			return fmt.Errorf("%s was created twice", object)
		}
		created[object] = true
	}
	if len(created) < len(namespaces) {
		return fmt.Errorf("the audit log has only %v", created)
	}
	return nil
}
