package plan

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
)

func declaredProxy() *v1alpha1.ClusterProxy {
	return &v1alpha1.ClusterProxy{ObjectMeta: object, Spec: v1alpha1.ClusterProxySpec{
		ClusterName: "prod", APIServer: "https://api.example", ServiceAccountName: "account", Replicas: new(int32(3)),
	}}
}

func TestExactlyOneProxyGetsAClusterName(t *testing.T) {
	later := metav1.NewTime(time.Unix(100, 0))
	for name, c := range map[string]struct {
		change                func(second *v1alpha1.ClusterProxy)
		firstWins, secondWins bool
	}{
		"another name":       {func(p *v1alpha1.ClusterProxy) { p.Spec.ClusterName = "test" }, true, true},
		"the older":          {func(p *v1alpha1.ClusterProxy) { p.CreationTimestamp = later }, true, false},
		"the holder":         {func(p *v1alpha1.ClusterProxy) { p.CreationTimestamp, p.Status.DNSLabel = later, DNSLabel(p) }, false, true},
		"in the same second": {func(*v1alpha1.ClusterProxy) {}, false, true},
	} {
		first, second := declaredProxy(), declaredProxy()
		second.UID = "another"
		c.change(second)
		all := []v1alpha1.ClusterProxy{*first, *second}
		equal(t, name, []bool{CheckClusterName(first, all) == nil, CheckClusterName(second, all) == nil}, []bool{c.firstWins, c.secondWins})
	}
}

func TestCheckKeyReady(t *testing.T) {
	for fault, change := range map[string]func(*v1alpha1.SetupKey){
		"":                    func(*v1alpha1.SetupKey) {},
		"Dependency: waiting": func(k *v1alpha1.SetupKey) { k.Status.Conditions = nil },
		"Dependency: waiting for the SetupKey demo to get": func(k *v1alpha1.SetupKey) { k.Status.AutoGroupIDs = []string{"1"} },
		"Dependency: the SetupKey demo is not Ready":       func(k *v1alpha1.SetupKey) { k.Status.Conditions[0].Status = metav1.ConditionUnknown },
		"Dependency: the SetupKey demo is being deleted":   func(k *v1alpha1.SetupKey) { k.DeletionTimestamp = new(metav1.Now()) },
	} {
		key := &v1alpha1.SetupKey{ObjectMeta: object}
		key.Status.AutoGroupIDs, key.Status.Conditions = []string{"2"}, []metav1.Condition{{Type: "Ready", Status: metav1.ConditionTrue}}
		change(key)
		fails(t, fault, CheckKeyReady(key, []string{"2"}), fault)
	}
}

func TestIdentityArgs(t *testing.T) {
	for _, c := range []struct {
		identity    v1alpha1.Identity
		args, fault string
	}{
		{},
		{identity: v1alpha1.Identity{Prefix: new("")}, args: "--netbird-prefix="},
		{
			identity: v1alpha1.Identity{
				Username: "email", IncludeAllGroup: true, Groups: references{local("made"), {Name: "dev"}}, SetupKeyGroups: references{{ID: "3"}},
				AllowedOrigins: []string{"https://a", "https://b"}, Refresh: "10s",
			},
			args: "--netbird-include-all-group --netbird-username=email --netbird-groups=1,2 --netbird-setup-key-groups=3 " +
				"--netbird-allowed-origins=https://a,https://b --netbird-refresh=10s",
		},
		// An empty allow-list would pass every group on.
		{identity: v1alpha1.Identity{Groups: references{{Name: "gone"}}}, fault: "Dependency: spec.identity.groups[0]"},
	} {
		args, err := IdentityArgs(c.identity, groups)
		equal(t, "args", strings.Join(args, " "), c.args)
		fails(t, c.args, err, c.fault)
	}
}

func TestCheckAvailable(t *testing.T) {
	deployment := &appsv1.Deployment{ObjectMeta: object}
	deployment.Status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentReplicaFailure, Message: "violates PodSecurity"}}
	fails(t, "none", CheckAvailable(deployment), "Unavailable: the Deployment demo has no available pod: violates PodSecurity")
	deployment.Status.AvailableReplicas = 1
	fails(t, "one", CheckAvailable(deployment), "")
}
