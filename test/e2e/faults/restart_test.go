package faults

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/test/harness"
)

func TestInformersSurviveARestartAndCompaction(t *testing.T) {
	kept, lost, gained, stranger := cluster.NewTeam(t), cluster.NewTeam(t), cluster.NewTeam(t), cluster.NewTeam(t)
	caller := kept.Owner
	share := func(m harness.Team, with ...*harness.User) {
		cluster.EditTenant(t, m.Tenant, func() {
			m.Tenant.Spec.Owners = m.Tenant.Spec.Owners[:1]
			for _, user := range with {
				m.Tenant.Spec.Owners = append(m.Tenant.Spec.Owners, harness.NewTenant(user.Subject).Spec.Owners...)
			}
		})
	}
	write := func(m harness.Team) *corev1.ConfigMap {
		object := harness.NewConfigMap(m.Namespace.Name)
		harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), object))
		return object
	}
	share(lost, caller)
	doomed := write(kept)
	write(lost)
	write(gained)
	write(stranger)

	// One proxy keeps its watches until the API server dies. The other is cut off earlier, and misses a change of view.
	relay := cluster.StartRelay(t)
	direct, cutOff := newInformerSet(t, caller.Via(t, cluster.Proxies[0])),
		newInformerSet(t, caller.Via(t, cluster.StartProxy(t, relay.Flag)))
	direct.await(t, kept, lost)
	cutOff.await(t, kept, lost)
	relay.Cut()
	share(lost)
	share(gained, caller)
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), doomed))
	direct.await(t, kept, gained)
	secrets := []*corev1.ConfigMap{write(lost), write(stranger)}
	_, follower := awaitLeader(t)
	late := []*harness.Replica{follower, cluster.Proxies[1]}
	for _, replica := range late {
		replica.Stop()
	}

	// A scraper that has passed once keeps passing while nobody can review its token.
	awaitMetric(t, cluster.Proxies[0], proxyIsStale, 0)
	cluster.ControlPlane.KillAPIServer()
	// These start while the API server is away, and must wait for it.
	for _, replica := range late {
		replica.Launch(t)
		harness.Eventually(t, func() error { return replica.Probe(t.Context(), liveness) })
		harness.Must(t, harness.Failed(replica.Probe(t.Context(), "/readyz"), "waiting to start"))
	}
	cluster.CompactEtcd(t, secrets[1].ResourceVersion)
	awaitMetric(t, cluster.Proxies[0], proxyIsStale, 1)
	relay.Restore(t)
	harness.Must(t, cluster.ControlPlane.StartAPIServer(t.Context()))
	secrets = append(secrets, write(lost), write(stranger))
	write(kept)
	write(gained)

	harness.Eventually(t, func() error {
		past := metav1.ListOptions{ResourceVersion: doomed.ResourceVersion, ResourceVersionMatch: metav1.ResourceVersionMatchExact}
		_, err := cluster.ClusterAdmin.Clientset.CoreV1().ConfigMaps("").List(t.Context(), past)
		return harness.Equal(apierrors.IsResourceExpired(err), true)
	})
	for _, m := range []*informerSet{direct, cutOff} {
		m.await(t, kept, gained)
		for _, key := range m.everSeen() {
			isSecret := func(secret *corev1.ConfigMap) bool { return client.ObjectKeyFromObject(secret).String() == key }
			if strings.Contains(key, stranger.Namespace.Name) || slices.ContainsFunc(secrets, isSecret) {
				t.Errorf("an informer was served %s", key)
			}
		}
	}
	for _, replica := range late {
		replica.AwaitReady(t)
	}
	// A leader that could not renew its Lease has exited.
	restartExited(t)
}

// informerSet is a caller's stock informers of namespaces and ConfigMaps, with and without streaming lists.
type informerSet struct {
	namespaces, configMaps []cache.SharedIndexInformer

	lock sync.Mutex
	seen sets.Set[string]
}

type listingClient struct {
	kubernetes.Interface
	streaming bool
}

func (c listingClient) IsWatchListSemanticsUnSupported() bool { return !c.streaming }

func newInformerSet(t *testing.T, user *harness.User) *informerSet {
	t.Helper()
	m := &informerSet{seen: sets.New[string]()}
	for _, streaming := range []bool{true, false} {
		clients := listingClient{user.Clientset, streaming}
		m.namespaces = append(m.namespaces, coreinformers.NewNamespaceInformer(clients, 0, nil))
		m.configMaps = append(m.configMaps, coreinformers.NewConfigMapInformer(clients, metav1.NamespaceAll, 0, nil))
	}
	for _, informer := range slices.Concat(m.namespaces, m.configMaps) {
		// A transform meets every object that arrives, even one that is dropped before any handler does.
		harness.Must(t, informer.SetTransform(func(object any) (any, error) {
			key, err := cache.MetaNamespaceKeyFunc(object)
			m.lock.Lock()
			defer m.lock.Unlock()
			m.seen.Insert(key)
			return object, err
		}))
		go informer.RunWithContext(logr.NewContext(t.Context(), logr.Discard()))
	}
	return m
}

func (m *informerSet) everSeen() []string {
	m.lock.Lock()
	defer m.lock.Unlock()
	return sets.List(m.seen)
}

// await waits until each informer holds exactly what the API server has of the teams.
func (m *informerSet) await(t *testing.T, teams ...harness.Team) {
	t.Helper()
	harness.Eventually(t, func() (err error) {
		namespaces, configMaps := sets.New[string](), sets.New[string]()
		for _, visible := range teams {
			var list corev1.ConfigMapList
			err = errors.Join(err, cluster.ClusterAdmin.List(t.Context(), &list, client.InNamespace(visible.Namespace.Name)))
			namespaces.Insert(visible.Namespace.Name)
			for _, item := range list.Items {
				configMaps.Insert(client.ObjectKeyFromObject(&item).String())
			}
		}
		return errors.Join(err, storesHave(m.namespaces, namespaces), storesHave(m.configMaps, configMaps))
	})
}

func storesHave(informers []cache.SharedIndexInformer, want sets.Set[string]) error {
	for i, informer := range informers {
		if err := harness.Equal(sets.New(informer.GetStore().ListKeys()...), want); err != nil {
			return fmt.Errorf("informer %d: %w", i, err)
		}
	}
	return nil
}
