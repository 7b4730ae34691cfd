package questions_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/test/harness"
	"github.com/tenure-project/tenure/test/scenario"
)

// questions adds, to the scenario's own, requests about the objects that the manager really generated or replicated.
func (f *fixture) questions(t *testing.T) []string {
	t.Helper()
	questions := append(f.Questions(), "delete rolebindings written -n "+f.Name("gas-a"))
	ask := func(resource string, objects []client.Object, verbs ...string) {
		for _, object := range objects {
			for _, verb := range verbs {
				questions = append(questions, fmt.Sprintf("%s %s %s -n %s", verb, resource, object.GetName(), object.GetNamespace()))
			}
		}
	}
	replicated := client.MatchingLabels{v1beta2.CreatedByLabel: v1beta2.ByReplications}
	ask("limitranges", sample(f.list(t, &corev1.LimitRangeList{}), 1), "patch", "delete")
	ask("networkpolicies", sample(f.list(t, &networkingv1.NetworkPolicyList{}), 2), "patch", "delete")
	ask("configmaps", sample(f.list(t, &corev1.ConfigMapList{}, replicated), 2), "patch", "delete")
	ask("roles", sample(f.list(t, &rbacv1.RoleList{}, replicated), 1), "delete")
	// A patch of a RoleBinding also meets Kubernetes' escalation check, which explain does not predict.
	ask("rolebindings", sample(f.list(t, &rbacv1.RoleBindingList{}, replicated), 2), "delete")

	managed := f.list(t, &rbacv1.RoleBindingList{}, client.MatchingLabels{v1beta2.ManagedByLabel: v1beta2.ManagedByController})
	ask("rolebindings", sample(managed, 1), "delete")
	ask("rolebindings", sample(slices.DeleteFunc(managed, func(binding client.Object) bool { return !f.isFromRule(binding) }), 3),
		"patch", "delete")
	return questions
}

// isFromRule reports whether a RoleBinding has the role of a rule's promotion, or the role and subjects of a rule's binding.
func (f *fixture) isFromRule(object client.Object) bool {
	binding, _ := object.(*rbacv1.RoleBinding)
	for _, tenant := range scenario.OfType[*v1beta2.Tenant](f.Objects) {
		for _, rule := range tenant.Spec.Rules {
			if rule.Permissions == nil || !strings.HasPrefix(binding.Namespace, tenant.Name) {
				continue
			}
			bound := slices.ContainsFunc(rule.Permissions.Bindings, func(item v1beta2.AdditionalRoleBinding) bool {
				return item.ClusterRoleName == binding.RoleRef.Name && slices.Contains(binding.Subjects, item.Subjects[0])
			})
			promoted := slices.ContainsFunc(rule.Permissions.Promotions, func(item v1beta2.RulePromotion) bool {
				return slices.Contains(item.ClusterRoles, binding.RoleRef.Name) && binding.Subjects[0].Kind == rbacv1.ServiceAccountKind
			})
			if bound || promoted {
				return true
			}
		}
	}
	return false
}

// sample returns at most count objects, evenly spread.
func sample(objects []client.Object, count int) (chosen []client.Object) {
	count = min(count, len(objects))
	for i := range count {
		chosen = append(chosen, objects[i*len(objects)/count])
	}
	return chosen
}

// asked is a question with the answer of who-can and, for a collection, the scenario's objects in it.
type asked struct {
	query.Question
	permits  []query.Permit
	existing []metav1.PartialObjectMetadata
}

// compareWithRequests compares explain and who-can, asked of the live cluster, with real requests.
func (f *fixture) compareWithRequests(t *testing.T) (faults []string) {
	t.Helper()
	live, administrator := f.live(t), newRequester(t, cluster.ClusterAdmin)
	var questions []asked
	for _, text := range f.questions(t) {
		a := asked{Question: scenario.Ask(t, live, text)}
		a.permits = query.WhoCan(live, a.Question)
		if isCollection(a.Question) {
			everything := a.Question
			everything.Verb = access.List
			a.existing = f.own(administrator.send(t, everything).items)
		}
		questions = append(questions, a)
	}

	levels := map[query.Level]int{}
	var lock sync.Mutex
	f.eachCaller(t, func(t *testing.T, p probe) {
		t.Helper()
		for _, q := range questions {
			c := comparison{t: t, live: live, probe: p, existing: q.existing, answer: query.Explain(live, p.Caller, q.Question)}
			c.permits = slices.DeleteFunc(slices.Clone(q.permits), func(permit query.Permit) bool { return !p.Is(permit.Subject) })
			err := c.compare(q.Question)
			lock.Lock()
			levels[c.answer.Access]++
			if err != nil {
				faults = append(faults, fmt.Sprintf("%s, %s: %v\n\texplain: %+v\n\twho-can: %+v",
					p.Name, q.Question, err, c.answer, c.permits))
			}
			lock.Unlock()
		}
	})
	t.Logf("%d callers and %d questions; answers by level: %v", len(f.probes), len(questions), levels)
	if !slices.Equal(slices.Sorted(maps.Keys(levels)), []query.Level{query.Filtered, query.Full, query.None}) {
		faults = append(faults, fmt.Sprintf("want answers of every level but unknown, got %v", levels))
	}
	return faults
}

