package tenancy

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// The default names of the ClusterRoles that the manager maintains.
const (
	DefaultProvisionerRole = "capsule-namespace-provisioner"
	DefaultDeleterRole     = "capsule-namespace-deleter"
)

// Configuration is a compiled CapsuleConfiguration. The blocks RBAC, Events, Overrides and
// Admission of its Spec are always present and defaulted.
type Configuration struct {
	metav1.ObjectMeta
	Spec v1beta2.CapsuleConfigurationSpec
	// DefaultLevel is the API server's Pod Security level for a namespace without a label, or "" until the manager has found it.
	DefaultLevel v1beta2.PodSecurityLevel
	Findings

	users     sets.Set[v1beta2.Subject]
	protected policy.Pattern

	nodeLabels, nodeAnnotations keyRules
}

// DefaultConfiguration returns the configuration that is created when none exists.
func DefaultConfiguration(name string) *v1beta2.CapsuleConfiguration {
	return &v1beta2.CapsuleConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: v1beta2.CapsuleConfigurationSpec{
			Users:             []v1beta2.Subject{{Kind: v1beta2.GroupOwner, Name: "projectcapsule.dev"}},
			CacheInvalidation: "1h",
		},
	}
}

// CompileConfiguration compiles a configuration, valid or not.
func CompileConfiguration(object *v1beta2.CapsuleConfiguration) *Configuration {
	var c policy.Compiler
	spec := withDefaults(object.Spec)
	config := &Configuration{
		ObjectMeta:   object.ObjectMeta,
		Spec:         spec,
		DefaultLevel: object.Status.DefaultPodSecurity,
		users:        sets.New[v1beta2.Subject](),
		protected:    c.Pattern(specPath.Child("protectedNamespaceRegex"), spec.ProtectedNamespaceRegex),
	}

	for i, user := range spec.Users {
		CheckSubject(&c, specPath.Child("users").Index(i), user)
		config.users.Insert(Canonical(user))
	}
	for i, applier := range spec.NamespaceAppliers {
		CheckSubject(&c, specPath.Child("namespaceAppliers").Index(i), applier)
		config.users.Insert(Canonical(applier))
	}
	for _, name := range spec.UserNames {
		config.users.Insert(Account(name))
	}
	for _, name := range spec.UserGroups {
		config.users.Insert(v1beta2.Subject{Kind: v1beta2.GroupOwner, Name: name})
	}
	for i, administrator := range spec.Administrators {
		CheckSubject(&c, specPath.Child("administrators").Index(i), administrator)
	}
	nodes, path := ptr.Deref(spec.NodeMetadata, v1beta2.NodeMetadata{}), specPath.Child("nodeMetadata")
	config.nodeLabels = keyRules{
		field: "labels", reason: ReasonForbiddenLabel, forbidden: c.DenyList(path.Child("forbiddenLabels"), nodes.ForbiddenLabels),
	}
	config.nodeAnnotations = keyRules{
		field: "annotations", reason: ReasonForbiddenAnnotation,
		forbidden: c.DenyList(path.Child("forbiddenAnnotations"), nodes.ForbiddenAnnotations),
	}
	checkRBAC(&c, spec.RBAC)
	checkAdmission(&c, spec.Admission)
	checkImpersonation(&c, ptr.Deref(spec.Impersonation, v1beta2.ImpersonationConfiguration{}))

	if len(spec.UserNames) > 0 {
		c.Warn(specPath.Child("userNames"), "is deprecated: use spec.users")
	}
	if len(spec.UserGroups) > 0 {
		c.Warn(specPath.Child("userGroups"), "is deprecated: use spec.users")
	}
	config.Findings = Findings(c)
	return config
}

// OwnerReference makes an object go when the configuration does.
func (c *Configuration) OwnerReference() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: v1beta2.GroupVersion.String(), Kind: "CapsuleConfiguration", Name: c.Name, UID: c.UID}
}

func withDefaults(spec v1beta2.CapsuleConfigurationSpec) v1beta2.CapsuleConfigurationSpec {
	rbac := ptr.Deref(spec.RBAC, v1beta2.RBACConfiguration{})
	rbac.Provisioner = cmp.Or(rbac.Provisioner, DefaultProvisionerRole)
	rbac.Deleter = cmp.Or(rbac.Deleter, DefaultDeleterRole)
	if rbac.AdministrationClusterRoles == nil {
		rbac.AdministrationClusterRoles = []string{DefaultDeleterRole}
	}
	if rbac.PromotionClusterRoles == nil {
		rbac.PromotionClusterRoles = []string{DefaultProvisionerRole, DefaultDeleterRole}
	}
	events := ptr.Deref(spec.Events, v1beta2.EventsConfiguration{})
	events.Namespace = cmp.Or(events.Namespace, metav1.NamespaceDefault)
	overrides := ptr.Deref(spec.Overrides, v1beta2.Overrides{})
	overrides.TLSSecretName = cmp.Or(overrides.TLSSecretName, "capsule-tls")
	admission := ptr.Deref(spec.Admission, v1beta2.AdmissionConfiguration{})
	admission.ServiceName = cmp.Or(admission.ServiceName, "capsule-webhook-service")

	spec.RBAC, spec.Events, spec.Overrides, spec.Admission = &rbac, &events, &overrides, &admission
	return spec
}

func checkRBAC(c *policy.Compiler, rbac *v1beta2.RBACConfiguration) {
	path := specPath.Child("rbac")
	checkRole(c, path.Child("provisioner"), rbac.Provisioner)
	checkRole(c, path.Child("deleter"), rbac.Deleter)
	CheckRoles(c, path.Child("administrationClusterRoles"), rbac.AdministrationClusterRoles)
	CheckRoles(c, path.Child("promotionClusterRoles"), rbac.PromotionClusterRoles)
	if rbac.Provisioner == EditorRole {
		c.Invalid(path.Child("provisioner"), rbac.Provisioner, "is the name of a role of Tenure's own")
	}
	if rbac.Deleter == EditorRole {
		c.Invalid(path.Child("deleter"), rbac.Deleter, "is the name of a role of Tenure's own")
	}
	if rbac.Deleter == rbac.Provisioner {
		c.Invalid(path.Child("deleter"), rbac.Deleter, "must differ from spec.rbac.provisioner, which is bound cluster-wide")
	}
}

func checkAdmission(c *policy.Compiler, admission *v1beta2.AdmissionConfiguration) {
	check := func(path *field.Path, declared *v1beta2.WebhookConfiguration, entries int) {
		if (declared.Client.URL == nil) == (declared.Client.Service == nil) {
			c.Problems = append(c.Problems, field.Required(path.Child("client"), "give exactly one of url and service"))
		}
		if entries > 0 {
			c.Warn(path.Child("webhooks"), "has no effect: Tenure derives its own webhook rules")
		}
	}
	if declared := admission.Validating; declared != nil {
		check(specPath.Child("admission", "validating"), &declared.WebhookConfiguration, len(declared.Webhooks))
	}
	if declared := admission.Mutating; declared != nil {
		check(specPath.Child("admission", "mutating"), &declared.WebhookConfiguration, len(declared.Webhooks))
	}
}

func checkImpersonation(c *policy.Compiler, impersonation v1beta2.ImpersonationConfiguration) {
	if (impersonation.GlobalDefaultServiceAccount == "") != (impersonation.GlobalDefaultServiceAccountNamespace == "") {
		c.Problems = append(c.Problems, field.Required(specPath.Child("impersonation"),
			"set both globalDefaultServiceAccount and globalDefaultServiceAccountNamespace, or neither"))
	}
}
