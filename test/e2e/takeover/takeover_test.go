package takeover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/kube/install"
	"github.com/tenure-project/tenure/test/harness"
)

// The stages build on each other, so the first that fails ends the test.
func TestTakeover(t *testing.T) {
	page, left, alice := openManual(t), reconstruct(t), cluster.User(t, "alice", harness.UsersGroup)
	succeeded(t)(cluster.ClusterAdmin.Kubectl(t, "create", "-f", "testdata/obstacle.yaml"))
	startCapsule(t, left)
	harness.Eventually(t, func() error { return unanswered(write(t.Context(), alice, "")) })
	left.provision(t)
	harness.Eventually(t, func() error { return hasAccess(t.Context(), alice) })
	leave := repeat(t, 100*time.Millisecond, func(ctx context.Context) {
		if err := hasAccess(ctx, alice); err != nil {
			t.Error(err)
		}
	})
	stage := func(passed bool) {
		if !passed {
			t.FailNow()
		}
	}
	awaitTenure := func(t *testing.T) {
		t.Helper()
		harness.Eventually(t, func() error { return errors.Join(write(t.Context(), alice, ""), servedBy(t, "tenure-webhooks")) })
	}

	stage(t.Run("check names what would change", func(t *testing.T) { testSurvey(t, page.follow(t, survey)) }))
	stage(t.Run("a field that Tenure lacks stops the install", func(t *testing.T) { testNewerField(t, page) }))
	stage(t.Run("Tenure stands by while Capsule runs", func(t *testing.T) {
		page.follow(t, installBeside)
		testStandby(t)
	}))
	stage(t.Run("a namespace is guarded before it is labelled", func(t *testing.T) {
		page.follow(t, stopCapsule)
		awaitTenure(t)
		harness.WantEqual(t, webhookWrites(t, time.Time{})[:2], []string{"validatingwebhookconfigurations", "mutatingwebhookconfigurations"})
		testUnlabelled(t, alice)
		testLabelsForCapsuleProxy(t, alice)
	}))
	stage(t.Run("everything is adopted", func(t *testing.T) {
		testAdoption(t, alice)
		harness.Eventually(t, func() error {
			if report, err := cluster.ClusterAdmin.Tenure(t, "doctor"); err != nil {
				return fmt.Errorf("%w\n%s", err, report)
			}
			return nil
		})
		left.assertKept(t)
	}))
	stage(t.Run("the way back", func(t *testing.T) {
		testWayBack(t, page)
		left.assertKept(t)
	}))
	stage(t.Run("Tenure gives way to a Capsule that comes back", func(t *testing.T) {
		page.follow(t, installBeside)
		page.follow(t, stopCapsule)
		awaitTenure(t)
		testGivingWay(t)
	}))
	stage(t.Run("Capsule is retired", func(t *testing.T) {
		page.follow(t, stopCapsule)
		awaitTenure(t)
		page.follow(t, retireCapsule)
		left.assertKept(t)
		testRetired(t)
	}))
	stage(t.Run("NetBird's operator is retired", func(t *testing.T) { testOperator(t, page) }))
	leave()
	stage(t.Run("v1beta1", testV1beta1))
	stage(t.Run("the conversion follows its CA", testConversionIsKept))
	stage(t.Run("without Tenure", testWithoutTenure))
}

// write tries a ConfigMap with a label in the namespace that the obstacle keeps unlabelled.
func write(ctx context.Context, owner *harness.User, label string) error {
	object := &corev1.ConfigMap{ObjectMeta: harness.NamedIn("solar-web", "probe")}
	if label != "" {
		object.Labels = map[string]string{label: "x"}
	}
	return owner.Create(ctx, object, client.DryRunAll)
}

func unanswered(err error) error {
	if !apierrors.IsInternalError(err) || !strings.Contains(err.Error(), "failed calling webhook") {
		return fmt.Errorf("want a webhook that does not answer, got: %v", err) //nolint:errorlint // It may be nil.
	}
	return nil
}

