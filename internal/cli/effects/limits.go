package effects

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/class"
	"github.com/tenure-project/tenure/internal/core/guardrail"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// side is one of the two snapshots, with what is looked up in it again and again.
type side struct {
	*snapshot.Snapshot

	contents     map[string][]snapshot.Content
	replications []replication.Replication
	cluster      guardrail.Profile
	shared       map[string]guardrail.Shared
}

func newSide(s *snapshot.Snapshot) *side {
	own := &side{Snapshot: s, contents: s.Contents(), replications: s.Replications(), shared: map[string]guardrail.Shared{}}
	own.cluster.AddConfiguration(s.Configuration())
	for _, content := range own.contents[""] {
		if !snapshot.IsGenerated(content.Object) {
			if shared := own.cluster.AddShared(content.Object, sourceOf(content, "")); shared.Scope != "" {
				own.shared[shared.Scope] = shared
			}
		}
	}
	return own
}

// comparison has what both sides' profiles must agree on.
type comparison struct {
	before, after *side
	// shared are the quotas and pools that both have. The others show in the cluster's profile.
	shared []guardrail.Shared
	// peerKeys are the labels by which some NetworkPolicy selects namespaces.
	peerKeys sets.Set[string]
}

// place is a namespace on one side, real or tried.
type place struct {
	tenant    *tenancy.Tenant
	namespace *metav1.ObjectMeta
	contents  []snapshot.Content
}

func limits(before, after *snapshot.Snapshot) []Effect {
	c := comparison{before: newSide(before), after: newSide(after), peerKeys: sets.New[string]()}
	for scope, shared := range c.after.shared {
		if _, both := c.before.shared[scope]; both {
			c.shared = append(c.shared, shared)
		}
	}
	for _, s := range []*side{c.before, c.after} {
		for _, contents := range s.contents {
			c.notePeers(contents)
		}
	}
	effects := slices.Concat(effectsOf("", guardrail.Compare(&c.before.cluster, &c.after.cluster)),
		replicated("", c.before.contents[""], c.after.contents[""]))
	for _, name := range after.TenantNames() {
		effects = append(effects, c.inTenant(before.Tenant(name), after.Tenant(name))...)
	}
	for _, namespace := range snapshot.Stored[*corev1.Namespace](after) {
		from, to := before.TenantOf(namespace.Name), after.TenantOf(namespace.Name)
		if moves := from != nil && to != nil && from.Name != to.Name; before.Namespace(namespace.Name) != nil && (moves || from == to) {
			for _, effect := range c.between(c.before.place(namespace.Name), c.after.place(namespace.Name), true) {
				effect.Namespaces = []string{namespace.Name}
				effects = append(effects, effect)
			}
		}
	}
	return effects
}

func (c *comparison) notePeers(contents []snapshot.Content) {
	for _, content := range contents {
		networkPolicy, is := content.Object.(*networkingv1.NetworkPolicy)
		if !is {
			continue
		}
		var peers []networkingv1.NetworkPolicyPeer
		for _, rule := range networkPolicy.Spec.Ingress {
			peers = append(peers, rule.From...)
		}
		for _, rule := range networkPolicy.Spec.Egress {
			peers = append(peers, rule.To...)
		}
		for _, peer := range peers {
			if selector, err := policy.ParseSelector(peer.NamespaceSelector); err == nil {
				c.peerKeys.Insert(policy.KeysOf(selector)...)
			}
		}
	}
}

func (s *side) place(name string) place {
	return place{s.TenantOf(name), s.Namespace(name), s.contents[name]}
}

func (s *side) trial(tenant *tenancy.Tenant, given labels.Set, serving []replication.Replication) place {
	namespace, contents := s.Trial(tenant, given, serving)
	return place{tenant, namespace, contents}
}

func (c *comparison) profile(s *side, at place, exists bool) *guardrail.Profile {
	var profile guardrail.Profile
	if at.tenant != nil {
		if exists {
			profile.AddOwnMetadata(at.namespace, c.peerKeys.Has)
		}
		profile.AddTenant(s.Model.Model.Model, at.tenant, at.namespace)
	}
	for _, shared := range c.shared {
		profile.AddShare(shared, at.namespace)
	}
	for _, content := range at.contents {
		profile.AddObject(content.Object, sourceOf(content, nameOf(at.tenant)))
	}
	return &profile
}

func (c *comparison) between(old, updated place, exists bool) []Effect {
	if updated.tenant != nil && updated.tenant.Err != nil {
		// It stays as it is.
		return nil
	}
	tenant := nameOf(updated.tenant)
	effects := append(effectsOf(tenant, guardrail.Compare(c.profile(c.before, old, exists), c.profile(c.after, updated, exists))),
		replicated(tenant, old.contents, updated.contents)...)
	for i, effect := range effects {
		if field, ofTenant := strings.CutPrefix(effect.Source, "Tenant/"+tenant+" "); ofTenant && updated.tenant != nil {
			effects[i].Source = writtenAt(old.tenant, updated.tenant, field)
		}
	}
	return effects
}

// writtenAt names the class in place of a Tenant whose own spec is as it was.
func writtenAt(old, updated *tenancy.Tenant, field string) string {
	if updated.Class == nil || old == nil || !equality.Semantic.DeepEqual(old.Stored().Spec, updated.Stored().Spec) {
		return updated.Declaration(field)
	}
	if _, inClass := updated.Origin(field); inClass {
		return updated.Declaration(field)
	}
	return class.Kind + "/" + updated.Class.Name + " spec.template"
}

