package query_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tenure-project/tenure/internal/cli/effects"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/test/scenario"
)

type entry = v1beta2.ClusterResource

// eachEntry replaces every entry of clusterResources, wherever it is declared.
func eachEntry(change func(entry) []entry) func(*scenario.Scenario) {
	return func(s *scenario.Scenario) {
		replace := func(entries *[]entry) {
			var changed []entry
			for _, e := range *entries {
				changed = append(changed, change(*e.DeepCopy())...)
			}
			*entries = changed
		}
		eachOwner(func(_ *scenario.Scenario, _ *v1beta2.Tenant, owner *v1beta2.OwnerSpec) {
			replace(&owner.ClusterResources)
		})(s)
		replace(&snapshot.All[*v1beta1.ProxySetting](s.Objects)[0].Spec.Subjects[0].ClusterResources)
		replace(&snapshot.All[*v1beta1.GlobalProxySettings](s.Objects)[0].Spec.Rules[0].ClusterResources)
	}
}

func eachOwner(change func(*scenario.Scenario, *v1beta2.Tenant, *v1beta2.OwnerSpec)) func(*scenario.Scenario) {
	return func(s *scenario.Scenario) {
		for _, tenant := range snapshot.All[*v1beta2.Tenant](s.Objects) {
			for i := range tenant.Spec.Owners {
				change(s, tenant, &tenant.Spec.Owners[i])
			}
		}
	}
}

func named(s *scenario.Scenario, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: fmt.Sprint("added-", len(s.Objects)), Labels: labels}
}

var respellings = map[string]func(*scenario.Scenario){
	"reordered": func(s *scenario.Scenario) {
		slices.Reverse(s.Objects)
		slices.Reverse(s.Configuration.Spec.Users)
		for _, tenant := range snapshot.All[*v1beta2.Tenant](s.Objects) {
			slices.Reverse(tenant.Spec.Owners)
			slices.Reverse(tenant.Spec.AdditionalRoleBindings)
			for _, owner := range tenant.Spec.Owners {
				slices.Reverse(owner.ClusterResources)
			}
		}
	},
	"groups with any version": eachEntry(func(e entry) []entry {
		for i, group := range e.APIGroups {
			if !strings.Contains(group, "/") {
				e.APIGroups[i] += "/*"
			}
		}
		return []entry{e}
	}),
	"groups with their only version": eachEntry(func(e entry) []entry {
		for i, group := range e.APIGroups {
			if group == "" || group == "storage.k8s.io" {
				e.APIGroups[i] += "/v1"
			}
		}
		return []entry{e}
	}),
	"operations written out": eachEntry(func(e entry) []entry {
		if len(e.Operations) == 0 {
			e.Operations = []v1beta2.ClusterResourceOperation{v1beta2.ClusterResourceList}
		} else {
			e.Operations = append(e.Operations, v1beta2.ClusterResourceGet)
		}
		return []entry{e}
	}),
	"labels as expressions": eachEntry(func(e entry) []entry {
		for key, value := range e.Selector.MatchLabels {
			term := metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}}
			e.Selector.MatchExpressions = append(e.Selector.MatchExpressions, term)
		}
		e.Selector.MatchLabels = nil
		return []entry{e}
	}),
	"entries split by group and resource": eachEntry(func(e entry) (parts []entry) {
		for _, group := range e.APIGroups {
			for _, resource := range e.Resources {
				parts = append(parts, entry{APIGroups: []string{group}, Resources: []string{resource}, Operations: e.Operations, Selector: e.Selector})
			}
		}
		return parts
	}),
	"entries split by value": eachEntry(func(e entry) []entry {
		for i, term := range e.Selector.MatchExpressions {
			if term.Operator == metav1.LabelSelectorOpIn && len(term.Values) > 1 {
				rest := *e.DeepCopy()
				e.Selector.MatchExpressions[i].Values, rest.Selector.MatchExpressions[i].Values = term.Values[:1], term.Values[1:]
				return []entry{e, rest}
			}
		}
		return []entry{e}
	}),
	"a narrower grant added": eachEntry(func(e entry) []entry {
		narrower := *e.DeepCopy()
		narrower.Operations, narrower.Selector.MatchLabels = []v1beta2.ClusterResourceOperation{v1beta2.ClusterResourceGet}, map[string]string{"rare": "yes"}
		maps.Copy(narrower.Selector.MatchLabels, e.Selector.MatchLabels)
		return []entry{narrower, e}
	}),
	"grants moved to GlobalProxySettings": eachOwner(func(s *scenario.Scenario, tenant *v1beta2.Tenant, owner *v1beta2.OwnerSpec) {
		// This one has a ProxySetting, which cannot pass on a global grant.
		if tenant.Name != "oil" {
			rule := v1beta1.GlobalRule{Subjects: []v1beta2.Subject{owner.Subject}, ClusterResources: owner.ClusterResources}
			s.Objects = append(s.Objects, &v1beta1.GlobalProxySettings{ObjectMeta: named(s, nil), Spec: v1beta1.GlobalProxySettingsSpec{Rules: []v1beta1.GlobalRule{rule}}})
			owner.ClusterResources = nil
		}
	}),
	"owners moved to TenantOwners": func(s *scenario.Scenario) {
		for _, tenant := range snapshot.All[*v1beta2.Tenant](s.Objects) {
			tenant.Spec.Owners = slices.DeleteFunc(tenant.Spec.Owners, func(owner v1beta2.OwnerSpec) bool {
				movable := len(owner.ClusterResources)+len(owner.ProxySettings) == 0
				if movable {
					s.Objects = append(s.Objects, &v1beta2.TenantOwner{
						ObjectMeta: named(s, map[string]string{v1beta2.TenantObjectLabel: tenant.Name}), Spec: v1beta2.TenantOwnerSpec{Owner: owner.Owner, Aggregate: new(false)},
					})
				}
				return movable
			})
		}
	},
	"accounts spelled as users": func(s *scenario.Scenario) {
		respell := func(subjects []rbacv1.Subject) {
			for i, subject := range subjects {
				if subject.Namespace != "" {
					subjects[i] = rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: tenancy.SubjectOf(subject, "").Name}
				}
			}
		}
		for _, binding := range snapshot.All[*rbacv1.RoleBinding](s.Objects) {
			respell(binding.Subjects)
		}
		for _, tenant := range snapshot.All[*v1beta2.Tenant](s.Objects) {
			for _, binding := range tenant.Spec.AdditionalRoleBindings {
				respell(binding.Subjects)
			}
		}
		for i, user := range s.Configuration.Spec.Users {
			if user.Kind == v1beta2.ServiceAccountOwner {
				s.Configuration.Spec.Users[i].Kind = v1beta2.UserOwner
			}
		}
	},
	"default roles written out": eachOwner(func(_ *scenario.Scenario, _ *v1beta2.Tenant, owner *v1beta2.OwnerSpec) {
		if owner.ClusterRoles == nil {
			owner.ClusterRoles = []string{tenancy.DefaultDeleterRole, "admin"}
		}
	}),
	"a narrower role added": eachOwner(func(_ *scenario.Scenario, _ *v1beta2.Tenant, owner *v1beta2.OwnerSpec) {
		if slices.Contains(owner.ClusterRoles, "admin") {
			owner.ClusterRoles = append(owner.ClusterRoles, "view")
		}
	}),
	"a role renamed": eachOwner(func(s *scenario.Scenario, _ *v1beta2.Tenant, owner *v1beta2.OwnerSpec) {
		for _, role := range snapshot.All[*rbacv1.ClusterRole](s.Objects) {
			if i := slices.Index(owner.ClusterRoles, role.Name); i >= 0 && role.AggregationRule == nil {
				twin := &rbacv1.ClusterRole{ObjectMeta: named(s, nil), Rules: role.Rules}
				s.Objects, owner.ClusterRoles[i] = append(s.Objects, twin), twin.Name
			}
		}
	}),
	"userGroups and userNames": func(s *scenario.Scenario) {
		spec := &s.Configuration.Spec
		for _, user := range spec.Users {
			if user.Kind == v1beta2.GroupOwner {
				spec.UserGroups = append(spec.UserGroups, user.Name)
			} else {
				spec.UserNames = append(spec.UserNames, user.Name)
			}
		}
		spec.Users = nil
	},
}

