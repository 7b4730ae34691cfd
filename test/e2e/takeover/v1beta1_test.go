package takeover

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

const oneOwner = `spec: {owners: [{kind: User, name: a}]}`

// manifest is untyped, as kubectl sends it.
func manifest(t *testing.T, version, name, metadata, rest string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	text := fmt.Sprintf("{apiVersion: capsule.clastix.io/%s, kind: Tenant, metadata: {name: %s, %s}, %s}", version, name, metadata, rest)
	harness.Must(t, yaml.Unmarshal([]byte(text), object))
	return object
}

// richTenant has much that v1beta1 cannot express.
func richTenant(t *testing.T, metadata string) *v1beta2.Tenant {
	t.Helper()
	tenant := &v1beta2.Tenant{ObjectMeta: harness.Named(harness.UniqueName("rich"))}
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), manifest(t, "v1beta2", tenant.Name, metadata, `spec: {
		owners: [{kind: User, name: a, clusterRoles: [edit], labels: {of: a}}, {kind: Group, name: b, clusterRoles: [view]}],
		permissions: {allowOwnerPromotion: false}, preventDeletion: true, data: {deep: [1, {x: null}]},
		storageClasses: {allowed: [a], default: b},
		rules: [{enforce: {workloads: {registries: [{exp: "^a/"}]}}}]}`)))
	cluster.AwaitTenant(t, tenant)
	return tenant
}

func editOld(t *testing.T, name string, change func(*v1beta1.Tenant)) (err error) {
	t.Helper()
	old := &v1beta1.Tenant{ObjectMeta: harness.Named(name)}
	if err := cluster.Refresh(t, old); err != nil {
		return err
	}
	change(old)
	old.ResourceVersion, old.UID = "", ""
	encoded, err := yaml.Marshal(old)
	harness.Must(t, err)
	command := cluster.ClusterAdmin.KubectlCommand(t, "replace", "--validate=false", "--filename=-")
	command.Stdin = strings.NewReader("apiVersion: capsule.clastix.io/v1beta1\nkind: Tenant\n" + string(encoded))
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

func assertSpec(t *testing.T, tenant *v1beta2.Tenant, want *v1beta2.TenantSpec, generation int64) {
	t.Helper()
	cluster.AwaitTenant(t, tenant)
	harness.Must(t, errors.Join(harness.Equal(&tenant.Spec, want), harness.Equal(tenant.Generation, generation),
		harness.Equal(tenant.Annotations, nil)))
}

func testV1beta1(t *testing.T) {
	harness.Eventually(t, func() error {
		return cluster.ClusterAdmin.Create(t.Context(), manifest(t, "v1beta1", "first", "", oneOwner), client.DryRunAll)
	})
	t.Run("annotations are fields", testAnnotations)
	t.Run("updates lose nothing", testUpdates)
	t.Run("both versions are validated alike", testValidation)
	t.Run("server-side apply", testApply)
	t.Run("annotations at their limit", testFullAnnotations)
}

func testAnnotations(t *testing.T) {
	t.Parallel()
	tenant := &v1beta2.Tenant{ObjectMeta: harness.Named(harness.UniqueName("old"))}
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), manifest(t, "v1beta1", tenant.Name,
		`annotations: {clusterrolenames.capsule.clastix.io/user.a: view, capsule.clastix.io/cordon: "true"}`,
		`spec: {owners: [{kind: User, name: a}, {kind: User, name: b}]}`)))
	owner := func(name string, roles ...string) v1beta2.OwnerSpec {
		return v1beta2.OwnerSpec{Owner: v1beta2.Owner{Subject: v1beta2.Subject{Kind: v1beta2.UserOwner, Name: name}, ClusterRoles: roles}}
	}
	assertSpec(t, tenant, &v1beta2.TenantSpec{
		Cordoned: true, Owners: []v1beta2.OwnerSpec{owner("a", "view"), owner("b", "admin", "capsule-namespace-deleter")},
	}, 1)
	old := &v1beta1.Tenant{ObjectMeta: harness.Named(tenant.Name)}
	harness.Must(t, cluster.Refresh(t, old))
	harness.Must(t, harness.Equal(
		[]string{old.Status.State, old.Annotations[v1beta1.RolesAnnotationPrefix+"0"], old.Labels[corev1.LabelMetadataName]},
		[]string{"Cordoned", "view", tenant.Name}))
}

