package takeover

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/template"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/validation"
	"github.com/tenure-project/tenure/internal/kube/pki"
	"github.com/tenure-project/tenure/test/harness"
)

// leftovers are the objects of Capsule's cluster, as they were first stored.
type leftovers struct {
	objects []client.Object
	ca      []byte
}

func (l *leftovers) create(t *testing.T, object client.Object) {
	t.Helper()
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), object, client.FieldOwner("manager")))
	l.objects = append(l.objects, object)
}

// reconstruct makes all but the webhook configurations, which fakeCapsule maintains.
func reconstruct(t *testing.T) *leftovers {
	t.Helper()
	ca, err := pki.NewAuthority("capsule")
	harness.Must(t, err)
	serving, err := ca.IssueServer("capsule-webhook-service." + home + ".svc")
	harness.Must(t, err)
	l := &leftovers{ca: ca.Cert}
	l.create(t, &corev1.Namespace{ObjectMeta: harness.Named(home)})
	cluster.Create(t, &corev1.Secret{
		ObjectMeta: harness.NamedIn(home, "capsule-tls"),
		Data:       map[string][]byte{"ca.crt": ca.Cert, "tls.crt": serving.Cert, "tls.key": serving.Key},
	})
	l.createCRDs(t)
	succeeded(t)(cluster.ClusterAdmin.Helm(t, "install", "capsule", "testdata/capsule", "--namespace", home))
	for _, object := range []client.Object{
		&v1beta2.CapsuleConfiguration{ObjectMeta: harness.Named("default")},
		&rbacv1.ClusterRole{ObjectMeta: harness.Named("capsule:capsule:tenantresources")},
	} {
		harness.Must(t, cluster.Refresh(t, object))
		l.objects = append(l.objects, object)
	}
	l.createDocuments(t)
	return l
}

// createCRDs starts from Tenure's, which have the same fields, and takes out what is Tenure's own.
func (l *leftovers) createCRDs(t *testing.T) {
	t.Helper()
	crds := []*apiextensionsv1.CustomResourceDefinition{{
		ObjectMeta: harness.Named("quantityledgers.capsule.clastix.io"),
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: v1beta2.GroupVersion.Group, Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "QuantityLedger", Plural: "quantityledgers"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{Name: "v1beta2", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				}}},
		},
	}}
	for _, shipped := range validation.CRDs() {
		crd := shipped.DeepCopy()
		crd.Labels = map[string]string{"app.kubernetes.io/instance": "capsule"}
		if crd.Spec.Names.Kind == "TenantOwner" {
			// A later Capsule could have such fields.
			fields := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties
			fields["newer"] = apiextensionsv1.JSONSchemaProps{Type: "string"}
			fields["defaulted"] = apiextensionsv1.JSONSchemaProps{Type: "boolean", Default: &apiextensionsv1.JSON{Raw: []byte("false")}}
		}
		if crd.Name == tenantCRD {
			old := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
			old.XValidations = nil
			delete(old.Properties, "preserved")
			delete(old.Properties["status"].Properties, "preserved")
		}
		if crd.Name == tenantCRD || crd.Spec.Names.Kind == "CapsuleConfiguration" {
			crd.Annotations["cert-manager.io/inject-ca-from"] = home + "/capsule-webhook-cert"
			crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter,
				Webhook: &apiextensionsv1.WebhookConversion{
					ConversionReviewVersions: []string{"v1", "v1beta1"},
					ClientConfig: &apiextensionsv1.WebhookClientConfig{
						CABundle: l.ca,
						Service: &apiextensionsv1.ServiceReference{
							Namespace: home, Name: "capsule-webhook-service", Path: new("/convert"),
						},
					},
				}}
		}
		if crd.Spec.Group == v1beta2.GroupVersion.Group && !strings.Contains(crd.Name, "proxysettings") {
			crds = append(crds, crd)
		}
	}
	for _, crd := range crds {
		l.create(t, crd)
	}
	for _, crd := range crds {
		list := &metav1.PartialObjectMetadataList{
			TypeMeta: metav1.TypeMeta{APIVersion: v1beta2.GroupVersion.String(), Kind: crd.Spec.Names.ListKind},
		}
		harness.Eventually(t, func() error { return cluster.ClusterAdmin.List(t.Context(), list) })
	}
}

