package guardrail

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	psa "k8s.io/pod-security-admission/api"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// AddTenant adds what a Tenant's spec means for one of its namespaces, apart from the objects that it generates there.
func (p *Profile) AddTenant(m *tenancy.Model, tenant *tenancy.Tenant, namespace *metav1.ObjectMeta) {
	p.addIsolation(m, tenant, namespace)
	p.addImages(&tenant.Spec)
	p.addClasses(tenant)
	p.addIngressOptions(ptr.Deref(tenant.Spec.IngressOptions, v1beta2.IngressOptions{}))
	p.addServiceOptions(ptr.Deref(tenant.Spec.ServiceOptions, v1beta2.ServiceOptions{}))
	p.addNamespaceOptions(tenant, namespace)
	p.addBindings(m, tenant, namespace)
	p.addTenantBudgets(tenant, namespace)

	p.at(Policy, "spec.podOptions")
	p.addMetadata("Pod", ptr.Deref(ptr.Deref(tenant.Spec.PodOptions, v1beta2.PodOptions{}).AdditionalMetadata, v1beta2.Metadata{}))
	p.at(Policy, "spec.deletionPolicy")
	p.permit(!tenant.Retains, "deleting the Tenant", "deletes its namespaces and all that is in them")
	p.at(Policy, "metadata.annotations")
	p.permit(tenant.Object().Annotations[v1beta2.InheritAnnotation] == "true", "the Tenant", "gets what an earlier one of its name had")

	p.at(Policy, "spec.rules")
	effective, err := m.RulesFor(tenant, namespace)
	p.restrict(err != nil, "the rules", "fail to render")
	for _, body := range effective.Bodies {
		p.addRule(body)
	}
}

func (p *Profile) at(area Area, field string) { p.origin = origin{area: area, field: field} }

func (p *Profile) addClassic(topic string, entries []entry) {
	p.add(item{list: list{topic: topic, action: allow}, classic: true}, entries...)
}

func (p *Profile) addForbidden(topic string, keys *v1beta2.DenyList) {
	if keys != nil {
		p.add(item{list: list{topic: topic, action: deny}}, listed(keys.Denied, keys.DeniedRegex)...)
	}
}

func (p *Profile) addMetadata(kind string, metadata v1beta2.Metadata) {
	for key, value := range metadata.Labels {
		if !policy.OwnLabels.Unruled(key) && key != psa.EnforceLevelLabel {
			p.value("the "+keySubject("label", key, kind), fmt.Sprintf("%q", value))
		}
	}
	for key, value := range metadata.Annotations {
		if !policy.OwnAnnotations.Unruled(key) && key != v1beta2.NodeSelectorAnnotation {
			p.value("the "+keySubject("annotation", key, kind), fmt.Sprintf("%q", value))
		}
	}
}

func (p *Profile) addIsolation(m *tenancy.Model, tenant *tenancy.Tenant, namespace *metav1.ObjectMeta) {
	p.at(Isolation, "spec.isolation")
	p.addLevel("Pod Security", cmp.Or(namespace.Labels[psa.EnforceLevelLabel], string(m.Configuration().DefaultLevel)))
	if floor := namespace.Labels[v1beta2.IsolatedLabel]; floor != "" && floor != namespace.Labels[psa.EnforceLevelLabel] {
		p.addLevel("the lowest Pod Security", floor)
	}
	priority := tenant.Classes[policy.PriorityClasses]
	p.permit(namespace.Labels[v1beta2.SystemPriorityLabel] == "" && (priority.Allows("system-cluster-critical", nil) ||
		priority.Allows("system-node-critical", nil)), "Pods may", "use the system's priority classes")
	p.permit(tenant.Allows(v1beta2.AllowSharedHostnames), "the Tenant may", "use hostnames that others use")
	p.permit(tenant.Allows(v1beta2.AllowSelectorLabels), "owners may", "change the namespace labels that select rules and budgets")
	listsAddresses := tenant.Spec.ServiceOptions != nil && tenant.Spec.ServiceOptions.ExternalIPs != nil
	if tenancy.IsIsolated(namespace) && !tenant.Allows(v1beta2.AllowExternalIPs) && !listsAddresses {
		p.add(item{list: list{topic: externalIPTopic, action: allow}})
	}
	p.at(Isolation, "spec.nodeSelector")
	for key, value := range tenant.Spec.NodeSelector {
		p.restrict(true, "Pods are", "kept on the nodes with "+key+"="+value)
	}
}