// hasAccess is what must hold at every moment: the owner has her rights, and no more than those.
func hasAccess(ctx context.Context, owner *harness.User) error {
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Verb: "create", Resource: "namespaces"}
	failures := []error{owner.Create(ctx, review)}
	if !review.Status.Allowed {
		failures = append(failures, errors.New("the owner may not create namespaces"))
	}
	for _, namespace := range []string{"solar-system", "solar-web"} {
		failures = append(failures, owner.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "pull"}, &corev1.Secret{}))
	}
	if err := write(ctx, owner, ""); unanswered(err) != nil && !apierrors.IsServiceUnavailable(err) {
		failures = append(failures, err)
	}
	if write(ctx, owner, "forbidden") == nil {
		failures = append(failures, errors.New("a ConfigMap that a rule denies was admitted"))
	}
	label := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"labels": {"taken": "x"}}}`))
	if owner.Patch(ctx, &corev1.Namespace{ObjectMeta: harness.Named("default")}, label, client.DryRunAll) == nil {
		failures = append(failures, errors.New("the owner could patch a namespace that is not hers"))
	}
	return errors.Join(failures...)
}

// servedBy returns nil if the webhooks and the conversion are at a Service, with one CA.
func servedBy(t *testing.T, service string) error {
	t.Helper()
	mutating := &registration.MutatingWebhookConfiguration{ObjectMeta: harness.Named(webhooksName)}
	validating := &registration.ValidatingWebhookConfiguration{ObjectMeta: harness.Named(webhooksName)}
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: harness.Named(tenantCRD)}
	if err := errors.Join(cluster.Refresh(t, mutating), cluster.Refresh(t, validating), cluster.Refresh(t, crd)); err != nil {
		return err
	}
	if crd.Spec.Conversion.Webhook == nil {
		return errors.New("the CRD has no conversion webhook")
	}
	hooks, conversion := validating.Webhooks[0].ClientConfig, crd.Spec.Conversion.Webhook.ClientConfig
	return harness.Equal(
		[]string{mutating.Webhooks[0].ClientConfig.Service.Name, hooks.Service.Name, conversion.Service.Name, string(conversion.CABundle)},
		[]string{service, service, service, string(hooks.CABundle)},
	)
}

func managerRequests(t *testing.T) []auditv1.Event {
	t.Helper()
	return slices.DeleteFunc(cluster.AuditLog(t), func(event auditv1.Event) bool {
		return event.User.Username != managerUsername || event.ObjectRef == nil
	})
}

// inOwnRecords reports whether a request is for the Lease in which a replica records what it has seen.
func inOwnRecords(event auditv1.Event) bool {
	return event.ObjectRef.Resource == "leases" && event.ObjectRef.Namespace == home && event.ObjectRef.Name != install.LeaderLease
}

func testSurvey(t *testing.T, report string) {
	t.Helper()
	harness.Must(t, harness.Contains(report,
		"differs: CapsuleConfiguration default: spec.admission.validating.webhooks: has no effect",
		"differs: Tenant solar: spec.networkPolicies.items[0]: selects by the label projectcapsule.dev/tenant",
		"differs: CustomQuota solar-web/secrets: spec.limit: what would pass 1 is refused",
		"differs: TenantResource solar-system/settings: has neither an account nor a recorded author", "[replication-rights]\n",
		"Found 6 differences from Capsule.",
	))
	// Capsule's traces are enough, and nothing else changes.
	plain, quiet := succeeded(t)(cluster.ClusterAdmin.Tenure(t, "check")),
		succeeded(t)(cluster.ClusterAdmin.Tenure(t, "check", "--migration=false"))
	harness.Must(t, harness.Contains(report, plain))
	before, _, _ := strings.Cut(plain, "\ndiffers: ")
	harness.Must(t, harness.Equal(quiet, before))
	harness.Must(t, harness.Contains(succeeded(t)(cluster.ClusterAdmin.Tenure(t, "check", "-o", "json")), `"differences": [`,
		`"rule": "custom-quotas"`))
}

func testUnlabelled(t *testing.T, owner *harness.User) {
	t.Helper()
	web := &corev1.Namespace{ObjectMeta: harness.Named("solar-web")}
	harness.Must(t, harness.Denied(write(t.Context(), owner, "forbidden"), `tenant "solar"`, "forbidden"))
	harness.Must(t, cluster.Refresh(t, web))
	harness.Must(t, harness.Equal(web.Labels[v1beta2.JudgedLabel], ""))

	tenant := &v1beta2.Tenant{ObjectMeta: harness.Named("solar")}
	succeeded(t)(cluster.ClusterAdmin.Kubectl(t, "delete", "-f", "testdata/obstacle.yaml"))
	harness.Eventually(t, func() error {
		// An edit triggers a reconcile, so the test need not wait for the next retry.
		harness.Must(t, cluster.ClusterAdmin.Edit(t, tenant, func() {
			metav1.SetMetaDataLabel(&tenant.ObjectMeta, "touched", harness.UniqueName("n"))
		}))
		hooks := &registration.ValidatingWebhookConfiguration{ObjectMeta: harness.Named(webhooksName)}
		harness.Must(t, errors.Join(cluster.Refresh(t, web), cluster.Refresh(t, hooks)))
		return errors.Join(harness.Equal(web.Labels[v1beta2.JudgedLabel], v1beta2.ReachAll),
			harness.Contains(hooks.String(), v1beta2.JudgedLabel))
	})
	harness.Must(t, harness.Denied(write(t.Context(), owner, "forbidden"), `tenant "solar"`, "forbidden"))
}
