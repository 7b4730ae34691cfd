package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

const eachNamespace = tenancy.EachNamespace

// roleHolders gathers the sources of each role and subject in one Tenant.
type roleHolders struct {
	*snapshot.Snapshot
	tenant *tenancy.Tenant
	found  map[holding][]Source
}

type holding struct {
	role    string
	subject v1beta2.Subject
}

// holdersOf returns a Tenant's holders, sorted by role and subject. handMade includes the RoleBindings that people have
// written, and AccessRequests.
func holdersOf(s *snapshot.Snapshot, tenant *tenancy.Tenant, handMade bool) (holders []RoleHolder) {
	h, members := roleHolders{s, tenant, map[holding][]Source{}}, realMembers(s, tenant)
	h.addOwners()
	h.addBindings()
	h.addStored(handMade)
	if handMade {
		h.addRequests()
	}
	for held, sources := range h.found {
		holder := RoleHolder{
			Tenant: tenant.Name, Role: held.role, Subject: held.subject, Sources: sources, Namespaces: members,
			Everywhere:  slices.ContainsFunc(sources, func(source Source) bool { return !source.selected }),
			RoleUnknown: !strings.Contains(held.role, "/") && !s.HasRole(types.NamespacedName{Name: held.role}),
		}
		if !holder.Everywhere {
			holder.Namespaces = slices.DeleteFunc(slices.Clone(members), func(namespace string) bool {
				return !slices.ContainsFunc(sources, func(source Source) bool {
					return slices.Contains(strings.Split(source.namespaces, ","), namespace)
				})
			})
		}
		holders = append(holders, holder)
	}
	slices.SortFunc(holders, func(a, b RoleHolder) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), tenancy.CompareSubjects(a.Subject, b.Subject))
	})
	return holders
}

func (h roleHolders) addUntil(end *metav1.Time, subject v1beta2.Subject, source Source, roles ...string) {
	if end != nil {
		source.ExpiresAt = timestamp(*end)
		source.Declaration += " (until " + source.ExpiresAt + ")"
	}
	if !h.Passed(end) {
		h.add(subject, source, roles...)
	}
}

func (h roleHolders) add(subject v1beta2.Subject, source Source, roles ...string) {
	for _, role := range roles {
		if held := (holding{role, tenancy.Canonical(subject)}); !slices.Contains(h.found[held], source) {
			h.found[held] = append(h.found[held], source)
		}
	}
}

// onlyIn narrows a source to some of the Tenant's namespaces.
func (s Source) onlyIn(namespaces []string) Source {
	s.Kind, s.Declaration = s.Kind+" in selected namespaces", s.Declaration+" (now in: "+policy.Enumerate(namespaces)+")"
	s.selected, s.namespaces = true, strings.Join(namespaces, ",")
	return s
}

func (h roleHolders) declared(kind, field string) Source {
	return Source{Kind: kind, Declaration: h.tenant.Declaration(field)}
}

// withEditor adds the role that an owner has whatever its list says.
func withEditor(roles []string) []string { return append(slices.Clone(roles), tenancy.EditorRole) }

func (h roleHolders) addOwners() {
	for i, owner := range h.tenant.Spec.Owners {
		h.addUntil(owner.ExpiresAt, owner.Subject, h.declared("owner", fmt.Sprintf("spec.owners[%d]", i)), withEditor(owner.ClusterRoles)...)
	}
	config := h.Configuration()
	for _, owner := range h.Owners(h.tenant.Name) {
		for _, route := range owner.Routes {
			switch route.Kind {
			case tenancy.Promoted:
				source := Source{Kind: "promotion", Declaration: "the label " + v1beta2.OwnerPromotionLabel}
				h.add(owner.Subject, source, withEditor(config.Spec.RBAC.PromotionClusterRoles)...)
			case tenancy.Administering:
				source := Source{Kind: "administrator", Declaration: "CapsuleConfiguration/" + config.Name + " spec.administrators"}
				h.add(owner.Subject, source, config.Spec.RBAC.AdministrationClusterRoles...)
			case tenancy.Joined:
				source := Source{Kind: "TenantOwner", Declaration: "TenantOwner/" + route.TenantOwner}
				joined := h.TenantOwner(route.TenantOwner).Spec
				h.addUntil(joined.ExpiresAt, owner.Subject, source, withEditor(joined.ClusterRoles)...)
			case tenancy.Listed:
			}
		}
	}
}

func (h roleHolders) addBindings() {
	add := func(binding v1beta2.AdditionalRoleBinding, source Source) {
		for _, subject := range binding.Subjects {
			h.addUntil(binding.ExpiresAt, tenancy.SubjectOf(subject, eachNamespace), source, binding.ClusterRoleName)
		}
	}
	for i, binding := range h.tenant.Spec.AdditionalRoleBindings {
		add(binding, h.declared("additional binding", fmt.Sprintf("spec.additionalRoleBindings[%d]", i)))
	}
	for _, grant := range h.RuleGrants(h.tenant) {
		source := h.declared("rule binding", grant.Path.String())
		if grant.Promotion {
			source.Kind = "rule promotion"
		}
		if !grant.Everywhere {
			source = source.onlyIn(grant.Namespaces)
		}
		add(grant.AdditionalRoleBinding, source)
	}
}

// addStored adds the RoleBindings that do not follow from the Tenant.
func (h roleHolders) addStored(handMade bool) {
	type given struct {
		holding
		by string
	}
	places, members := map[given][]string{}, h.Members(h.tenant)
	var order []given
	for _, namespace := range members {
		for _, name := range h.BindingsIn(namespace) {
			key := types.NamespacedName{Namespace: namespace, Name: name}
			binding := h.StoredBinding(key).(*rbacv1.RoleBinding)
			by, replicated := replicationOf(h.Snapshot, binding)
			role := shortRoleName(access.RoleOf(binding.RoleRef, namespace))
			for _, subject := range binding.Subjects {
				if replicated {
					key := given{holding{role, tenancy.SubjectOf(subject, eachNamespace)}, by}
					order, places[key] = append(order, key), slices.Compact(append(places[key], namespace))
				} else if handMade && !snapshot.IsGenerated(binding) {
					source := Source{Kind: "binding", Declaration: rbacName("RoleBinding", key), selected: true, namespaces: namespace}
					h.add(tenancy.SubjectOf(subject, namespace), source, role)
				}
			}
		}
	}
	for _, key := range order {
		source := Source{Kind: "replication", Declaration: key.by}
		if len(places[key]) < len(members) || strings.Contains(key.role, "/") {
			source = source.onlyIn(places[key])
		}
		h.add(key.subject, source, key.role)
	}
}

// replicationOf names the replication that manages an object.
func replicationOf(s *snapshot.Snapshot, object client.Object) (name string, replicated bool) {
	if object.GetLabels()[v1beta2.ManagedByLabel] != v1beta2.ByReplications {
		return "", false
	}
	for _, r := range s.Trackers(snapshot.KeyOf(object)) {
		if r.Global != nil {
			return replication.GlobalKind + "/" + r.Name, true
		}
		name = replication.LocalKind + "/" + r.Namespace + "/" + r.Name
	}
	return name, name != ""
}
