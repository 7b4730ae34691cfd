package lifecycle_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/test/harness"
)

// copyExample returns a folder with examples/teams, and with further copies of its team shop.
func copyExample(t *testing.T, teams []string) string {
	t.Helper()
	dir := t.TempDir()
	harness.Must(t, os.CopyFS(dir, os.DirFS("../../../examples/teams")))
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(dir, name))
		harness.Must(t, err)
		return string(content)
	}
	files := pairs{"kustomization.yaml": read("kustomization.yaml")}
	for _, name := range []string{"shop.yaml", "search.yaml"} {
		harness.WantEqual(t, strings.Count(read(name), "\n") <= 10, true)
	}
	for _, team := range teams {
		files[team+".yaml"] = strings.ReplaceAll(read("shop.yaml"), "shop", team)
		files["kustomization.yaml"] += "- " + team + ".yaml\n"
	}
	for name, content := range files {
		harness.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func TestThirtyTeamsOfTheStandardClass(t *testing.T) {
	teams := []string{"search", "shop"}
	for len(teams) < 30 {
		teams = append(teams, harness.UniqueName("team"))
	}
	dir := copyExample(t, teams[2:])
	harness.WantLacks(t, cluster.ClusterAdmin.MustShell(t, dir, "kubectl apply -k ."), "Warning")
	tenants := map[string]*v1beta2.Tenant{}
	for _, name := range teams {
		tenants[name] = &v1beta2.Tenant{ObjectMeta: harness.Named(name)}
		cluster.AwaitTenant(t, tenants[name], name+"-prod", name+"-dev")
		harness.WantEqual(t, harness.Condition(tenants[name].Status.Conditions, "Isolated"), "True/Succeeded")
		cluster.AwaitState(t, &corev1.Secret{ObjectMeta: harness.NamedIn(name+"-prod", "registry")}, func() error { return nil })
	}
	class := &tenure.TenantClass{ObjectMeta: harness.Named("standard")}
	cluster.AwaitReady(t, class, &class.Status, metav1.ConditionTrue)
	developer := cluster.User(t, "dana", "shop-developers").Via(t, cluster.Proxies[0])

	t.Run("pass a strict check", func(t *testing.T) {
		harness.WantLacks(t, cluster.ClusterAdmin.MustShell(t, dir, "tenure check --strict -k ."), "warning:")
	})
	t.Run("show a developer her share", func(t *testing.T) {
		harness.Eventually(t, func() error { return developer.Sees(t, "shop-dev", "shop-prod") })
		harness.WantContains(t, developer.MustShell(t, dir,
			"kubectl -n shop-dev run web --image registry.example.com/shop/web:1 >/dev/null; kubectl get pods -A; helm list -A"), "shop-dev ")
		harness.Must(t, harness.Failed(developer.Create(t.Context(), harness.NewConfigMap("shop-prod")), "cannot create"))
	})
	t.Run("name the class in a refusal", func(t *testing.T) {
		output, _ := developer.Kubectl(t, "-n", "shop-dev", "run", "other", "--image", "registry.example.com/search/web:1")
		harness.WantContains(t, output, `tenant "shop" of class "standard"`, "registry.example.com/search/web:1")
	})
	t.Run("report a bad image once, on the workload", func(t *testing.T) {
		developer.MustShell(t, dir, "kubectl -n shop-dev create deployment bad --image nginx")
		events := func(controller string) []eventsv1.Event {
			var list eventsv1.EventList
			harness.Must(t, cluster.ClusterAdmin.List(t.Context(), &list, client.InNamespace("shop-dev")))
			return slices.DeleteFunc(list.Items, func(event eventsv1.Event) bool {
				return event.ReportingController != controller || !strings.Contains(event.Note, "nginx")
			})
		}
		harness.Eventually(t, func() error {
			var attempts int32
			for _, event := range events("replicaset-controller") {
				attempts += event.DeprecatedCount
			}
			return harness.Equal(min(attempts, 5), 5)
		})
		harness.Eventually(t, func() error { return harness.Equal(len(events("controller.projectcapsule.dev")), 1) })
		regarding := events("controller.projectcapsule.dev")[0].Regarding
		harness.WantEqual(t, regarding.Kind+" "+regarding.Name, "Deployment bad")
		harness.Must(t, developer.Delete(t.Context(), &appsv1.Deployment{ObjectMeta: harness.NamedIn("shop-dev", "bad")}))
	})
	t.Run("keep their class from being deleted", func(t *testing.T) {
		harness.WantDenied(t, cluster.ClusterAdmin.Delete(t.Context(), class), `"standard" is in use by`, "search")
	})
	t.Run("follow an edit of the class, which writes only what changed", func(t *testing.T) {
		cluster.AwaitIdle(t)
		before := len(cluster.ManagerWrites(t))
		// Every team but search has a cpu of its own.
		harness.Must(t, cluster.ClusterAdmin.Patch(t.Context(), class,
			client.RawPatch(types.MergePatchType, []byte(`{"spec":{"template":{"data":{"cpu":12}}}}`))))
		budget := &v1beta2.GlobalResourceQuota{ObjectMeta: harness.Named("search-budget")}
		harness.AwaitValue(t, &cluster, budget, func() string { return budget.Spec.Quota.Hard.Name("requests.cpu", "").String() }, "12")
		cluster.AwaitIdle(t)
		written := map[string]bool{}
		for _, write := range cluster.ManagerWrites(t)[before:] {
			object := write.ObjectRef
			if !strings.Contains(object.Namespace+object.Name, "search") && object.Resource != "tenantclasses" {
				written[write.Verb+" "+write.RequestURI] = true
			}
		}
		harness.WantEqual(t, slices.Sorted(maps.Keys(written)), nil)
		for _, tenant := range tenants {
			harness.Must(t, cluster.Refresh(t, tenant))
			harness.WantEqual(t, tenant.Generation, 1)
			harness.WantEqual(t, tenant.Spec.Owners, nil)
		}
	})
}

func newClass(template string) *tenure.TenantClass {
	return harness.Parse[*tenure.TenantClass](fmt.Sprintf(`{metadata: {name: %s}, spec: {template: %s}}`, harness.UniqueName("class"), template))
}

func awaitNotReady(t *testing.T, tenant *v1beta2.Tenant, parts ...string) {
	t.Helper()
	cluster.AwaitState(t, tenant, func() error {
		ready := meta.FindStatusCondition(tenant.Status.Conditions, v1beta2.ReadyCondition)
		if ready == nil || ready.Status == metav1.ConditionTrue {
			return fmt.Errorf("Ready is %v", ready)
		}
		return harness.Contains(ready.Message, parts...)
	})
}

func TestATenantWithoutItsClassAdmitsNoWriteAndPrunesNothing(t *testing.T) {
	t.Parallel()
	const template = `{limitRanges: {items: [{limits: [{type: Pod}]}]}, rules: [{quota: [{name: shared, hard: {services: %q}}]}],
		additionalRoleBindings: [{clusterRoleName: view, subjects: [{kind: Group, name: viewers}]}]}`
	for name, c := range map[string]struct{ late, cause string }{
		"missing": {"", "does not exist"},
		"broken":  {fmt.Sprintf(template, "{{ tenant.data.services }}"), "has no spec.data.services"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			first, second := newClass(fmt.Sprintf(template, "5")), newClass(fmt.Sprintf(template, "6"))
			cluster.Create(t, first)
			team := newTeam(t, func(tenant *v1beta2.Tenant) { tenant.Spec.ClassName = first.Name })
			objects := team.ownedObjects(t)

			harness.Must(t, cluster.ClusterAdmin.Edit(t, team.Tenant, func() { team.Tenant.Spec.ClassName = second.Name }))
			if c.late != "" {
				// A class that comes after its Tenant is the one way to a pair that does not fit.
				awaitNotReady(t, team.Tenant, "does not exist")
				broken := newClass(c.late)
				broken.Name = second.Name
				cluster.Create(t, broken)
			}
			awaitNotReady(t, team.Tenant, second.Name, c.cause)
			harness.Eventually(t, func() error { return harness.Denied(team.write(t), second.Name, c.cause) })
			harness.WantDenied(t, team.Owner.Create(t.Context(), harness.NewNamespace(nil)), second.Name)
			harness.Consistently(t, func() error { return harness.Equal(uidsOf(team.ownedObjects(t)), uidsOf(objects)) })

			if c.late == "" {
				cluster.Create(t, second)
			} else {
				harness.Must(t, cluster.ClusterAdmin.Patch(t.Context(), team.Tenant,
					client.RawPatch(types.MergePatchType, []byte(`{"spec":{"data":{"services":6}}}`))))
			}
			team.awaitRejoined(t)
			harness.WantEqual(t, uidsOf(team.ownedObjects(t)), uidsOf(objects))
			harness.Eventually(t, func() error { return cluster.ClusterAdmin.Delete(t.Context(), first) })
		})
	}
}

