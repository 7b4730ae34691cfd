package query

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Explanation is the verdict on one caller's request.
type Explanation struct {
	Allowed bool  `json:"allowed"`
	Access  Level `json:"access"`
	// Namespaces are those that a Filtered answer covers, if it goes by namespace.
	Namespaces []string `json:"namespaces,omitempty"`
	Reasons    []string `json:"reasons"`
	// NearestMiss is what comes closest to allowing a request that is not.
	NearestMiss string `json:"nearestMiss,omitempty"`
}

// explainer gathers the reasons as it goes.
type explainer struct {
	*asker
	caller   tenancy.Caller
	bindings []access.Binding
	Explanation
	// denied says that admission denies it, so that no right is missing.
	denied bool
	said   map[string]bool
}

// Explain says whether a caller may make a request through the proxy, and why.
func Explain(s *snapshot.Snapshot, caller tenancy.Caller, q Question) Explanation {
	e := decide(s, caller, q)
	if !e.Allowed && !e.denied {
		e.couldAsk()
		e.NearestMiss = e.nearestMiss()
	}
	return e.Explanation
}

func decide(s *snapshot.Snapshot, caller tenancy.Caller, q Question) *explainer {
	e := newAsker(s, q).explainer(caller)
	e.because("%s is %s, and a member of %s", caller.Name, classNames[s.Classify(caller)], tenantsOf(s, caller))
	if scope := q.scope(s); scope == nil {
		e.Access = e.inCluster()
	} else {
		e.Access = e.inEach(scope)
	}
	if e.Access == None && len(s.Gaps) > 0 && s.Live && !e.denied {
		e.Access = Unknown
		e.because("what could not be read may allow it")
	}
	e.Allowed = e.Access == Full || e.Access == Filtered
	return e
}

func (a *asker) explainer(caller tenancy.Caller) *explainer {
	return &explainer{asker: a, caller: caller, bindings: a.BindingsOf(caller.Subjects()...), said: map[string]bool{}}
}

func (e *explainer) because(format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); !e.said[reason] {
		e.Reasons, e.said[reason] = append(e.Reasons, reason), true
	}
}

var classNames = map[tenancy.Class]string{
	tenancy.Outsider:      "neither a tenant user nor an administrator",
	tenancy.TenantUser:    "a tenant user",
	tenancy.Administrator: "an administrator",
}

// tenantsOf words the Tenants of which a caller is a member.
func tenantsOf(s *snapshot.Snapshot, caller tenancy.Caller) string {
	tenants := sets.New[string]()
	for _, grant := range s.GrantsOf(caller.Subjects()...) {
		tenants.Insert(grant.Tenant)
	}
	if names := sets.List(tenants.Delete("")); len(names) > 0 {
		return policy.Enumerate(names)
	}
	return "no Tenant"
}

func (e *explainer) inEach(namespaces []string) Level {
	if len(namespaces) == 0 {
		e.because("the Tenant has no namespace")
	}
	var levels []Level
	whole := e.asker
	for _, namespace := range namespaces {
		e.asker = whole.about(namespace)
		level := e.byOwnRights(namespace)
		if level != Full && e.aboutNamespaces() {
			level = either(level, e.byProxy())
		}
		levels = append(levels, level)
		if level == Full || level == Filtered {
			e.Namespaces = append(e.Namespaces, namespace)
		}
	}
	e.asker = whole
	if len(e.Namespaces) == len(namespaces) {
		e.Namespaces = nil
	}
	level := either(levels...)
	if level == Full && len(slices.Compact(levels)) > 1 {
		return Filtered
	}
	return level
}

// either returns the most that any of the levels allows.
func either(levels ...Level) Level {
	for _, level := range []Level{Full, Filtered, Unknown} {
		if slices.Contains(levels, level) {
			return level
		}
	}
	return None
}

func (e *explainer) inCluster() Level {
	level := e.byOwnRights("")
	if level == Full && e.needsOwnership() && e.aboutOne() && e.Classify(e.caller) == tenancy.TenantUser {
		e.because("%s", confinedToOwned)
		return Filtered
	}
	if level == Full {
		return Full
	}
	return either(level, e.byProxy())
}

