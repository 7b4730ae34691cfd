//go:build soak

package soak

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

const visitorsPerStep = 4

// ballast is on every object, so that one that is kept after its deletion weighs enough to show.
var ballast = map[string]string{"example.com/ballast": strings.Repeat("x", 16<<10)}

// In these manifests, NAME is the team's: that of its Tenant and its namespace, and of its owners' group.
const (
	tenantManifest = `
apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
spec:
  owners: [{kind: Group, name: NAME}, {kind: ServiceAccount, name: "system:serviceaccount:NAME:robot"}]
  permissions: {matchOwners: [{matchLabels: {team: NAME}}]}
  namespaceOptions: {quota: 2}
  containerRegistries: {allowedRegex: "^NAME[.]example[.]com$"}
  podOptions: {additionalMetadata: {labels: {team: NAME}}}
  resourceQuotas: {scope: Tenant, items: [{hard: {pods: 5}}]}
  rules: [{quota: [{name: services, hard: {services: 5}}]}]`
	clusterManifests = `
apiVersion: capsule.clastix.io/v1beta2
kind: TenantOwner
spec: {kind: User, name: NAME-lead}
---
apiVersion: capsule.clastix.io/v1beta1
kind: GlobalProxySettings
spec:
  rules:
  - subjects: [{kind: Group, name: NAME}]
    clusterResources: [{apiGroups: [storage.k8s.io], resources: [storageclasses], selector: {matchLabels: {team: NAME}}}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
provisioner: example.com/none
---
apiVersion: capsule.clastix.io/v1beta2
kind: ResourcePool
spec: {selectors: [{matchLabels: {capsule.clastix.io/tenant: NAME}}], quota: {hard: {secrets: 10}}}`
	namespacedManifests = `
apiVersion: capsule.clastix.io/v1beta1
kind: ProxySetting
spec: {subjects: [{kind: User, name: NAME-guest}]}
---
apiVersion: capsule.clastix.io/v1beta2
kind: ResourcePoolClaim
spec: {pool: NAME, claim: {secrets: 2}}
---
apiVersion: capsule.clastix.io/v1beta2
kind: CustomQuota
spec: {limit: 5, sources: [{apiVersion: v1, kind: Pod, op: count}]}
---
apiVersion: capsule.clastix.io/v1beta2
kind: TenantResource
spec: {resources: [{rawItems: [{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME}}]}]}`
)

// churn replaces teams, and never uses a name twice.
type churn struct {
	living           []*team
	tenants, callers int
}

type team struct {
	name string
	// declarations do not go with the Tenant.
	declarations []client.Object
	leave        []func()
}

func newChurn(t *testing.T) *churn {
	t.Helper()
	c := &churn{}
	t.Cleanup(func() {
		for _, left := range c.living {
			left.hangUp()
		}
	})
	return c
}

func (c *churn) step(t *testing.T) {
	t.Helper()
	if len(c.living) == teams {
		c.living[0].deleteTeam(t)
		c.living = c.living[1:]
	}
	c.tenants++
	c.living = append(c.living, c.found(t))
	for i := range visitorsPerStep {
		host := c.living[i%len(c.living)]
		config, err := cluster.ControlPlane.ClientConfig(harness.UniqueName("visitor"), harness.UsersGroup, host.name)
		harness.Must(t, err)
		c.visit(t, config, host.name)()
	}
}

