package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/member"
	"github.com/tenure-project/tenure/internal/core/validation"
	"github.com/tenure-project/tenure/internal/kube/install"
)

// requestTimeout is longer than a call to a webhook that never answers.
const requestTimeout = 45 * time.Second

// Target says which installation to examine. Empty fields are looked up in the cluster, or else defaulted.
type Target struct {
	install.Identity
	ConfigurationName string
}

// Gather reads the facts, and stores nothing. It fails only if the API server cannot be asked at all.
func Gather(ctx context.Context, config *rest.Config, target Target) (*Facts, error) {
	config = rest.CopyConfig(config)
	config.Timeout = requestTimeout
	caller, err := member.New(config)
	if err != nil {
		return nil, err
	}
	c := wholeReader{caller}
	if _, err := c.RESTMapper().RESTMapping(corev1.SchemeGroupVersion.WithKind("Namespace").GroupKind()); err != nil {
		return nil, fmt.Errorf("reaching the cluster at %s: %w", config.Host, err)
	}
	f := &Facts{Now: time.Now()}
	f.CRDs, f.Webhooks, f.Probe = readCRDs(ctx, c), readWebhooks(ctx, c), install.Probe(ctx, c)

	var (
		deployments appsv1.DeploymentList
		bindings    rbacv1.ClusterRoleBindingList
		leases      coordinationv1.LeaseList
	)
	f.Deployments.Err = c.List(ctx, &deployments)
	f.Bindings.Err = c.List(ctx, &bindings)
	f.Leases.Err = c.List(ctx, &leases, client.MatchingFields{"metadata.name": install.LeaderLease})
	f.Deployments.Value, f.Bindings.Value, f.Leases.Value = deployments.Items, bindings.Items, leases.Items

	var replications v1beta2.TenantResourceList
	if err := c.List(ctx, &replications); !meta.IsNoMatchError(err) {
		f.TenantResources = Fact[[]v1beta2.TenantResource]{replications.Items, err}
	}

	f.locate(target)
	if err := f.Identity.Validate(); err != nil {
		return nil, err
	}
	f.Configuration = read[v1beta2.CapsuleConfiguration](ctx, c, types.NamespacedName{Name: f.ConfigurationName})
	f.readSecrets(ctx, c)
	f.readEndpoints(ctx, c)
	roles, err := install.RBAC(f.Identity)
	if err != nil {
		return nil, err
	}
	f.Manager, f.Proxy = readRights(ctx, c, f.Identity.Manager(), roles), readRights(ctx, c, f.Identity.Proxy(), roles)
	return f, nil
}

// locate takes the manager's identity from its binding, and the configuration from its webhooks.
func (f *Facts) locate(target Target) {
	found, configuration := install.DefaultIdentity(), "default"
	binding := f.binding(install.ManagerRole)
	if binding != nil && len(binding.Subjects) > 0 && binding.Subjects[0].Kind == rbacv1.ServiceAccountKind {
		found = install.Identity{Namespace: binding.Subjects[0].Namespace, ServiceAccount: binding.Subjects[0].Name}
	}
	if own := f.ownWebhooks(); len(own) > 0 {
		configuration = cmp.Or(own[0].Annotations[install.ConfigurationAnnotation], configuration)
	}
	f.Identity = install.Identity{
		Namespace: cmp.Or(target.Namespace, found.Namespace), ServiceAccount: cmp.Or(target.ServiceAccount, found.ServiceAccount),
	}
	f.ConfigurationName = cmp.Or(target.ConfigurationName, configuration)
}

func read[T any, P interface {
	*T
	client.Object
}](ctx context.Context, c client.Reader, key types.NamespacedName) Fact[*T] {
	object := new(T)
	err := c.Get(ctx, key, P(object))
	switch {
	case err == nil:
		return Fact[*T]{Value: object}
	case apierrors.IsNotFound(err), meta.IsNoMatchError(err):
		return Fact[*T]{}
	default:
		return Fact[*T]{Err: err}
	}
}

func readCRDs(ctx context.Context, c client.Reader) (all Fact[map[string]*apiextensionsv1.CustomResourceDefinition]) {
	all.Value = map[string]*apiextensionsv1.CustomResourceDefinition{}
	for _, want := range validation.CRDs() {
		one := read[apiextensionsv1.CustomResourceDefinition](ctx, c, types.NamespacedName{Name: want.Name})
		if one.Err != nil {
			all.Err = one.Err
			break
		}
		if one.Value != nil {
			all.Value[want.Name] = one.Value
		}
	}
	return all
}