func (p *Profile) addLevel(subject, level string) {
	parsed, _ := psa.ParseLevel(cmp.Or(level, string(psa.LevelPrivileged)))
	rank := slices.Index([]psa.Level{psa.LevelRestricted, psa.LevelBaseline, psa.LevelPrivileged}, parsed)
	p.put(setting{head: subject, value: string(parsed), appearing: Changes, looseness: resource.NewQuantity(int64(rank), resource.DecimalSI)})
}

func (p *Profile) addImages(spec *v1beta2.TenantSpec) {
	if registries := spec.ContainerRegistries; registries != nil {
		p.at(Policy, "spec.containerRegistries")
		entries := listed(registries.Allowed, registries.AllowedRegex)
		for i, host := range entries {
			switch {
			case host.exact:
				entries[i] = startingWith(host.prefix + "/")
			case host.text != anything.text:
				entries[i] = entry{text: "a host that is " + host.text}
			}
		}
		p.addClassic(registryTopic, entries)
	}
	p.at(Policy, "spec.imagePullPolicies")
	if len(spec.ImagePullPolicies) > 0 {
		p.addClassic("pull policy", eachExactly(spec.ImagePullPolicies))
	}
}

func (p *Profile) addClasses(tenant *tenancy.Tenant) {
	for _, kind := range policy.ClassKinds {
		class := tenant.Classes[kind.Resource]
		if class == nil {
			continue
		}
		topic := strings.TrimSuffix(kind.Resource.Resource, "classes") + " class"
		p.at(Policy, kind.Path.String())
		p.value("the default "+topic, class.Default)
		open, names, pattern, selector := class.Parts()
		entries := listed(names, pattern.Source)
		if open {
			entries = []entry{{text: "any that exists", open: true}}
		} else if selector != nil {
			for _, terms := range access.Spellings(selector) {
				entries = append(entries, entry{text: "those with " + terms})
			}
		}
		p.addClassic(topic, entries)
	}
}

func (p *Profile) addIngressOptions(options v1beta2.IngressOptions) {
	p.at(Policy, "spec.ingressOptions")
	if hosts := options.AllowedHostnames; hosts != nil {
		like := hostnameItem("Ingress", list{action: allow})
		like.classic = true
		p.add(like, listed(hosts.Allowed, hosts.AllowedRegex)...)
	}
	p.permit(options.AllowWildcardHostnames, "an Ingress may", "have a wildcard hostname")
	scopes := []v1beta2.HostnameCollisionScope{
		v1beta2.HostnameCollisionScopeCluster, v1beta2.HostnameCollisionScopeTenant, v1beta2.HostnameCollisionScopeNamespace,
	}
	if rank := slices.Index(scopes, options.HostnameCollisionScope); rank >= 0 {
		p.put(setting{
			head: "the scope in which a host and path must be unique", value: string(scopes[rank]), appearing: Tightens,
			looseness: resource.NewQuantity(int64(rank), resource.DecimalSI),
		})
	}
}

func (p *Profile) addServiceOptions(options v1beta2.ServiceOptions) {
	p.at(Policy, "spec.serviceOptions")
	p.addMetadata("Service", ptr.Deref(options.AdditionalMetadata, v1beta2.Metadata{}))
	p.addForbidden("key of a label on Service", options.ForbiddenLabels)
	p.addForbidden("key of an annotation on Service", options.ForbiddenAnnotations)
	if options.ExternalIPs != nil {
		p.addClassic(externalIPTopic, networks(options.ExternalIPs.Allowed))
	}
	switches := ptr.Deref(options.AllowedServices, v1beta2.AllowedServices{})
	all := map[corev1.ServiceType]*bool{
		corev1.ServiceTypeClusterIP: nil, corev1.ServiceTypeNodePort: switches.NodePort,
		corev1.ServiceTypeExternalName: switches.ExternalName, corev1.ServiceTypeLoadBalancer: switches.LoadBalancer,
	}
	for kind, on := range all {
		if !ptr.Deref(on, true) {
			p.add(item{list: list{topic: serviceTypeTopic, action: deny}, classic: true}, exactly(string(kind)))
		}
	}
	p.restrict(!ptr.Deref(switches.NodePort, true) &&
		ptr.Deref(switches.LoadBalancer, true), "a LoadBalancer is", "kept from choosing its node ports")
}