// comparison holds what the commands said of one caller's request.
type comparison struct {
	probe
	t        *testing.T
	live     *snapshot.Snapshot
	existing []metav1.PartialObjectMetadata
	answer   query.Explanation
	permits  []query.Permit
}

func (c comparison) compare(q query.Question) error {
	if q.Tenant != "" && q.Verb != "create" {
		return c.compareTenant(q)
	}
	actual := c.proxied.send(c.t, q)
	if q.Verb == access.Get || isCollection(q) {
		if direct := c.direct.send(c.t, q); (direct.status != http.StatusForbidden) != (c.answer.Access == query.Full) {
			return fmt.Errorf("the API server itself answers %s", direct)
		}
	}
	served := actual.succeeded() || (q.Absent && actual.status == http.StatusNotFound && c.answer.Access == query.Full)
	switch {
	case isCollection(q) && c.answer.Allowed && served:
		if err := c.compareItems(q, actual.items); err != nil {
			return err
		}
	case isCollection(q) && !c.answer.Allowed && len(actual.items) == 0:
		served = false
	case served != c.answer.Allowed:
		return fmt.Errorf("explain is wrong: the answer is %s", actual)
	}
	return c.comparePermits(q, served)
}

// comparePermits checks that who-can lists every request that is served, and that every request it promises is served.
func (c comparison) comparePermits(q query.Question, served bool) error {
	namespace := q.Namespace
	if q.Resource.Name == access.Namespaces.Resource {
		namespace = q.Name
	}
	// A caller's other groups can change which Tenant a new namespace joins, or make it join none.
	uncertain := q.Verb == "create" && !q.Resource.Namespaced && (q.Tenant == "" || c.live.Classify(c.Caller) == tenancy.Outsider)
	listed, promised := false, false
	for _, permit := range c.permits {
		here := permit.Namespace == "" || permit.Namespace == namespace
		listed = listed || here || (isCollection(q) && q.Namespace == "")
		granted := permit.Via == "proxy" && permit.Namespace == ""
		promised = promised || (here && !uncertain && (permit.Access == query.Full || granted))
	}
	if (served && !listed) || (promised && !served) {
		return fmt.Errorf("who-can is wrong: served is %t", served)
	}
	return nil
}

// compareItems checks that a list or watch returns exactly the objects, or the namespaces, that explain allows.
func (c comparison) compareItems(q query.Question, items []metav1.PartialObjectMetadata) error {
	if q.Resource.Namespaced && c.answer.Access == query.Filtered {
		namespaces := sets.New[string]()
		for _, item := range items {
			namespaces.Insert(item.Namespace)
		}
		return harness.Equal(sets.List(namespaces), c.answer.Namespaces)
	}
	for _, object := range c.existing {
		one := q
		if !q.Resource.Namespaced {
			one.Name, one.Object = object.Name, &object.ObjectMeta
		}
		shown := slices.ContainsFunc(items, func(item metav1.PartialObjectMetadata) bool { return item.UID == object.UID })
		answer := query.Explain(c.live, c.Caller, one)
		// A role for one name allows a list of that name, and says nothing of the whole list.
		byName := answer.Access == query.Full && c.answer.Access == query.Filtered
		if shown != answer.Allowed && !byName {
			return fmt.Errorf("explain is wrong about %s: shown is %t", object.Name, shown)
		}
	}
	return nil
}

func (c comparison) compareTenant(q query.Question) error {
	members := c.live.Members(c.live.Tenant(q.Tenant))
	var served []string
	for _, namespace := range members {
		one := q
		one.Tenant, one.Namespace = "", namespace
		if !q.Resource.Namespaced {
			one.Name, one.Namespace = namespace, ""
		}
		succeeded := c.proxied.send(c.t, one).succeeded()
		if succeeded {
			served = append(served, namespace)
		}
		// A grant may cover only some namespaces. Only the text of the permit's limit says which.
		if err := c.comparePermits(one, succeeded); err != nil && (succeeded || q.Resource.Namespaced) {
			return fmt.Errorf("in %s: %w", namespace, err)
		}
	}
	if c.answer.Allowed && c.answer.Namespaces == nil {
		return harness.Equal(served, members)
	}
	return harness.Equal(served, c.answer.Namespaces)
}
