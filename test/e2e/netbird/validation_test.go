package netbird

import (
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/test/harness"
)

const admitted = ""

func checkOutcome(err error, rejection string) error {
	if rejection == admitted {
		return err
	}
	if !apierrors.IsInvalid(err) {
		return fmt.Errorf("want a rejection for %q, got: %v", rejection, err) //nolint:errorlint // It may be nil.
	}
	return harness.Contains(err.Error(), rejection)
}

func TestSchemasRejectAndAdmit(t *testing.T) {
	t.Parallel()
	const (
		key    = "name: a, ephemeral: true, "
		policy = "name: a, sourceGroups: [{id: a}], destinationGroups: [{name: b}], "
		proxy  = "clusterName: a, serviceAccountName: a, "
	)
	for _, c := range []struct{ kind, spec, rejection string }{
		{"groups", "name: any text at all", admitted},
		{"groups", `name: ""`, "spec.name"},
		{"groups", "name: All", "built into NetBird"},

		{"setupkeys", key + "autoGroups: [{id: a}, {name: b}, {localRef: {name: c}}]", admitted},
		{"setupkeys", key + "autoGroups: [{}]", "exactly one"},
		{"setupkeys", key + "autoGroups: [{id: a, name: b}]", "exactly one"},
		{"setupkeys", key + "autoGroups: [{localRef: {}}]", "localRef needs a name"},
		{"setupkeys", key + "duration: 1h30m", admitted},
		{"setupkeys", key + "duration: 30s", "hours and minutes"},
		{"setupkeys", key + "duration: 99999999999h", "hours and minutes"},
		{"setupkeys", "name: a", "spec.ephemeral"},

		{"policies", policy, admitted},
		{"policies", policy + "protocol: udp, ports: [1, 65535], portRanges: []", admitted},
		{"policies", policy + "protocol: tcp, portRanges: [{start: 80, end: 80}]", admitted},
		{"policies", policy + "ports: [443]", "need the protocol tcp or udp"},
		{"policies", policy + "protocol: icmp, portRanges: [{start: 1, end: 2}]", "need the protocol tcp or udp"},
		{"policies", policy + "protocol: tcp, ports: [1], portRanges: [{start: 1, end: 2}]", "not both"},
		{"policies", policy + "protocol: tcp, ports: [0]", "spec.ports[0]"},
		{"policies", policy + "protocol: tcp, ports: [65536]", "spec.ports[0]"},
		{"policies", policy + "protocol: tcp, portRanges: [{start: 2, end: 1}]", "start must not be above end"},
		{"policies", policy + "action: reject", "spec.action"},
		{"policies", "name: a, sourceGroups: [], destinationGroups: [{id: a}]", "spec.sourceGroups"},

		{"clusterproxies", proxy + `apiServer: "https://10.0.0.1:6443"`, admitted},
		{"clusterproxies", proxy + `apiServer: "http://10.0.0.1"`, "https URL"},
		{"clusterproxies", proxy + `apiServer: "https://"`, "https URL"},
		{"clusterproxies", "clusterName: a.b, serviceAccountName: a", "one lower-case DNS label"},
		{"clusterproxies", "clusterName: Prod, serviceAccountName: a", "one lower-case DNS label"},
		{"clusterproxies", "clusterName: a, serviceAccountName: a/b", "spec.serviceAccountName"},
		{"clusterproxies", proxy + "replicas: -1", "spec.replicas"},
		{
			"clusterproxies", proxy + `identity: {prefix: "", username: email, refresh: 10s,
				allowedOrigins: ["https://a.example:8443"]}`, admitted,
		},
		{"clusterproxies", proxy + `identity: {prefix: "system:"}`, "system: name"},
		{"clusterproxies", proxy + `identity: {prefix: " a"}`, "spec.identity.prefix"},
		{"clusterproxies", proxy + "identity: {username: name}", "spec.identity.username"},
		{"clusterproxies", proxy + "identity: {refresh: 2m}", "from 5s to 1m"},
		{"clusterproxies", proxy + `identity: {allowedOrigins: ["https://a,https://b"]}`, "spec.identity.allowedOrigins[0]"},
	} {
		if err := checkOutcome(dryRun(t, c.kind, "trial", c.spec), c.rejection); err != nil {
			t.Errorf("%s {%s}: %v", c.kind, c.spec, err)
		}
	}
	harness.Must(t, dryRun(t, "clusterproxies", strings.Repeat("a", 63), proxy))
	harness.Must(t, checkOutcome(dryRun(t, "clusterproxies", strings.Repeat("a", 64), proxy), "at most 63 characters"))
}

// dryRun sends text, since the Go types cannot express every mistake.
func dryRun(t *testing.T, plural, name, spec string) error {
	t.Helper()
	kind := map[string]string{"groups": "Group", "setupkeys": "SetupKey", "policies": "Policy", "clusterproxies": "ClusterProxy"}[plural]
	body := fmt.Sprintf("apiVersion: netbird.io/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}", kind, name, spec)
	return cluster.ClusterAdmin.Clientset.Discovery().RESTClient().Post().AbsPath("/apis/netbird.io/v1alpha1/namespaces", home, plural).
		Param("dryRun", metav1.DryRunAll).SetHeader("Content-Type", "application/yaml").Body([]byte(body)).Do(t.Context()).Error()
}

func TestOnlySomeFieldsMayChange(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	key, expiring, proxy := f.key(), f.key(), f.proxy()
	expiring.Name, expiring.Spec.Duration = f.name+"-expiring", "24h"
	for _, object := range []declared{key, expiring, proxy} {
		object.SetNamespace(metav1.NamespaceDefault)
		f.create(object)
	}
	unseen := &v1alpha1.Group{ObjectMeta: f.meta("unseen"), Spec: v1alpha1.GroupSpec{Name: "a"}}
	f.must(cluster.ClusterAdmin.Create(f.ctx(), unseen, client.DryRunAll))
	f.must(harness.Equal(unseen.Status.ObservedGeneration, -1))

	for _, c := range []struct {
		object          client.Object
		spec, rejection string
	}{
		{key, `"name": "other"`, admitted},
		{key, `"ephemeral": true`, "ephemeral is immutable"},
		{key, `"allowExtraDnsLabels": true`, "allowExtraDnsLabels is immutable"},
		{key, `"duration": "1h"`, "duration is immutable"},
		{expiring, `"duration": "1h"`, "duration is immutable"},
		{expiring, `"duration": null`, "duration is immutable"},
		{proxy, `"serviceAccountName": "other"`, admitted},
		{proxy, `"clusterName": "other"`, "clusterName is immutable"},
	} {
		patch := client.RawPatch(types.MergePatchType, []byte(`{"spec": {`+c.spec+`}}`))
		if err := checkOutcome(cluster.ClusterAdmin.Patch(f.ctx(), c.object, patch, client.DryRunAll), c.rejection); err != nil {
			t.Errorf("%s: %v", c.spec, err)
		}
	}
}
