package query

import (
	"cmp"
	"slices"
	"strconv"

	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	netbird "github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/netbird/management"
	"github.com/tenure-project/tenure/internal/netbird/plan"
)

// Gate is a ClusterProxy with those who can connect to it, as far as Policy objects say. Policies
// made in NetBird itself, its default one included, are not among them.
type Gate struct {
	ClusterProxy string    `json:"clusterProxy"`
	ClusterName  string    `json:"clusterName"`
	Groups       []Entrant `json:"groups"`
}

// Entrant is a NetBird group that can connect.
type Entrant struct {
	// Name is "id:<id>" for a group that is known only by its id.
	Name string `json:"name"`
	// KubernetesGroup is what its members are in on arrival, if the proxy passes it on.
	KubernetesGroup string `json:"kubernetesGroup,omitempty"`
	Policy          string `json:"policy"`
}

// Gates returns every ClusterProxy, sorted.
func Gates(s *snapshot.Snapshot) (gates []Gate) {
	names := groupNames(snapshot.Stored[*netbird.Group](s))
	var policies []management.Policy
	for _, policy := range snapshot.Stored[*netbird.Policy](s) {
		policies = append(policies, names.policy(policy))
	}
	for _, proxy := range snapshot.Stored[*netbird.ClusterProxy](s) {
		gate := Gate{ClusterProxy: proxy.Namespace + "/" + proxy.Name, ClusterName: proxy.Spec.ClusterName, Groups: []Entrant{}}
		identity, own := proxy.Spec.Identity, names.resolve(proxy.Namespace, proxy.Spec.Groups)
		passed := names.resolve(proxy.Namespace, identity.Groups)
		for _, admission := range plan.Admissions(own, policies) {
			for _, caller := range admission.Callers {
				entrant, isAll := Entrant{Name: caller.Name, Policy: admission.Policy}, caller.Name == management.AllGroup
				if slices.Contains(passed, caller.Name) || (len(identity.Groups) == 0 && !isAll) || (isAll && identity.IncludeAllGroup) {
					entrant.KubernetesGroup = ptr.Deref(identity.Prefix, "netbird:") + caller.Name
				}
				gate.Groups = append(gate.Groups, entrant)
			}
		}
		slices.SortFunc(gate.Groups, func(a, b Entrant) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Policy, b.Policy)) })
		gate.Groups = slices.Compact(gate.Groups)
		gates = append(gates, gate)
	}
	slices.SortFunc(gates, func(a, b Gate) int { return cmp.Compare(a.ClusterProxy, b.ClusterProxy) })
	return gates
}

// groupNames resolves references without asking NetBird. A group's name is used as its id.
type groupNames []*netbird.Group

// resolve leaves out a local reference to a Group that is not there.
func (g groupNames) resolve(namespace string, references []netbird.GroupReference) (names []string) {
	for _, reference := range references {
		i := slices.IndexFunc(g, func(group *netbird.Group) bool {
			if reference.LocalRef != nil {
				return group.Namespace == namespace && group.Name == reference.LocalRef.Name
			}
			return reference.ID != "" && group.Status.GroupID == reference.ID
		})
		switch {
		case i >= 0:
			names = append(names, g[i].Spec.Name)
		case reference.LocalRef == nil:
			names = append(names, cmp.Or(reference.Name, "id:"+reference.ID))
		}
	}
	return names
}

func (g groupNames) policy(declared *netbird.Policy) management.Policy {
	spec := declared.Spec
	side := func(references []netbird.GroupReference) (groups []management.GroupRef) {
		for _, name := range g.resolve(declared.Namespace, references) {
			groups = append(groups, management.GroupRef{ID: name, Name: name})
		}
		return groups
	}
	rule := management.Rule{Sources: side(spec.SourceGroups), Destinations: side(spec.DestinationGroups)}
	rule.Enabled, rule.Action, rule.Protocol, rule.Bidirectional = true, spec.Action, spec.Protocol, spec.Bidirectional
	for _, port := range spec.Ports {
		rule.Ports = append(rule.Ports, strconv.Itoa(int(port)))
	}
	for _, span := range spec.PortRanges {
		rule.PortRanges = append(rule.PortRanges, management.PortRange(span))
	}
	var policy management.Policy
	policy.Name, policy.Enabled, policy.Rules = declared.Namespace+"/"+declared.Name, ptr.Deref(spec.Enabled, true), []management.Rule{rule}
	return policy
}

// netBirdGroup is the kind of subject in a fact about the network.
const netBirdGroup v1beta2.OwnerKind = "NetBirdGroup"

func (s side) collectNetwork() {
	note := func(group, access, source string) {
		fact := Fact{Subject: v1beta2.Subject{Kind: netBirdGroup, Name: group}, Kind: networkKind, Access: access}
		s.facts[fact] = cmp.Or(s.facts[fact], source)
	}
	for _, gate := range Gates(s.Snapshot) {
		for _, entrant := range gate.Groups {
			access := "connect to the cluster " + gate.ClusterName
			if entrant.KubernetesGroup != "" {
				access += " as the group " + entrant.KubernetesGroup
			}
			note(entrant.Name, access, "Policy/"+entrant.Policy)
		}
	}
	names := groupNames(snapshot.Stored[*netbird.Group](s.Snapshot))
	for _, proxy := range snapshot.Stored[*netbird.ClusterProxy](s.Snapshot) {
		for _, group := range names.resolve(proxy.Namespace, proxy.Spec.Identity.SetupKeyGroups) {
			note(group, "call the cluster "+proxy.Spec.ClusterName+" from peers without a user", "ClusterProxy/"+proxy.Namespace+"/"+proxy.Name)
		}
	}
	for _, key := range snapshot.Stored[*netbird.SetupKey](s.Snapshot) {
		// A ClusterProxy's own key follows from it.
		if len(key.OwnerReferences) == 0 {
			for _, group := range names.resolve(key.Namespace, key.Spec.AutoGroups) {
				note(group, "membership for whoever holds the setup key "+key.Namespace+"/"+key.Name, "SetupKey/"+key.Namespace+"/"+key.Name)
			}
		}
	}
}