func (c *churn) found(t *testing.T) *team {
	t.Helper()
	m := &team{name: harness.UniqueName("team")}
	m.declarations = append(m.create(t, tenantManifest, ""), m.create(t, clusterManifests, "")...)
	tenant := &v1beta2.Tenant{ObjectMeta: harness.Named(m.name)}
	cluster.AwaitTenant(t, tenant)

	owner := cluster.TenantUser(t, m.name).With(t, func(config *rest.Config) {
		config.Host = cluster.Proxies[c.tenants%len(cluster.Proxies)].Port.HTTPS()
		m.leave = append(m.leave, ownConnections(config))
	})
	m.leave = append(m.leave, c.visit(t, owner.Config, ""))
	harness.Must(t, owner.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: m.name, Annotations: ballast}}))
	cluster.AwaitTenant(t, tenant, m.name)
	m.create(t, namespacedManifests, m.name)
	robot := cluster.ServiceAccount(t, m.name, "robot")

	pod := func(registry string) *corev1.Pod {
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: m.name, Name: harness.UniqueName("pod"), Annotations: ballast},
			Spec: corev1.PodSpec{
				ServiceAccountName: "robot", Containers: []corev1.Container{{Name: "app", Image: registry + ".example.com/app"}},
			},
		}
	}
	// New quotas deny everything until they have been counted.
	admitted := pod(m.name)
	harness.Eventually(t, func() error { return owner.Create(t.Context(), admitted) })
	harness.Must(t, harness.Denied(owner.Create(t.Context(), pod("elsewhere")), "elsewhere"))
	m.leave = append(m.leave, c.visit(t, robot.Config, m.name))
	return m
}

func (m *team) create(t *testing.T, manifests, namespace string) (objects []client.Object) {
	t.Helper()
	for manifest := range strings.SplitSeq(strings.ReplaceAll(manifests, "NAME", m.name), "\n---") {
		object := &unstructured.Unstructured{}
		harness.Must(t, yaml.Unmarshal([]byte(manifest), object))
		object.SetName(m.name)
		object.SetNamespace(namespace)
		object.SetLabels(map[string]string{"team": m.name})
		object.SetAnnotations(ballast)
		harness.Must(t, cluster.Administrator.Create(t.Context(), object))
		objects = append(objects, object)
	}
	return objects
}

// deleteTeam leaves the watches open while their callers lose everything.
func (m *team) deleteTeam(t *testing.T) {
	t.Helper()
	for _, object := range m.declarations {
		harness.Must(t, cluster.Administrator.Delete(t.Context(), object))
	}
	m.hangUp()
}

func (m *team) hangUp() {
	for _, leave := range m.leave {
		leave()
	}
}

// visit lists through a proxy, expects to see the team's namespace if it names one, and leaves watches open until leave is called.
func (c *churn) visit(t *testing.T, config *rest.Config, namespace string) (leave func()) {
	t.Helper()
	c.callers++
	host := cluster.Proxies[(c.callers+c.tenants)%len(cluster.Proxies)].Port.HTTPS()
	config = rest.CopyConfig(config)
	hangUp := ownConnections(config)
	connection, err := rest.HTTPClientFor(config)
	harness.Must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	open := func(path string) io.ReadCloser {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, host+path, nil)
		harness.Must(t, err)
		response, err := connection.Do(request)
		harness.Must(t, err)
		if response.StatusCode != http.StatusOK {
			t.Fatalf("%s answers %s", path, response.Status)
		}
		return response.Body
	}

	paths := []string{"/api/v1/namespaces", "/api/v1/pods", "/apis/storage.k8s.io/v1/storageclasses"}
	if namespace != "" {
		paths = append(paths, fmt.Sprintf("/api/v1/namespaces/%s/pods", namespace))
	}
	for _, path := range paths {
		list := open(path)
		text, err := io.ReadAll(list)
		harness.Must(t, err)
		harness.Must(t, list.Close())
		if path == paths[0] {
			harness.Must(t, harness.Contains(string(text), namespace))
		}
		events := open(path + "?watch=true&allowWatchBookmarks=true")
		go func() {
			defer events.Close()
			_, _ = io.Copy(io.Discard, events)
		}()
	}
	return func() {
		cancel()
		hangUp()
	}
}

// ownConnections lets a caller close its connections. Left to idle out, their number would follow the pace of the run.
func ownConnections(config *rest.Config) (hangUp func()) {
	dialer := connrotation.NewDialer(new(net.Dialer).DialContext)
	config.Dial = dialer.DialContext
	return dialer.CloseAll
}