// byOwnRights asks RBAC and then admission, in one namespace or in none.
func (e *explainer) byOwnRights(namespace string) Level {
	level := None
	if slices.Contains(e.caller.Groups, user.SystemPrivilegedGroup) {
		level = Full
		e.because("the API server allows the group %s everything", user.SystemPrivilegedGroup)
	}
	for _, binding := range e.bindings {
		if binding.Namespace != "" && binding.Namespace != namespace {
			continue
		}
		switch {
		case e.roleAllows(binding.Role) && e.Expired(e.caller, namespace, e.request()):
			e.because("%s, but that has expired, and the proxy no longer honours it", e.through(binding))
		case e.roleAllows(binding.Role):
			level = Full
			e.because("RBAC allows it to %s: %s", binding.Subject, e.through(binding))
		case !e.KnowsRole(binding.Role):
			level = either(level, Unknown)
			e.because("%s, whose rules are unknown", e.through(binding))
		}
	}
	if namespace != "" && len(e.byRequest(namespace)) > 0 {
		level = Full
	}
	if level == None {
		where := "cluster-wide"
		if namespace != "" {
			where = "in " + namespace
		}
		e.because("no binding allows it %s", where)
		return None
	}
	result := e.admit(e.caller, namespace)
	if !result.Allowed() {
		e.because("but admission refuses it: %s", result.Message())
		e.denied = true
		return None
	}
	for _, requirement := range result.Requirements {
		e.because("admission asks more of the object: %s", requirement)
	}
	return level
}

func (e *explainer) byProxy() Level {
	if !e.reads() {
		return None
	}
	if e.Resource.Namespaced && e.Verb != access.Get {
		if lent := e.byRequest(""); len(lent) > 0 {
			own := e.AllowedIn(e.caller, e.request(), e.Candidates(e.caller, e.resource().GroupResource()))
			e.Namespaces = sets.List(sets.New(lent...).Insert(own...))
			return Filtered
		}
	}
	if e.Settings.Proxy.Ignores(e.caller) {
		e.because("the proxy ignores this caller")
		return None
	}
	switch _, filtered := e.Filters(e.caller, e.Resource, e.Verb); {
	case !filtered:
		return None
	case e.Resource.Namespaced:
		return e.acrossNamespaces()
	}
	level := e.byGrants()
	if level != Filtered && e.FollowsNodes(e.resource().GroupResource()) {
		level = either(level, e.alongWithNodes())
	}
	if level == None && e.Verb != access.Get {
		e.because("no grant opens any, so the proxy answers with an empty list")
	}
	return level
}

func (e *explainer) acrossNamespaces() Level {
	candidates := e.Candidates(e.caller, e.resource().GroupResource())
	e.Namespaces = e.AllowedIn(e.caller, e.request(), candidates)
	level := None
	for _, binding := range e.bindings {
		if _, candidate := slices.BinarySearch(candidates, binding.Namespace); candidate && e.roleAllows(binding.Role) {
			level = Filtered
			e.because("the proxy includes %s: %s", binding.Namespace, e.through(binding))
		} else if candidate && !e.KnowsRole(binding.Role) {
			level = either(level, Unknown)
			e.because("%s, whose rules are unknown", e.through(binding))
		}
	}
	if level == None {
		e.because("RBAC allows it in none of the caller's tenant namespaces, so the proxy answers with an empty list")
	}
	return level
}

func (e *explainer) byGrants() Level {
	if e.Absent {
		e.because("there is no such object")
		return None
	}
	level := None
	for _, grant := range e.GrantsOf(e.caller.Subjects()...) {
		if opens := e.grantLevel(grant); opens != None {
			level = either(level, opens)
			e.because("the proxy shows %s %s, by %s", grant.Subject, grant.Condition(e.resource(), e.Verb), grant.Origin())
		}
	}
	if e.aboutNamespaces() && e.Settings.Proxy.Reflection && e.WorksInTenants(e.caller) {
		for _, binding := range e.bindings {
			if access.ShowsNamespace(binding.NamespacedName) && (e.Name == "" || e.Name == binding.Namespace) {
				level = Filtered
				e.because("the proxy shows %s, since %s names %s", binding.Namespace, bindingName(binding), binding.Subject)
			}
		}
	}
	if level == Unknown {
		e.because("whether %q is one of them depends on its labels, which are unknown", e.Name)
	}
	return level
}

func (e *explainer) alongWithNodes() Level {
	ofNodes := e.aboutNodes().explainer(e.caller)
	level := ofNodes.inCluster()
	e.because("node metrics are visible along with the node of the same name")
	for _, reason := range ofNodes.Reasons {
		e.because("%s", reason)
	}
	if level == Full {
		return Filtered
	}
	return level
}