func TestATenantWithoutItsClassStillKeepsItsOwnWord(t *testing.T) {
	t.Parallel()
	carl := cluster.User(t, harness.UniqueName("carl"))
	team := cluster.NewTeam(t, harness.WithSpec(fmt.Sprintf(
		`{deletionPolicy: Delete, additionalRoleBindings: [{clusterRoleName: view, subjects: [{kind: User, name: %s}]}]}`, carl.Subject.Name)))
	read := authorizationv1.ResourceAttributes{Verb: "list", Resource: "pods", Namespace: team.Namespace.Name}
	carl.AwaitAccess(t, read)
	harness.Must(t, cluster.ClusterAdmin.Edit(t, team.Tenant, func() {
		team.Tenant.Spec.ClassName, team.Tenant.Spec.AdditionalRoleBindings[0].ExpiresAt = "absent", new(metav1.Now())
	}))
	harness.Eventually(t, func() error { return harness.Equal(carl.May(t, read), false) })
	harness.WantEqual(t, team.Owner.May(t, read), true)
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), team.Tenant))
	cluster.AwaitGone(t, team.Namespace, team.Tenant)
}

func uidsOf(objects []client.Object) pairs {
	uids := pairs{}
	for _, object := range objects {
		uids[fmt.Sprintf("%T %s", object, object.GetName())] = string(object.GetUID())
	}
	return uids
}
