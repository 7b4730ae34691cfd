package filtering

import (
	"net/http"
	"testing"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func withNodeSelector(labels pairs) func(*v1beta2.Tenant) {
	return func(tenant *v1beta2.Tenant) { tenant.Spec.NodeSelector = labels }
}

func withIngressClass(name string) func(*v1beta2.Tenant) {
	return func(tenant *v1beta2.Tenant) {
		tenant.Spec.IngressOptions = &v1beta2.IngressOptions{AllowedClasses: &v1beta2.ClassPolicy{Default: name}}
	}
}

func TestNodesFollowTheNodeSelector(t *testing.T) {
	t.Parallel()
	pool, otherPool := uniqueLabels(), uniqueLabels()
	fast := pairs{"set": pool["set"], "disk": "fast"}
	inPool, inOtherPool, slow := nodes.create(t, "", fast), nodes.create(t, "", otherPool), nodes.create(t, "", pool)

	owner := newTeam(t, 0, withNodeSelector(fast)).owner
	harness.WantEqual(t, firstColumn(t, owner.User, "get", "nodes"), []string{inPool})
	cluster.CreateTenant(t, owner.Subject, withNodeSelector(otherPool))
	owner.awaitView(t, nodes.all(), inPool, inOtherPool)
	get(t, owner.User, nodes.named(slow)).failure(t, http.StatusNotFound)
}

func TestWithoutANodeSelectorNodesNeedAGrant(t *testing.T) {
	t.Parallel()
	node := nodes.create(t, "", nil)
	team := newTeam(t, 0)
	harness.WantEqual(t, listKeys(t, team.owner.User, nodes.all()), nil)

	cluster.EditTenant(t, team.tenant, func() { withKinds(v1beta2.NodesProxy)(team.tenant) })
	team.owner.awaitView(t, nodes.all()+"?fieldSelector=metadata.name%3D"+node, node)
}

func TestEveryWayOfAllowingAClassAddsUp(t *testing.T) {
	t.Parallel()
	for proxyKind, class := range map[v1beta2.ProxyKind]struct {
		kind  kind
		allow func(*v1beta2.TenantSpec, *v1beta2.ClassPolicy)
	}{
		v1beta2.StorageClassesProxy: {
			storageClasses, func(spec *v1beta2.TenantSpec, policy *v1beta2.ClassPolicy) { spec.StorageClasses = policy },
		},
		v1beta2.PriorityClassesProxy: {priorityClasses, func(spec *v1beta2.TenantSpec, policy *v1beta2.ClassPolicy) {
			spec.PriorityClasses = policy
		}},
		v1beta2.RuntimeClassesProxy: {
			runtimeClasses, func(spec *v1beta2.TenantSpec, policy *v1beta2.ClassPolicy) { spec.RuntimeClasses = policy },
		},
		v1beta2.IngressClassesProxy: {ingressClasses, func(spec *v1beta2.TenantSpec, policy *v1beta2.ClassPolicy) {
			spec.IngressOptions = &v1beta2.IngressOptions{AllowedClasses: policy}
		}},
	} {
		t.Run(class.kind.resource, func(t *testing.T) {
			t.Parallel()
			k, labels := class.kind, uniqueLabels()
			byName, byPattern, byDefault, byLabel := k.create(t, "", nil), k.create(t, "", nil), k.create(t, "", nil),
				k.create(t, "", labels)
			forbidden := k.create(t, "", nil)
			policy := &v1beta2.ClassPolicy{Default: byDefault}
			policy.Allowed, policy.AllowedRegex, policy.MatchLabels = []string{byName}, "^"+byPattern+"$", labels
			withPolicy := func(tenant *v1beta2.Tenant) { class.allow(&tenant.Spec, policy) }

			owner := newTeam(t, 0, withKinds(proxyKind), withPolicy).owner
			harness.WantEqual(t, firstColumn(t, owner.User, "get", k.resource), []string{byName, byPattern, byDefault, byLabel})
			harness.Must(t, get(t, owner.User, k.named(byPattern)).is(http.StatusOK))
			get(t, owner.User, k.named(forbidden)).failure(t, http.StatusNotFound)

			// The grant and the policy must be those of one Tenant.
			split := newTeam(t, 0, withPolicy).owner
			granting := cluster.CreateTenant(t, split.Subject, withKinds(proxyKind))
			awaitStatus(t, split.User, tenants.named(granting.Name), http.StatusOK)
			harness.WantEqual(t, listKeys(t, split.User, k.all()), nil)
		})
	}
}

func TestVolumesFollowTheirTenantLabel(t *testing.T) {
	t.Parallel()
	granted, ungranted := newTeam(t, 0, withKinds(v1beta2.PersistentVolumesProxy)), newTeam(t, 0)
	own := volumes.create(t, "", pairs{harness.TenantLabel: granted.tenant.Name})
	foreign := volumes.create(t, "", pairs{harness.TenantLabel: ungranted.tenant.Name})
	volumes.create(t, "", nil)

	harness.WantEqual(t, firstColumn(t, granted.owner.User, "get", "persistentvolumes"), []string{own})
	get(t, granted.owner.User, volumes.named(foreign)).failure(t, http.StatusNotFound)
	harness.WantEqual(t, listKeys(t, ungranted.owner.User, volumes.all()), nil)
}
