package netbird

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/kube/install"
	"github.com/tenure-project/tenure/internal/netbird/management"
	proxyprocess "github.com/tenure-project/tenure/internal/proxy"
	"github.com/tenure-project/tenure/test/fakes/fakenetbird"
	"github.com/tenure-project/tenure/test/harness"
)

const example = "../../../examples/netbird"

func TestTheExampleConvergesAndIsCleanedUp(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	if output, err := cluster.ClusterAdmin.Kubectl(t, "apply", "--filename", example); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	callers, proxies := &v1alpha1.Group{ObjectMeta: harness.NamedIn(home, "developers")},
		&v1alpha1.Group{ObjectMeta: harness.NamedIn(home, "demo-proxy")}
	policy := &v1alpha1.Policy{ObjectMeta: harness.NamedIn(home, "developers-to-demo")}
	proxy := &v1alpha1.ClusterProxy{ObjectMeta: harness.NamedIn(home, "demo")}
	key := &v1alpha1.SetupKey{ObjectMeta: childOf(proxy)}
	f.objects = []client.Object{proxy, key, policy, callers, proxies}
	f.awaitReady(callers, proxies, policy, key)
	f.await(proxy, "Ready=False Unavailable", "no available pod")
	f.await(proxy, "Reachable=True Admitted", `"developers-to-demo"`)
	f.await(proxy, "Authorized=True Granted")
	f.runPods(proxy)

	rule := f.remotePolicy(policy.Status.PolicyID).Rules[0]
	f.must(harness.Equal(rule, management.Rule{
		ID: rule.ID, Name: "developers-to-demo", Enabled: true, Action: "accept", Protocol: "tcp", Ports: []string{"443"},
		Sources:      []management.GroupRef{{ID: callers.Status.GroupID, Name: "developers"}},
		Destinations: []management.GroupRef{{ID: proxies.Status.GroupID, Name: "demo-proxy"}},
	}))
	remoteKey := f.remoteKey(key.Status.SetupKeyID)
	f.must(f.checkKeyStored(key))
	f.must(harness.Equal(remoteKey.AutoGroups, []string{proxies.Status.GroupID}))
	if !remoteKey.Ephemeral || !remoteKey.AllowExtraDNSLabels || !remoteKey.Expires.IsZero() || remoteKey.Type != "reusable" ||
		remoteKey.UsageLimit != 0 {
		t.Errorf("the proxy's key is %+v", remoteKey)
	}

	deployment, token := &appsv1.Deployment{ObjectMeta: childOf(proxy)}, &corev1.Secret{ObjectMeta: childOf(proxy)}
	f.must(cluster.Refresh(t, deployment))
	f.must(cluster.Refresh(t, token))
	f.must(harness.Equal(*deployment.Spec.Replicas, 3))
	f.must(harness.Equal(token.Data, map[string][]byte{"api-key": []byte(fakenetbird.ReadToken)}))
	if env := deployment.Spec.Template.Spec.InitContainers[0].Env; !slices.Contains(env,
		corev1.EnvVar{Name: "NB_MANAGEMENT_URL", Value: link.url}) {
		t.Errorf("the client is not told of the configured server: %v", env)
	}
	options, flags := proxyprocess.DefaultOptions(), pflag.NewFlagSet("proxy", pflag.ContinueOnError)
	options.AddFlags(flags)
	f.must(flags.Parse(deployment.Spec.Template.Spec.Containers[0].Args))
	f.must(harness.Equal(flags.Args(), []string{"proxy"}))
	f.must(harness.Equal(options.Overlay.ManagementURL, link.url))

	cluster.AwaitTenant(t, &v1beta2.Tenant{ObjectMeta: harness.Named("wind")})
	developer := cluster.User(t, "netbird:someone", "netbird:developers")
	f.eventually(func() error {
		return developer.Create(t.Context(), &corev1.Namespace{ObjectMeta: harness.Named("wind-farm")})
	})

	if output, err := cluster.ClusterAdmin.Kubectl(t, "delete", "--wait=false", "--filename", example+"/2-network.yaml"); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	f.awaitGone(proxy, key, secretOf(key), token, deployment, policy, callers, proxies)
	f.must(harness.Equal([]string{
		f.remoteGroup(callers.Status.GroupID).ID, f.remoteGroup(proxies.Status.GroupID).ID, f.remoteKey(remoteKey.ID).ID,
		f.remotePolicy(policy.Status.PolicyID).ID,
	}, make([]string, 4)))
}

func TestTheExampleConvergesInAnyOrder(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile(example + "/2-network.yaml")
	harness.Must(t, err)
	const callers, proxies, clusterProxy, policy = 0, 1, 2, 3
	// Each object comes first once and last once, and each pair comes both ways round.
	for name, order := range map[string][]int{
		"groups first": {callers, proxies, clusterProxy, policy},
		"groups last":  {policy, clusterProxy, proxies, callers},
		"proxy first":  {clusterProxy, callers, policy, proxies},
		"proxy last":   {proxies, policy, callers, clusterProxy},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			renamed := strings.NewReplacer("developers", f.name+"-callers", "demo", f.name, "cluster-proxy",
				f.name+"-account").Replace(string(text))
			documents, err := install.Parse([]byte(renamed))
			f.must(err)
			for _, i := range order {
				object := documents[i].(declared)
				f.create(object)
				f.eventually(func() error {
					f.must(cluster.Refresh(t, object))
					return harness.Equal(object.Observed().ObservedGeneration, 1)
				})
			}
			f.create(f.binding(), f.serviceAccount())

			proxy := documents[clusterProxy].(*v1alpha1.ClusterProxy)
			f.awaitReady(documents[policy].(declared))
			f.runPods(proxy)
			f.await(proxy, "Reachable=True Admitted")
			f.must(harness.Equal(len(f.inNetBird()), len(order)))
		})
	}
}