func readWebhooks(ctx context.Context, c client.Reader) (all Fact[[]WebhookConfiguration]) {
	var (
		mutating   registration.MutatingWebhookConfigurationList
		validating registration.ValidatingWebhookConfigurationList
	)
	all.Err = cmp.Or(c.List(ctx, &mutating), c.List(ctx, &validating))
	if all.Err != nil {
		return all
	}
	for _, item := range mutating.Items {
		configuration := WebhookConfiguration{Kind: mutatingKind, ObjectMeta: item.ObjectMeta}
		for _, hook := range item.Webhooks {
			configuration.Webhooks = append(configuration.Webhooks, Webhook{hook.Name, hook.ClientConfig})
		}
		all.Value = append(all.Value, configuration)
	}
	for _, item := range validating.Items {
		configuration := WebhookConfiguration{Kind: validatingKind, ObjectMeta: item.ObjectMeta}
		for _, hook := range item.Webhooks {
			configuration.Webhooks = append(configuration.Webhooks, Webhook{hook.Name, hook.ClientConfig})
		}
		all.Value = append(all.Value, configuration)
	}
	return all
}

func (f *Facts) readSecrets(ctx context.Context, c client.Reader) {
	f.Secrets = map[types.NamespacedName]Fact[*corev1.Secret]{}
	for _, configuration := range f.ownWebhooks() {
		key := configuration.secret()
		f.Secrets[key] = read[corev1.Secret](ctx, c, key)
	}
	if key, mounted := f.proxySecret(); mounted {
		f.Secrets[key] = read[corev1.Secret](ctx, c, key)
	}
}

func (f *Facts) readEndpoints(ctx context.Context, c client.Reader) {
	f.Served = map[types.NamespacedName]Fact[bool]{}
	for _, configuration := range f.Webhooks.Value {
		for _, webhook := range configuration.Webhooks {
			if service := webhook.service(); webhook.isNetBirds() && service.Name != "" {
				var list discoveryv1.EndpointSliceList
				err := c.List(ctx, &list, client.InNamespace(service.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: service.Name})
				f.Served[service] = Fact[bool]{slices.ContainsFunc(list.Items, hasReadyEndpoint), err}
			}
		}
	}
}

func hasReadyEndpoint(slice discoveryv1.EndpointSlice) bool {
	return slices.ContainsFunc(slice.Endpoints, func(endpoint discoveryv1.Endpoint) bool { return ptr.Deref(endpoint.Conditions.Ready, true) })
}

func readRights(ctx context.Context, c client.Client, account install.Account, shipped []client.Object) Fact[Rights] {
	object := read[corev1.ServiceAccount](ctx, c, types.NamespacedName(account))
	if object.Value == nil {
		return Fact[Rights]{Err: object.Err}
	}
	missing, err := account.Lacks(ctx, c, neededRights(account, shipped)...)
	limits, limitsErr := account.Lacks(ctx, c, install.Right{Verb: "*", Group: "*", Resource: "*"})
	return Fact[Rights]{Value: Rights{Exists: true, Missing: missing, ClusterAdmin: len(limits) == 0}, Err: cmp.Or(err, limitsErr)}
}

// neededRights lists each permission that the shipped bindings give an account.
func neededRights(account install.Account, shipped []client.Object) (rights []authorizationv1.ResourceAttributes) {
	subject := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}
	rules := map[[2]string][]rbacv1.PolicyRule{}
	for _, object := range shipped {
		switch role := object.(type) {
		case *rbacv1.ClusterRole:
			rules[[2]string{"ClusterRole", role.Name}] = role.Rules
		case *rbacv1.Role:
			rules[[2]string{"Role", role.Name}] = role.Rules
		}
	}
	for _, object := range shipped {
		var (
			role     rbacv1.RoleRef
			subjects []rbacv1.Subject
		)
		switch binding := object.(type) {
		case *rbacv1.ClusterRoleBinding:
			role, subjects = binding.RoleRef, binding.Subjects
		case *rbacv1.RoleBinding:
			role, subjects = binding.RoleRef, binding.Subjects
		}
		if !slices.Contains(subjects, subject) {
			continue
		}
		for _, rule := range rules[[2]string{role.Kind, role.Name}] {
			for _, one := range rbacvalidation.BreakdownRule(rule) {
				resource, subresource, _ := strings.Cut(one.Resources[0], "/")
				rights = append(rights, authorizationv1.ResourceAttributes{
					Namespace: object.GetNamespace(), Verb: one.Verbs[0], Group: one.APIGroups[0],
					Resource: resource, Subresource: subresource, Name: strings.Join(one.ResourceNames, ""),
				})
			}
		}
	}
	return rights
}