func testUpdates(t *testing.T) {
	t.Parallel()
	tenant := richTenant(t, "")
	want := tenant.Spec.DeepCopy()
	harness.Must(t, editOld(t, tenant.Name, func(*v1beta1.Tenant) {}))
	assertSpec(t, tenant, want, 1)

	harness.Must(t, editOld(t, tenant.Name, func(old *v1beta1.Tenant) { old.Annotations[v1beta1.CordonAnnotation] = "true" }))
	want.Cordoned = true
	assertSpec(t, tenant, want, 2)

	// A client with older types knows nothing of the preserved fields.
	harness.Must(t, editOld(t, tenant.Name, func(old *v1beta1.Tenant) { old.Preserved, old.Spec.Owners = nil, old.Spec.Owners[1:] }))
	want.Owners = want.Owners[1:]
	assertSpec(t, tenant, want, 3)

	harness.Must(t, editOld(t, tenant.Name, func(old *v1beta1.Tenant) { old.Preserved.Spec.Rules[0].Enforce.Action = "unheard-of" }))
	assertSpec(t, tenant, want, 3)

	old := &v1beta1.Tenant{ObjectMeta: harness.Named(tenant.Name)}
	harness.Must(t, cluster.Refresh(t, old))
	harness.Must(t, cluster.ClusterAdmin.Status().Update(t.Context(), old))
	assertSpec(t, tenant, want, 3)
}

func testValidation(t *testing.T) {
	t.Parallel()
	create := func(metadata, rest string) error {
		return cluster.ClusterAdmin.Create(t.Context(), manifest(t, "v1beta1", "tried", metadata, rest), client.DryRunAll)
	}
	for want, err := range map[string]error{
		"spec.owners[0].name": create("", `spec: {owners: [{kind: ServiceAccount, name: bare}]}`),
		"forbiddenLabels.deniedRegex": create(`annotations: {capsule.clastix.io/forbidden-namespace-labels-regexp: "("}`,
			`spec: {owners: [{kind: User, name: a}], namespaceOptions: {}}`),
		"spec.runtimeClasses.allowedRegex":       create("", oneOwner+`, preserved: {spec: {runtimeClasses: {allowedRegex: "("}}}`),
		"preserved.spec.rules[0].enforce.action": create("", oneOwner+`, preserved: {spec: {rules: [{enforce: {action: unheard-of}}]}}`),
	} {
		harness.Must(t, harness.Denied(err, want))
	}
	harness.Must(t, create("", oneOwner+`, preserved: {spec: {rules: [{enforce: {action: audit}}]}}`))
	harness.Must(t, harness.Contains(fmt.Sprint(create("", "spec: {}")), "spec.owners: Required value"))
	harness.Must(t, harness.Contains(fmt.Sprint(create(`annotations: {capsule.clastix.io/cordon: maybe}`, oneOwner)),
		`must be "true" or "false"`))

	old := &v1beta1.Tenant{ObjectMeta: harness.Named(richTenant(t, "").Name)}
	harness.Must(t, harness.Denied(cluster.ClusterAdmin.Delete(t.Context(), old), "spec.preventDeletion"))
	harness.Must(t, cluster.ClusterAdmin.Edit(t, old, func() { delete(old.Annotations, v1beta1.ProtectedAnnotation) }))
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), old))
}

// The API server prunes an apply in every version that has a field manager.
func testApply(t *testing.T) {
	t.Parallel()
	tenant := &v1beta2.Tenant{ObjectMeta: harness.Named(harness.UniqueName("applied"))}
	apply := func(version, spec string) {
		object := manifest(t, version, tenant.Name, "", "spec: {"+spec+"}")
		harness.Must(t, cluster.ClusterAdmin.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(object),
			client.FieldOwner(version)))
	}
	apply("v1beta2", `owners: [{kind: User, name: a}], ingressOptions: {allowWildcardHostnames: true}, `+
		`permissions: {matchOwners: [{}], allowOwnerPromotion: false}`)
	apply("v1beta1", `nodeSelector: {a: b, c: d}`)
	apply("v1beta1", `nodeSelector: {a: b}`)
	apply("v1beta2", `permissions: {allowOwnerPromotion: false}`)
	assertSpec(t, tenant, &v1beta2.TenantSpec{
		NodeSelector: map[string]string{"a": "b"}, Permissions: &v1beta2.Permissions{AllowOwnerPromotion: new(false)},
	}, 4)
}

