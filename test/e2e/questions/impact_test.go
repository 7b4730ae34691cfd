package questions_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/check"
	"github.com/tenure-project/tenure/test/harness"
	"github.com/tenure-project/tenure/test/scenario"
)

// findingsOf runs a command, and returns the objects and messages of one rule's findings.
func findingsOf(t *testing.T, stdin string, rule check.Rule, args ...string) map[string]string {
	t.Helper()
	output, _ := run(t, cluster.ClusterAdmin, stdin, append(args, "-o", "json")...)
	var answer struct{ Impact, Findings []check.Finding }
	if err := json.Unmarshal([]byte(output), &answer); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	found := map[string]string{}
	for _, finding := range slices.Concat(answer.Impact, answer.Findings) {
		if finding.Rule == rule {
			found[finding.Name] = finding.Message
		}
	}
	return found
}

// drawWorkloads creates Deployments and Pods, and returns the Pod of each.
func drawWorkloads(t *testing.T, random *rand.Rand, namespace string) map[string]*corev1.Pod {
	t.Helper()
	pods := map[string]*corev1.Pod{}
	for i := range 8 {
		pod := harness.NewPod(namespace, []string{"cpu=100m", "cpu=900m", "memory=1Mi"}[random.IntN(3)])
		pod.Spec.Containers[0].Image = []string{"a.example/web:1", "a.example/web:latest", "b.example/web:1"}[random.IntN(3)]
		pod.Spec.HostPID, pod.Labels, pods[pod.Name] = random.IntN(4) == 0, map[string]string{"app": pod.Name}, pod
		if i%2 == 0 {
			cluster.Create(t, pod.DeepCopy())
			continue
		}
		cluster.Create(t, &appsv1.Deployment{ObjectMeta: *pod.ObjectMeta.DeepCopy(), Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: pod.Labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
		}})
	}
	return pods
}

func TestImpactAgreesWithDryRuns(t *testing.T) {
	policies := []string{
		"containerRegistries: {allowed: [a.example]}", "rules: [{enforce: {workloads: {registries: [{exp: ':latest$'}]}}}]",
		"limitRanges: {items: [{limits: [{type: Container, max: {cpu: 500m}}]}]}", "resourceQuotas: {items: [{hard: {requests.cpu: 100}}]}",
	}
	verdicts := map[bool]int{}
	for seed := *firstSeed; seed < *firstSeed+2**seedCount; seed++ {
		random := rand.New(rand.NewPCG(seed, 0))
		team := cluster.NewTeam(t, harness.WithSpec("isolation: {podSecurity: privileged}"))
		adopted := harness.NewNamespace(nil)
		cluster.Create(t, adopted)
		pods := map[string]*corev1.Pod{}
		for _, namespace := range []string{team.Namespace.Name, adopted.Name} {
			cluster.EnsureDefaultAccount(t, namespace)
			maps.Copy(pods, drawWorkloads(t, random, namespace))
		}
		spec := fmt.Sprintf("{isolation: {podSecurity: %s}, %s}", []string{"privileged", "baseline"}[random.IntN(2)], policies[seed%4])
		wanted := &v1beta2.Tenant{ObjectMeta: harness.Named(team.Tenant.Name), Spec: v1beta2.TenantSpec{Owners: team.Tenant.Spec.Owners}}
		harness.WithSpec(spec)(wanted)
		labelled := &corev1.Namespace{ObjectMeta: harness.Labelled(adopted.Name, map[string]string{v1beta2.TenantLabel: wanted.Name})}
		foreseen := findingsOf(t, scenario.Manifests(t, wanted, labelled), check.RefusedAtRestart, "diff", "-f", "-")

		cluster.EditTenant(t, team.Tenant, func() { team.Tenant.Spec = wanted.Spec })
		team.Adopt(t, adopted)
		reported := findingsOf(t, "", check.RefusedAtRestart, "check")
		for name, pod := range pods {
			pod.Name += "-next"
			harness.Eventually(t, func() error {
				denial := team.Owner.Create(t.Context(), pod.DeepCopy(), client.DryRunAll)
				if (denial != nil) != (foreseen[name] != "") || (denial != nil) != (reported[name] != "") {
					return fmt.Errorf("seed %d, %s: the dry run gives %w, diff %q and check %q", seed, spec, denial, foreseen[name], reported[name])
				}
				return nil
			})
			verdicts[foreseen[name] != ""]++
		}
	}
	if len(verdicts) < 2 {
		t.Errorf("want workloads that are refused and admitted, got %v", verdicts)
	}
}

