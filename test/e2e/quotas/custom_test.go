package quotas

import (
	"errors"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// sizes skips the ConfigMap that Kubernetes puts in every namespace.
var sizes = v1beta2.QuotaReading{
	Path: ".data.size", Selectors: []v1beta2.QuotaSelector{{FieldSelectors: []string{".metadata.name!=kube-root-ca.crt"}}},
}

func TestACustomQuotaFromStartToEnd(t *testing.T) {
	t.Parallel()
	ctx, admin, members := t.Context(), cluster.ClusterAdmin, newScope(t, 1)
	namespace := members.namespaces[0]
	broken := sized(namespace, "a secret")
	harness.Must(t, admin.Create(ctx, broken))
	custom := &v1beta2.CustomQuota{
		ObjectMeta: harness.NamedIn(namespace, harness.UniqueName("custom")), Spec: limitOn("10Gi", "v1", "ConfigMap", sizes),
	}
	custom.Spec.Options.EmitMetricPerClaimUsage = true
	harness.Must(t, admin.Create(ctx, custom))
	cluster.AwaitReady(t, custom, &custom.Status.ObservedStatus, metav1.ConditionFalse, broken.Name, "no quantity")

	harness.Must(t, harness.Denied(admin.Create(ctx, sized(namespace, "1Gi")), custom.Name, "does not know its usage"))
	harness.Must(t, admin.Create(ctx, sized(namespace, "0")))
	resize := func(size string) error { return admin.Edit(t, broken, func() { broken.Data["size"] = size }) }
	harness.Must(t, resize("6Gi"))
	harness.Must(t, harness.Denied(admin.Create(ctx, sized(namespace, "much")), custom.Name, ".data.size"))
	harness.Must(t, harness.Denied(resize("11Gi"), "5Gi more on top of 6Gi in use"))
	harness.Must(t, resize("10Gi"))
	harness.Must(t, resize("5Gi"))
	harness.Must(t, admin.Create(ctx, sized(namespace, "3Gi")))

	cluster.AwaitReady(t, custom, &custom.Status.ObservedStatus, metav1.ConditionTrue)
	cluster.AwaitState(t, custom, func() error {
		status := custom.Status
		return errors.Join(harness.Equal(status.Usage.Used.String()+" "+status.Usage.Available.String(), "8Gi 2Gi"),
			harness.Equal(len(status.Claims), 3))
	})
	harness.Must(t, harness.Equal(custom.Status.Claims[0], v1beta2.QuotaClaim{
		QuotaKind: v1beta2.QuotaKind{Version: "v1", Kind: "ConfigMap"}, Name: broken.Name, Namespace: namespace, UID: broken.UID,
		Usage: resource.MustParse("5Gi"),
	}))
	harness.Must(t, harness.Equal(custom.Status.Targets[0].Scope, "namespace"))
	cluster.AwaitSeries(t, fmt.Sprintf("capsule_custom_quota_resource_usage_percentage{custom_quota=%q,target_namespace=%q} 80\n",
		custom.Name, namespace),
		fmt.Sprintf(`capsule_custom_quota_resource_item_usage{custom_quota=%q,group="",kind="ConfigMap",name=%q`, custom.Name, broken.Name))

	harness.Must(t, harness.Denied(admin.Edit(t, custom, func() { custom.Spec.Limit = resource.MustParse("7Gi") }), "below the 8Gi in use"))
	harness.Must(t, admin.Edit(t, custom, func() {
		custom.Spec.Limit, custom.Annotations = resource.MustParse("8Gi"), map[string]string{v1beta2.RecountAnnotation: "now"}
	}))
	cluster.AwaitState(t, custom, func() error { return harness.Equal(custom.Annotations, nil) })

	// No later write has seen this object stored, so only its deletion can end its reservation.
	harness.Must(t, resize("4Gi"))
	brief := sized(namespace, "1Gi")
	harness.Must(t, admin.Create(ctx, brief))
	harness.Must(t, admin.Delete(ctx, brief))
	harness.Eventually(t, func() error {
		var ledgers corev1.ConfigMapList
		harness.Must(t, admin.List(ctx, &ledgers, client.InNamespace(harness.Namespace)))
		return harness.Lacks(fmt.Sprint(ledgers.Items), string(brief.UID))
	})
	harness.Must(t, admin.Create(ctx, sized(namespace, "1Gi")))
}

func TestScalingIsCharged(t *testing.T) {
	t.Parallel()
	ctx, admin, members := t.Context(), cluster.ClusterAdmin, newScope(t, 1)
	custom := members.custom(t, limitOn("3", "apps/v1", "Deployment", v1beta2.QuotaReading{CEL: "quantity(string(object.spec.replicas))"}))
	labels := map[string]string{"app": "web"}
	deployment := &appsv1.Deployment{ObjectMeta: harness.NamedIn(members.namespaces[0], "web"), Spec: appsv1.DeploymentSpec{
		Paused: true, Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: harness.NewPod("", "").Spec},
	}}
	harness.Must(t, admin.Create(ctx, deployment))
	scale := func(replicas int32) error {
		return admin.SubResource("scale").Update(ctx, deployment,
			client.WithSubResourceBody(&autoscalingv1.Scale{Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}))
	}
	harness.Must(t, harness.Denied(scale(4), custom.Name, "1 over the limit of 3"))
	harness.Must(t, scale(3))
}