func (p *Profile) addNamespaceOptions(tenant *tenancy.Tenant, namespace *metav1.ObjectMeta) {
	const kind = "Namespace"
	options := ptr.Deref(tenant.Spec.NamespaceOptions, v1beta2.NamespaceOptions{})
	p.at(Policy, "spec.namespaceOptions")
	p.addMetadata(kind, tenant.ApplyMetadata(namespace.DeepCopy(), nil))
	p.addForbidden("key of a label on "+kind, options.ForbiddenLabels)
	p.addForbidden("key of an annotation on "+kind, options.ForbiddenAnnotations)
	if options.ManagedMetadataOnly {
		p.put(setting{head: "labels and annotations that the Tenant does not set are", tail: "taken off its namespaces", appearing: Changes})
	}
	required := ptr.Deref(options.RequiredMetadata, v1beta2.RequiredMetadata{})
	for field, patterns := range map[string]map[string]string{"label": required.Labels, "annotation": required.Annotations} {
		for key, pattern := range patterns {
			p.restrict(true, "the "+keySubject(field, key, kind)+" is", "required")
			if pattern != "" {
				p.addClassic("value of the "+keySubject(field, key, kind), []entry{matching(pattern)})
			}
		}
	}
}

// AddOwnMetadata adds the labels and annotations of a namespace that the platform acts on, and the labels that are selected by.
func (p *Profile) AddOwnMetadata(namespace *metav1.ObjectMeta, selects func(key string) bool) {
	p.origin = origin{area: Isolation, source: "Namespace/" + namespace.Name}
	own := v1beta2.Metadata{Labels: map[string]string{}, Annotations: map[string]string{}}
	for key, value := range namespace.Labels {
		if platformKey.MatchString(key) || selects(key) {
			own.Labels[key] = value
		}
	}
	for key, value := range namespace.Annotations {
		if platformKey.MatchString(key) && key != corev1.LastAppliedConfigAnnotation {
			own.Annotations[key] = value
		}
	}
	p.addMetadata("Namespace", own)
}

// addBindings has what the roles that are held do not show: the metadata of bindings, and roles for subjects that are yet to come.
func (p *Profile) addBindings(m *tenancy.Model, tenant *tenancy.Tenant, namespace *metav1.ObjectMeta) {
	p.at(Generated, "spec")
	for _, owner := range tenant.Spec.Owners {
		p.addMetadata("the RoleBindings of "+owner.String(), owner.Metadata)
	}
	bindings := slices.Clone(tenant.Spec.AdditionalRoleBindings)
	p.at(Policy, "spec.rules")
	for i, rule := range tenant.Spec.Rules {
		if rule.Permissions == nil || !tenant.Selects(i, namespace) {
			continue
		}
		bindings = append(bindings, rule.Permissions.Bindings...)
		for _, promotion := range rule.Permissions.Promotions {
			for _, role := range promotion.ClusterRoles {
				p.permit(m.Configuration().Spec.AllowServiceAccountPromotion, "promoted ServiceAccounts"+Selected(promotion.Selector),
					"get the role "+role)
			}
		}
	}
	p.at(Generated, "spec")
	for _, binding := range bindings {
		p.addMetadata("the RoleBinding of "+binding.ClusterRoleName, binding.Metadata)
	}
	p.at(Policy, "spec.permissions")
	for _, selector := range m.UnmatchedOwnerSelectors(tenant) {
		for _, terms := range access.Spellings(selector) {
			p.permit(true, "any TenantOwner with "+cmp.Or(terms, "a label"), "becomes an owner")
		}
	}
}

// AddConfiguration adds what the configuration limits beyond who is who.
func (p *Profile) AddConfiguration(config *tenancy.Configuration) {
	p.origin = origin{area: Policy, source: "CapsuleConfiguration/" + config.Name}
	spec := &config.Spec
	nodes := ptr.Deref(spec.NodeMetadata, v1beta2.NodeMetadata{})
	p.addForbidden("key of a label on Node", nodes.ForbiddenLabels)
	p.addForbidden("key of an annotation on Node", nodes.ForbiddenAnnotations)
	p.restrict(spec.Rules.ReserveSelectorLabels, "the labels that select rules are", "reserved to administrators")
	p.permit(spec.AllowServiceAccountPromotion, "ServiceAccounts can", "be promoted")
	if spec.AllowServiceAccountPromotion {
		for _, role := range spec.RBAC.PromotionClusterRoles {
			p.permit(true, "promoted owners", "get the role "+role)
		}
	}
	if spec.Impersonation != nil && *spec.Impersonation != (v1beta2.ImpersonationConfiguration{}) {
		p.value("spec.impersonation", encoded(spec.Impersonation))
	}
	address := func(name string, webhooks v1beta2.WebhookConfiguration) {
		p.value("the address of the "+name+" webhook", ptr.Deref(webhooks.Client.URL, encoded(webhooks.Client.Service)))
	}
	if declared := spec.Admission.Validating; declared != nil {
		address("validating", declared.WebhookConfiguration)
	}
	if declared := spec.Admission.Mutating; declared != nil {
		address("mutating", declared.WebhookConfiguration)
	}
}