func testFullAnnotations(t *testing.T) {
	t.Parallel()
	tenant := richTenant(t, "annotations: {a: "+strings.Repeat("x", validation.TotalAnnotationSizeLimitB-1)+"}")
	harness.Must(t, cluster.ClusterAdmin.List(t.Context(), &v1beta1.TenantList{}))
	old := &v1beta1.Tenant{ObjectMeta: harness.Named(tenant.Name)}
	harness.Must(t, harness.Denied(cluster.ClusterAdmin.Edit(t, old, func() { old.Labels["a"] = "b" }),
		"update this Tenant through v1beta2"))
	harness.Must(t, harness.Denied(cluster.ClusterAdmin.Delete(t.Context(), old), "spec.preventDeletion"))
}

func setConversion(t *testing.T, strategy apiextensionsv1.ConversionStrategyType) {
	t.Helper()
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: harness.Named(tenantCRD)}
	harness.Must(t, cluster.ClusterAdmin.Edit(t, crd, func() {
		crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: strategy}
	}))
}

func testConversionIsKept(t *testing.T) {
	setConversion(t, apiextensionsv1.NoneConverter)
	harness.Eventually(t, func() error { return servedBy(t, "tenure-webhooks") })

	secret, crd := &corev1.Secret{ObjectMeta: harness.NamedIn(home, "tenure-webhooks-tls")},
		&apiextensionsv1.CustomResourceDefinition{ObjectMeta: harness.Named(tenantCRD)}
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), secret))
	harness.Eventually(t, func() error {
		if err := errors.Join(cluster.Refresh(t, secret), cluster.Refresh(t, crd)); err != nil {
			return err
		}
		return errors.Join(
			harness.Contains(string(crd.Spec.Conversion.Webhook.ClientConfig.CABundle), string(secret.Data["ca.crt"])),
			cluster.ClusterAdmin.Create(t.Context(), manifest(t, "v1beta1", "tried", "", oneOwner), client.DryRunAll),
		)
	})
}

func testWithoutTenure(t *testing.T) {
	tenant := richTenant(t, "")
	// This leaves a field manager of v1beta1, for which the API server tries to convert every later write.
	harness.Must(t, editOld(t, tenant.Name, func(old *v1beta1.Tenant) { old.Labels["a"] = "b" }))
	exported := &v1beta1.Tenant{ObjectMeta: harness.Named(tenant.Name)}
	harness.Must(t, cluster.Refresh(t, exported))
	succeeded(t)(cluster.ClusterAdmin.Helm(t, "uninstall", harness.Release, "--namespace", home))
	cluster.AwaitPods(t, "manager", 0)

	harness.Eventually(t, func() error { return cluster.ClusterAdmin.Edit(t, tenant, func() { tenant.Spec.Cordoned = true }) })
	doomed := harness.NewTenant()
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), doomed))
	dependent := &corev1.ConfigMap{ObjectMeta: harness.NamedIn(home, "dependent")}
	dependent.OwnerReferences = []metav1.OwnerReference{
		{APIVersion: v1beta2.GroupVersion.String(), Kind: "Tenant", Name: doomed.Name, UID: doomed.UID},
	}
	harness.Must(t, errors.Join(cluster.ClusterAdmin.Create(t.Context(), dependent), cluster.ClusterAdmin.Delete(t.Context(), doomed)))
	harness.Eventually(t, func() error { return cluster.Gone(t, dependent) })

	// This is the CRD as the chart leaves it, before any manager has run.
	setConversion(t, apiextensionsv1.NoneConverter)
	const denial = "v1beta1 cannot be written until Tenure's manager converts it"
	harness.Eventually(t, func() error {
		return harness.Contains(fmt.Sprint(editOld(t, tenant.Name, func(old *v1beta1.Tenant) {
			old.Preserved = exported.Preserved
		})), denial)
	})
	old := &v1beta1.Tenant{ObjectMeta: harness.Named(tenant.Name)}
	harness.Must(t, cluster.Refresh(t, old))
	exported.ObjectMeta = harness.Named("copy")
	for _, err := range []error{
		cluster.ClusterAdmin.Status().Update(t.Context(), old),
		cluster.ClusterAdmin.Create(t.Context(), exported),
		cluster.ClusterAdmin.Create(t.Context(), manifest(t, "v1beta1", "fresh", "", oneOwner)),
	} {
		harness.Must(t, harness.Contains(fmt.Sprint(err), denial))
	}
	want := tenant.Spec.DeepCopy()
	harness.Must(t, cluster.Refresh(t, tenant))
	harness.Must(t, harness.Equal(&tenant.Spec, want))
}