func TestOnlyAGlobalCustomQuotaLimitsClusterScopedObjects(t *testing.T) {
	t.Parallel()
	ctx, admin := t.Context(), cluster.ClusterAdmin
	spec := limitOn("1", "scheduling.k8s.io/v1", "PriorityClass", counted)
	spec.ScopeSelectors = []metav1.LabelSelector{{MatchLabels: map[string]string{"scarce": "true"}}}
	misplaced := &v1beta2.CustomQuota{ObjectMeta: harness.NamedIn(newScope(t, 1).namespaces[0], "misplaced"), Spec: spec}
	harness.Must(t, admin.Create(ctx, misplaced))
	cluster.AwaitReady(t, misplaced, &misplaced.Status.ObservedStatus, metav1.ConditionFalse, "is not namespaced")

	custom := globalCustom(t, nil, spec)
	class := func(labels map[string]string) error {
		return admin.Create(ctx, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{
			Name: harness.UniqueName("class"), Labels: labels,
		}})
	}
	harness.Must(t, class(spec.ScopeSelectors[0].MatchLabels))
	harness.Must(t, harness.Denied(class(spec.ScopeSelectors[0].MatchLabels), custom.Name))
	harness.Must(t, class(nil))
	cluster.AwaitState(t, custom, func() error {
		return errors.Join(harness.Equal(custom.Status.Namespaces, []string{"*"}), harness.Equal(custom.Status.Usage.Used.String(), "1"))
	})
	cluster.AwaitSeries(t, fmt.Sprintf("capsule_global_custom_quota_resource_usage{custom_quota=%q} 1\n", custom.Name))
}

func TestANamespaceThatABudgetDeniesTakesNoSlotOfItsTenant(t *testing.T) {
	t.Parallel()
	owner, _ := newTenantScope(t, 0, func(tenant *v1beta2.Tenant) {
		tenant.Spec.NamespaceOptions = &v1beta2.NamespaceOptions{Quota: new(int32(2))}
	})
	spec, scarce := limitOn("1", "v1", "Namespace", counted), map[string]string{"scarce": owner.name}
	spec.ScopeSelectors = []metav1.LabelSelector{{MatchLabels: scarce}}
	custom := globalCustom(t, nil, spec)
	create := func(labels map[string]string) error {
		return owner.Create(t.Context(), harness.NewNamespace(labels))
	}
	harness.Must(t, create(scarce))
	harness.WantDenied(t, create(scarce), custom.Name)
	harness.Must(t, create(nil))
	harness.WantDenied(t, create(nil), "namespace quota is exceeded")
}

func TestScalingIsChargedByThePathOfTheCRD(t *testing.T) {
	t.Parallel()
	admin, members := cluster.ClusterAdmin, newScope(t, 1)
	crd := cluster.CreateCRD(t, schema.GroupKind{Group: "example.com", Kind: "Fleet"}, "fleets", apiextensionsv1.NamespaceScoped)
	harness.Must(t, admin.Edit(t, crd, func() {
		crd.Spec.Versions[0].Subresources = harness.Parse[*apiextensionsv1.CustomResourceSubresources](
			`scale: {specReplicasPath: .spec.pool.size, statusReplicasPath: .status.size}`)
	}))
	custom := members.custom(t, limitOn("3", "example.com/v1", "Fleet", v1beta2.QuotaReading{Path: ".spec.pool.size"}))
	cluster.Create(t, harness.Parse[*unstructured.Unstructured](
		`{apiVersion: example.com/v1, kind: Fleet, metadata: {name: web, namespace: `+members.namespaces[0]+`}, spec: {pool: {size: 1}}}`))
	scale := func(replicas string) error {
		if output, err := admin.Kubectl(t, "scale", "fleets.v1.example.com/web", "-n", members.namespaces[0], "--replicas", replicas); err != nil {
			return errors.New(output)
		}
		return nil
	}
	harness.Eventually(t, func() error { return scale("3") })
	harness.Must(t, harness.Failed(scale("50"), custom.Name, "over the limit of 3"))
}

func TestAnAuthorMeasuresOnlyWhatTheyMayRead(t *testing.T) {
	t.Parallel()
	members, author := newScope(t, 1), cluster.User(t, harness.UniqueName("author"))
	cluster.Bind(t, members.namespaces[0], author.Subject, "view")
	cluster.GrantClusterWide(t, author.Subject,
		rbacv1.PolicyRule{APIGroups: []string{v1beta2.GroupVersion.Group}, Resources: []string{"customquotas"}, Verbs: []string{"create"}})
	create := func(kind string) error {
		return author.Create(t.Context(), &v1beta2.CustomQuota{
			ObjectMeta: harness.NamedIn(members.namespaces[0], harness.UniqueName("custom")), Spec: limitOn("9", "v1", kind, counted),
		})
	}
	harness.Eventually(t, func() error { return create("ConfigMap") })
	harness.Must(t, harness.Failed(create("Secret"), "may not list secrets"))
}
