package check

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	podsecurity "k8s.io/pod-security-admission/api"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	netbird "github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/netbird/plan"
)

// unusableProxy finds what a ClusterProxy that was written for NetBird's operator lacks under Tenure.
func (c *checker) unusableProxy(object client.Object, namespace string) (findings []Finding) {
	proxy, is := object.(*netbird.ClusterProxy)
	if !is {
		return nil
	}
	if lacks := c.lackingRights(namespace, proxy.Spec.ServiceAccountName); len(lacks) > 0 {
		findings = append(findings, warning(UnusableProxy, "spec.serviceAccountName",
			plan.Authorized(proxy.Spec.ServiceAccountName, true, lacks).Message))
	}
	if home := c.Namespace(namespace); home != nil && home.Labels[podsecurity.EnforceLevelLabel] != string(podsecurity.LevelPrivileged) {
		findings = append(findings, warning(UnusableProxy, "metadata.namespace", fmt.Sprintf(
			"NetBird's client needs NET_ADMIN and NET_RAW, so give the namespace %q the label %s=privileged", namespace,
			podsecurity.EnforceLevelLabel)))
	}
	prefix := ptr.Deref(proxy.Spec.Identity.Prefix, "netbird:")
	prefixed := func(subject v1beta2.Subject) bool { return strings.HasPrefix(subject.Name, prefix) }
	if prefix != "" && !slices.ContainsFunc(slices.Concat(c.BoundSubjects(), c.Users()), prefixed) {
		findings = append(findings, warning(UnusableProxy, "spec.identity.prefix", fmt.Sprintf(
			"callers' names and groups start with %q, and no binding or owner names such a one; if yours use NetBird's bare names, "+
				`as for its operator, set this to ""`, prefix)))
	}
	return findings
}

// lackingRights returns nothing if a role that cannot be read may give the rest, or if manifests bind the account nowhere.
func (c *checker) lackingRights(namespace, account string) []plan.Right {
	caller := query.Impersonated(serviceaccount.MakeUsername(namespace, account), nil)
	bindings := c.BindingsOf(caller.Subjects()...)
	isOwn := func(binding access.Binding) bool { return binding.Subject.Name == caller.Name }
	if !c.stored && !slices.ContainsFunc(bindings, isOwn) ||
		slices.ContainsFunc(bindings, func(binding access.Binding) bool { return isOwn(binding) && !c.KnowsRole(binding.Role) }) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(plan.ProxyRights), func(right plan.Right) bool {
		request := access.Request{Verb: right.Verb, Resource: schema.GroupResource{Group: right.Group, Resource: right.Resource}}
		return len(c.AllowedIn(caller, request, []string{""})) > 0
	})
}

// clusterProxies returns a cluster's. Admission does not check them, so they are not among its own objects.
func clusterProxies(s *snapshot.Snapshot) (objects []client.Object) {
	for _, proxy := range snapshot.Stored[*netbird.ClusterProxy](s) {
		objects = append(objects, proxy)
	}
	return objects
}
