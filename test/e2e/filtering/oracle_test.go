package filtering

import (
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// question is one caller's read of one kind. Its methods are the oracle: a slow and literal model
// of what the proxy must show that caller, which leaves all of RBAC to the API server.
type question struct {
	*fixture

	person person
	kind   kind
	verb   string
}

// visible returns the keys that a list or a watch must hold, in the order of a list.
func (q question) visible(ctx context.Context) ([]string, error) {
	if q.kind.namespaced {
		return q.askEachNamespace(ctx)
	}
	everything, err := fetchList(ctx, cluster.ClusterAdmin, q.kind.all()+"?labelSelector="+fixtureLabel+"="+q.name)
	return keysOf(slices.DeleteFunc(everything.Items, func(object metav1.PartialObjectMetadata) bool { return !q.opens(&object) })), err
}

func (q question) askEachNamespace(ctx context.Context) ([]string, error) {
	var keys []string
	for _, namespace := range q.namespaces() {
		if !q.isMember(q.tenantOf[namespace]) {
			continue
		}
		found, err := q.askNamespace(ctx, namespace)
		if err != nil {
			return nil, err
		}
		keys = append(keys, found...)
	}
	return sorted(keys...), nil
}

func (q question) askNamespace(ctx context.Context, namespace string) ([]string, error) {
	target := q.kind.in(namespace)
	if q.verb == "watch" {
		target += "?" + streamingList
	}
	answer, err := startWatch(ctx, q.person.direct, request{target: target})
	if err != nil {
		return nil, err
	}
	defer answer.stop()
	if answer.StatusCode == http.StatusForbidden {
		return nil, nil
	}
	if err := answer.accepted(); err != nil {
		return nil, err
	}
	if q.verb == "watch" {
		return answer.initialState()
	}
	defer answer.guarded()()
	var found list
	err = json.NewDecoder(answer.Body).Decode(&found)
	return keysOf(found.Items), err
}

// mayGet reports whether a get of an existing object must succeed.
func (q question) mayGet(ctx context.Context, object metav1.Object) (bool, error) {
	answer, err := request{target: q.kind.named(keyOf(object))}.do(ctx, q.person.direct)
	return answer.code == http.StatusOK || !q.kind.namespaced && q.opens(object), err
}

func (q question) isNamed(subject v1beta2.Subject) bool {
	return slices.Contains(q.person.names, subject)
}

func (q question) tenantNamed(name string) *v1beta2.Tenant {
	if i := slices.IndexFunc(q.tenants, func(tenant *v1beta2.Tenant) bool { return tenant.Name == name }); i >= 0 {
		return q.tenants[i]
	}
	return nil
}

func (q question) isMember(name string) bool {
	tenant := q.tenantNamed(name)
	return tenant != nil && len(q.ownedGrants(tenant))+len(q.delegatedGrants(tenant)) > 0
}

func (q question) ownedGrants(tenant *v1beta2.Tenant) (held []v1beta2.ProxyGrants) {
	for _, owner := range tenant.Spec.Owners {
		if q.isNamed(owner.Subject) {
			held = append(held, owner.ProxyGrants)
		}
	}
	return held
}

func (q question) delegatedGrants(tenant *v1beta2.Tenant) (held []v1beta2.ProxyGrants) {
	for _, setting := range q.settings {
		for _, subject := range setting.Spec.Subjects {
			if q.tenantOf[setting.Namespace] == tenant.Name && q.isNamed(subject.Subject) {
				held = append(held, subject.ProxyGrants)
			}
		}
	}
	return held
}

// opens reports whether membership or a grant opens a cluster-scoped object.
func (q question) opens(object metav1.Object) bool {
	if q.kind == tenants && q.isMember(object.GetName()) || q.kind == namespaces && q.isMember(q.tenantOf[object.GetName()]) {
		return true
	}
	for _, rule := range q.global.Spec.Rules {
		if slices.ContainsFunc(rule.Subjects, q.isNamed) && q.entriesOpen(rule.ClusterResources, object) {
			return true
		}
	}
	for _, tenant := range q.tenants {
		opening := func(grants v1beta2.ProxyGrants) bool {
			return q.entriesOpen(grants.ClusterResources, object) || q.classGrantOpens(grants.ProxySettings, tenant, object)
		}
		delegable := object.GetLabels()[harness.TenantLabel] == tenant.Name ||
			slices.ContainsFunc(tenant.Spec.Owners, func(owner v1beta2.OwnerSpec) bool { return opening(owner.ProxyGrants) })
		if slices.ContainsFunc(q.ownedGrants(tenant), opening) || delegable && slices.ContainsFunc(q.delegatedGrants(tenant), opening) {
			return true
		}
	}
	return false
}

func (q question) entriesOpen(entries []v1beta2.ClusterResource, object metav1.Object) bool {
	return slices.ContainsFunc(entries, func(entry v1beta2.ClusterResource) bool {
		return slices.ContainsFunc(entry.APIGroups, q.matchesGroup) &&
			(slices.Contains(entry.Resources, "*") || slices.Contains(entry.Resources, q.kind.resource)) &&
			(q.verb == "get" || len(entry.Operations) == 0 || slices.Contains(entry.Operations, v1beta2.ClusterResourceList)) &&
			selects(entry.Selector, object)
	})
}

func (q question) matchesGroup(pattern string) bool {
	text := q.kind.group
	if strings.Contains(pattern, "/") {
		text += "/" + q.kind.version
	}
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(text)
}

func (q question) classGrantOpens(grants []v1beta2.ProxyKindGrant, tenant *v1beta2.Tenant, object metav1.Object) bool {
	policy := tenant.Spec.IngressOptions.AllowedClasses
	return q.kind == ingressClasses && policy != nil &&
		slices.ContainsFunc(grants, func(grant v1beta2.ProxyKindGrant) bool {
			return grant.Kind == v1beta2.IngressClassesProxy && slices.Contains(grant.Operations, v1beta2.ListOperation)
		}) &&
		(slices.Contains(policy.Allowed, object.GetName()) || selects(&policy.LabelSelector, object))
}

func selects(selector *metav1.LabelSelector, object metav1.Object) bool {
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && !compiled.Empty() && compiled.Matches(labels.Set(object.GetLabels()))
}