// binding is one generated RoleBinding.
type binding struct {
	Role string
	rbacv1.Subject
}

// Hash is written independently of Tenure's own, so that the two can disagree.
func (b binding) Hash() string {
	hash := fnv.New64a()
	for _, part := range []string{b.Role, b.APIGroup, b.Kind, b.Namespace, b.Name} {
		hash.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(part))), part...))
	}
	return fmt.Sprintf("%x", hash.Sum64())
}

func subject(kind, name string) rbacv1.Subject {
	return rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: kind, Name: name}
}

var (
	robot    = rbacv1.Subject{Kind: "ServiceAccount", Namespace: "solar-system", Name: "robot"}
	bindings = []binding{
		{"admin", subject("User", "alice")}, {"capsule-namespace-deleter", subject("User", "alice")},
		{"view", subject("Group", "auditors")}, {"edit", subject("Group", "operators")},
		{"capsule-namespace-deleter", subject("User", "administrator")},
		{"capsule-namespace-provisioner", robot}, {"capsule-namespace-deleter", robot},
	}

	uidReference = regexp.MustCompile(`\$\(uid \S+ [^)]+\)`)
	managerLine  = regexp.MustCompile(`(?m)^# manager: (.*)$`)
)

func (l *leftovers) createDocuments(t *testing.T) {
	t.Helper()
	harness.Must(t, harness.Equal(bindings[0].Hash(), "f93a4d3523f699fb"))
	parsed, err := template.New("left.yaml").Funcs(template.FuncMap{
		"fields": strings.Fields, "replace": strings.ReplaceAll,
	}).ParseFiles("testdata/left.yaml")
	harness.Must(t, err)
	var rendered strings.Builder
	harness.Must(t, parsed.Execute(&rendered, struct{ Bindings []binding }{bindings}))

	uids := map[string]string{}
	for document := range strings.SplitSeq(rendered.String(), "\n---\n") {
		document = uidReference.ReplaceAllStringFunc(document, func(reference string) string { return uids[reference] })
		// Untyped, since Tenure's types could drop what they do not know.
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(document), object); err != nil {
			t.Fatalf("%v\n%s", err, document)
		}
		status, reported := object.Object["status"]
		if manager := managerLine.FindStringSubmatch(document); manager == nil {
			l.create(t, object)
		} else {
			harness.Must(t, cluster.ClusterAdmin.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(object),
				client.FieldOwner(manager[1])))
			l.objects = append(l.objects, object)
		}
		object.Object["status"] = status
		if reported {
			harness.Must(t, cluster.ClusterAdmin.Status().Update(t.Context(), object, client.FieldValidation(metav1.FieldValidationStrict)))
		}
		uids[fmt.Sprintf("$(uid %s %s)", object.GetKind(), object.GetName())] = string(object.GetUID())
	}
}

// provision gives tenant users their rights on namespaces, which needs the webhooks first.
func (l *leftovers) provision(t *testing.T) {
	t.Helper()
	l.create(t, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{
			Name: "capsule-namespace-provisioner", Labels: map[string]string{v1beta2.CreatedByLabel: "rbac-controller"},
		},
		RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "capsule-namespace-provisioner"},
		Subjects: []rbacv1.Subject{
			subject("Group", harness.UsersGroup), subject("Group", "operators"), subject("User", "administrator"), robot,
		},
	})
}

// assertKept ends the test if any of the objects was deleted, or made anew.
func (l *leftovers) assertKept(t *testing.T) {
	t.Helper()
	for _, object := range l.objects {
		now, _ := object.DeepCopyObject().(client.Object)
		if err := cluster.Refresh(t, now); err != nil || now.GetUID() != object.GetUID() || now.GetDeletionTimestamp() != nil {
			t.Fatalf("the %T %s was not kept: %v", object, client.ObjectKeyFromObject(object), err)
		}
	}
	for _, event := range managerRequests(t) {
		if slices.Contains([]string{"delete", "deletecollection"}, event.Verb) && !inOwnRecords(event) {
			t.Fatalf("Tenure sent %s %s", event.Verb, event.RequestURI)
		}
	}
}