func TestRespellingIsNoChange(t *testing.T) {
	cases := maps.Clone(respellings)
	cases["all at once"] = func(s *scenario.Scenario) {
		for _, name := range slices.Sorted(maps.Keys(respellings)) {
			respellings[name](s)
		}
	}
	applied := map[string]int{}
	for seed := range uint64(*seeds) {
		original := scenario.Manifests(t, scenario.Draw(seed, "").All()...)
		before := snapshot.FromManifests(scenario.Read(t, original), optionsOf(seed))
		for name, respell := range cases {
			s := scenario.Draw(seed, "")
			respell(s)
			respelled := scenario.Manifests(t, s.All()...)
			if respelled == original {
				continue
			}
			applied[name]++
			after := snapshot.FromManifests(scenario.Read(t, respelled), optionsOf(seed))
			var others []effects.Effect
			if name == "all at once" {
				others = effects.Between(before, after, query.Difference{})
			}
			if changes := lines(query.Diff(before, after)); len(changes)+len(others) > 0 {
				t.Errorf("seed %d, %s:\n%s\n%v", seed, name, strings.Join(changes, "\n"), others)
			}
		}
	}
	for name := range cases {
		if applied[name] == 0 {
			t.Errorf("no scenario could be respelled with %s", name)
		}
	}
}

func TestAWorldLeavesItsObjectsAsTheyWere(t *testing.T) {
	objects := scenario.Read(t, scenario.Manifests(t, scenario.Draw(1, "").All()...))
	before := scenario.Manifests(t, objects...)
	w := snapshot.FromManifests(objects, snapshot.Options{})
	w.With([]client.Object{objects[0]})
	expect(t, "the objects", scenario.Manifests(t, objects...), before)
}
