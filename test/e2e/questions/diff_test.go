package questions_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/test/harness"
	"github.com/tenure-project/tenure/test/scenario"
)

const changesPerSeed = 4

// compareDiffs applies changes to the cluster, and compares what they really do with what diff said before.
func (f *fixture) compareDiffs(t *testing.T) (faults []string) {
	t.Helper()
	// answers are the real ones before the next change, or nil if they have not been collected.
	var answers map[string]string
	for range changesPerSeed {
		old, live, rolesBefore := f.manifests(t), f.live(t), f.readRoles(t)
		change := f.Change()
		updated := f.manifests(t)
		live.Fetch(updated)
		diffs := map[string]query.Difference{
			"diff OLD NEW": query.Diff(snapshot.FromManifests(old, f.options), snapshot.FromManifests(updated, f.options)),
			"diff -f NEW":  query.Diff(live.With(nil), live.With(updated)),
		}
		// Collecting the real answers is slow, and they can only contradict an empty diff.
		anyEmpty := slices.ContainsFunc(slices.Collect(maps.Values(diffs)), isEmpty)
		if anyEmpty && answers == nil {
			answers = f.realAnswers(t, live)
		}

		harness.Must(t, cluster.Administrator.Patch(t.Context(), clone(change.After), client.MergeFrom(change.Before)))
		f.settle(t)

		rolesAfter := f.readRoles(t)
		gained, lost := rolesAfter.beyond(rolesBefore), rolesBefore.beyond(rolesAfter)
		before := answers
		answers = nil
		if anyEmpty {
			answers = f.realAnswers(t, live)
		}
		changed := changedAnswers(before, answers)
		t.Logf("%s: %d roles gained and %d lost; a diff is empty: %t", change.Description, len(gained), len(lost), anyEmpty)
		for command, diff := range diffs {
			found := slices.Concat(unnamed("gains", gained, diff.Added), unnamed("loses", lost, diff.Removed))
			if isEmpty(diff) && len(changed) > 0 {
				found = append(found, fmt.Sprintf("is empty, but %d answers change, such as %s", len(changed), changed[0]))
			}
			for _, fault := range found {
				faults = append(faults, fmt.Sprintf("%s; %s %s", change.Description, command, fault))
			}
		}
	}
	return faults
}

func isEmpty(diff query.Difference) bool { return len(diff.Added)+len(diff.Removed) == 0 }

// unnamed returns a fault for each role whose subject no change of a role names.
func unnamed(verb string, roles []boundRole, changes []query.Change) (faults []string) {
	for _, b := range roles {
		if !slices.ContainsFunc(changes, func(change query.Change) bool {
			return b.isSubject(change.Subject) && (change.Kind == "role" || change.Kind == "rule")
		}) {
			faults = append(faults, fmt.Sprintf("does not name %s, who %s %s in %s", b.subject, verb, b.role.Name, b.namespace))
		}
	}
	return faults
}

// realRoles are the scenario's real bindings, each with the rules of its role. One with no namespace is cluster-wide.
type realRoles map[boundRole][]rbacv1.PolicyRule

func (f *fixture) readRoles(t *testing.T) realRoles {
	t.Helper()
	rules := map[client.ObjectKey][]rbacv1.PolicyRule{}
	var clusterRoles rbacv1.ClusterRoleList
	harness.Must(t, cluster.ClusterAdmin.List(t.Context(), &clusterRoles))
	for _, role := range clusterRoles.Items {
		rules[client.ObjectKeyFromObject(&role)] = role.Rules
	}
	for _, role := range scenario.OfType[*rbacv1.Role](f.list(t, &rbacv1.RoleList{})) {
		rules[client.ObjectKeyFromObject(role)] = role.Rules
	}
	bound := f.boundRoles(t)
	for _, binding := range scenario.OfType[*rbacv1.ClusterRoleBinding](f.Objects) {
		for _, subject := range binding.Subjects {
			bound = append(bound, boundRole{subject: tenancy.SubjectOf(subject, ""), role: binding.RoleRef})
		}
	}
	roles := realRoles{}
	for _, b := range bound {
		key := client.ObjectKey{Name: b.role.Name}
		if b.role.Kind == "Role" {
			key.Namespace = b.namespace
		}
		roles[b] = rules[key]
	}
	return roles
}

// beyond returns the bindings that allow their subject something that it cannot do in the same namespace under the others.
func (r realRoles) beyond(others realRoles) (found []boundRole) {
	for b, rules := range r {
		if slices.EqualFunc(rules, others[b], func(a, b rbacv1.PolicyRule) bool { return a.String() == b.String() }) {
			continue
		}
		var held []rbacv1.PolicyRule
		for other, more := range others {
			if other.subject == b.subject && (other.namespace == b.namespace || other.namespace == "") {
				held = append(held, more...)
			}
		}
		if covered, _ := rbacvalidation.Covers(held, rules); !covered {
			found = append(found, b)
		}
	}
	return found
}

// realAnswers makes every caller's requests through the proxy. The snapshot only resolves the names of resources.
func (f *fixture) realAnswers(t *testing.T, live *snapshot.Snapshot) map[string]string {
	t.Helper()
	var questions []query.Question
	for _, text := range f.Questions() {
		questions = append(questions, scenario.Ask(t, live, text))
	}
	answers := map[string]string{}
	var lock sync.Mutex
	f.eachCaller(t, func(t *testing.T, p probe) {
		t.Helper()
		for _, q := range questions {
			actual := p.proxied.send(t, q)
			// A new object in a namespace that the caller already sees is no change of access.
			visible := sets.New[string]()
			for _, item := range f.own(actual.items) {
				visible.Insert(cmp.Or(item.Namespace, item.Name))
			}
			lock.Lock()
			answers[fmt.Sprintf("%s, %s", p.Name, q)] = fmt.Sprint(actual.succeeded(), sets.List(visible))
			lock.Unlock()
		}
	})
	return answers
}

func changedAnswers(before, now map[string]string) (changed []string) {
	for _, request := range slices.Sorted(maps.Keys(now)) {
		if now[request] != before[request] {
			changed = append(changed, fmt.Sprintf("%s: %s becomes %s", request, before[request], now[request]))
		}
	}
	return changed
}