func effectsOf(tenant string, differences []guardrail.Difference) (effects []Effect) {
	for _, d := range differences {
		source := cmp.Or(d.Source, "Tenant/"+tenant+" "+d.Field)
		effects = append(effects, Effect{Kind: d.Area, Direction: d.Direction, Tenants: tenantList(tenant), Text: d.Text, Source: source})
	}
	return effects
}

func sourceOf(content snapshot.Content, tenant string) string {
	switch key := snapshot.KeyOf(content.Object); {
	case content.By.Spec != nil && content.By.Global != nil:
		return replication.GlobalKind + "/" + content.By.Name
	case content.By.Spec != nil:
		return path.Join(replication.LocalKind, content.By.Namespace, content.By.Name)
	case content.GetLabels()[v1beta2.NetworkPolicyLabel] == "isolation":
		return "Tenant/" + tenant + " spec.isolation.network"
	case snapshot.IsGenerated(content.Object):
		return "Tenant/" + tenant + " spec." + map[string]string{"LimitRange": "limitRanges", "NetworkPolicy": "networkPolicies"}[key.Kind]
	default:
		return path.Join(key.Kind, key.Namespace, key.Name)
	}
}

// replicated compares the objects that replications write, less those that show as access or as limits. It never says what is in one.
func replicated(tenant string, before, after []snapshot.Content) (effects []Effect) {
	byKey := func(contents []snapshot.Content) map[string]snapshot.Content {
		found := map[string]snapshot.Content{}
		for _, content := range contents {
			if key := snapshot.KeyOf(content.Object); content.By.Spec != nil && key.Group != rbacv1.GroupName &&
				!new(guardrail.Profile).AddObject(content.Object, "") {
				found["the "+key.Kind+" "+key.Name] = content
			}
		}
		return found
	}
	old, updated := byKey(before), byKey(after)
	add := func(kind guardrail.Area, direction guardrail.Direction, text string, content snapshot.Content) {
		effects = append(effects, Effect{
			Kind: kind, Direction: direction, Tenants: tenantList(tenant), Text: text, Source: sourceOf(content, tenant),
		})
	}
	for name, content := range updated {
		if earlier, had := old[name]; !had {
			add(guardrail.Generated, guardrail.Changes, name+" is created", content)
		} else if !bytes.Equal(earlier.Manifest, content.Manifest) {
			add(guardrail.Generated, guardrail.Changes, name+" is changed", content)
		} else if prunes(content) && !prunes(earlier) {
			add(guardrail.Generated, guardrail.Loosens, name+" is now deleted once it is no longer wanted", content)
		}
	}
	for name, content := range old {
		if _, kept := updated[name]; !kept && prunes(content) {
			add(Deletion, Destroys, name+" is deleted", content)
		} else if !kept {
			add(guardrail.Generated, guardrail.Changes, name+" stays, but is no longer kept up to date", content)
		}
	}
	return effects
}

func prunes(content snapshot.Content) bool {
	return content.By.Prunes() && !content.By.Spares(snapshot.KeyOf(content.Object))
}

// inTenant compares the namespaces that stay in a Tenant, and those that it may get. old is nil if the Tenant is new.
func (c *comparison) inTenant(old, updated *tenancy.Tenant) []Effect {
	if old == nil {
		effects := effectsOf(updated.Name, c.profile(c.after, c.after.trial(updated, nil, nil), false).Exceptions())
		return append(effects, Effect{Access, guardrail.Loosens, tenantList(updated.Name), nil, "the Tenant is new", "Tenant/" + updated.Name})
	}
	var found findings
	for _, name := range c.after.Members(updated) {
		if c.before.TenantOf(name) == old && !snapshot.IsPlaceholder(name) {
			found.add(name, name, nil, c.between(c.before.place(name), c.after.place(name), true))
		}
	}
	servingOld, servingUpdated := c.before.Serving(old, c.before.replications), c.after.Serving(updated, c.after.replications)
	if c.declaredAlike(old, updated) && len(servingOld)+len(servingUpdated) == 0 {
		// The namespaces to come are one more place, in which nothing changes.
		found.places++
		return found.effects()
	}
	for _, given := range labelSets(slices.Concat(old.Selectors(), updated.Selectors(), selectorsOf(servingOld),
		selectorsOf(servingUpdated))) {
		before, after := c.before.trial(old, given, servingOld), c.after.trial(updated, given, servingUpdated)
		found.add(strings.TrimSuffix("any new one with "+given.String(), " with "), after.namespace.Name, given, c.between(before, after, false))
	}
	return found.effects()
}

// declaredAlike reports whether all is the same that the Tenant's own limits and templates can depend on.
func (c *comparison) declaredAlike(old, updated *tenancy.Tenant) bool {
	a, b := old.Object(), updated.Object()
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations) && equality.Semantic.DeepEqual(a.Spec, b.Spec) &&
		equality.Semantic.DeepEqual(c.before.Owners(a.Name), c.after.Owners(b.Name)) &&
		c.before.Configuration().Spec.AllowServiceAccountPromotion == c.after.Configuration().Spec.AllowServiceAccountPromotion
}

func selectorsOf(replications []replication.Replication) (selectors []labels.Selector) {
	for _, r := range replications {
		for _, entry := range r.Spec.Resources {
			selectors = append(selectors, (&policy.Compiler{}).Selector(nil, entry.NamespaceSelector))
		}
	}
	return selectors
}