func TestImpactOfAnAdoptionAndOfARefusedEdit(t *testing.T) {
	const limited = "{forceTenantPrefix: true, rules: [{quota: [{name: cpu, hard: {requests.cpu: %s}}]}]}"
	team := cluster.NewTeam(t, harness.WithSpec(fmt.Sprintf(limited, "1")))
	quota, adopted := team.Tenant.Name+"-cpu", harness.NewNamespace(nil)
	cluster.Create(t, adopted)
	for namespace, cpu := range map[string]string{team.Namespace.Name: "600m", adopted.Name: "750m"} {
		cluster.EnsureDefaultAccount(t, namespace)
		harness.Eventually(t, func() error { return cluster.Administrator.Create(t.Context(), harness.NewPod(namespace, "cpu="+cpu)) })
	}
	adoption := scenario.Manifests(t, &corev1.Namespace{ObjectMeta: harness.Labelled(adopted.Name, map[string]string{v1beta2.TenantLabel: team.Tenant.Name})})
	harness.WantContains(t, findingsOf(t, adoption, check.OverQuota, "diff", "-f", "-")[quota], "1350m of 1 requests.cpu", "(135%)")
	harness.WantEqual(t, findingsOf(t, adoption, check.TenantRules, "diff", "-f", "-"), map[string]string{})

	lowered := &v1beta2.Tenant{ObjectMeta: harness.Named(team.Tenant.Name), Spec: v1beta2.TenantSpec{Owners: team.Tenant.Spec.Owners}}
	harness.WithSpec(fmt.Sprintf(limited, "100m"))(lowered)
	const cause = "must not be below the 600m in use"
	harness.WantContains(t, findingsOf(t, scenario.Manifests(t, lowered), check.Admission, "diff", "-f", "-")[lowered.Name], cause)
	_, err := cluster.Administrator.KubectlApply(t, scenario.Manifests(t, lowered), "--dry-run=server")
	harness.WantEqual(t, err != nil, true)

	// The commands have only read.
	for _, event := range cluster.AuditLog(t) {
		if strings.HasPrefix(event.UserAgent, "tenure") && slices.Contains(event.User.Groups, "system:masters") && event.ObjectRef != nil &&
			!slices.Contains([]string{"get", "list"}, event.Verb) && !strings.HasSuffix(event.ObjectRef.Resource, "reviews") {
			t.Errorf("a command has sent %s %s", event.Verb, event.RequestURI)
		}
	}

	team.Adopt(t, adopted)
	harness.WantContains(t, findingsOf(t, "", check.OverQuota, "check")[quota], "(135%)")
	harness.WantEqual(t, findingsOf(t, adoption, check.TenantRules, "check", "-f", "-", "--tenant", team.Tenant.Name), map[string]string{})
	stuck := &v1beta2.GlobalTenantResource{ObjectMeta: harness.Named(harness.UniqueName("stuck"))}
	stuck.Spec.DependsOn, stuck.Spec.Resources = []v1beta2.LocalReference{{Name: "absent"}}, []v1beta2.ReplicationEntry{}
	cluster.Create(t, stuck)
	harness.Eventually(t, func() error {
		return harness.Contains(findingsOf(t, "", check.NotReady, "check")[stuck.Name], "is not Ready", "absent")
	})
	harness.Must(t, cluster.Administrator.Delete(t.Context(), stuck))
}
