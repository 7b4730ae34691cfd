package scenario

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

const allowedImage = "registry.example/web:1"

func podSpec(image string) corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: image, ImagePullPolicy: corev1.PullAlways}}}
}

// CompliantBody returns a ConfigMap, Pod or Service that no rule of any scenario denies, or nil for another resource.
func CompliantBody(resource, name string) client.Object {
	meta := compliant(metav1.ObjectMeta{Name: name})
	return map[string]client.Object{
		"configmaps": &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"changed": "true"}},
		"pods":       &corev1.Pod{ObjectMeta: meta, Spec: podSpec(allowedImage)},
		"services":   &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}},
	}[resource]
}

// candidateMeta returns metadata that some rules deny, and others admit with or without a warning.
func (s *Scenario) candidateMeta(namespace, name string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: name}
	meta = oneOf(s, meta, compliant(meta), compliant(meta))
	pairs := []string{"debug=on", "stage=test", "stage=", "team=db", "billing=1", "tier=a", "env=prod", "my.capsule.clastix.io/note=x"}
	for _, pair := range some(s, 0, 2, pairs...) {
		key, value, _ := strings.Cut(pair, "=")
		metav1.SetMetaDataLabel(&meta, key, value)
		metav1.SetMetaDataAnnotation(&meta, key, value)
	}
	return meta
}

// Candidates returns new objects for a Tenant, which it may admit or deny: one Namespace, and objects in the existing ones.
// There is only one Namespace because check counts each against the quota, while dry runs do not.
func (s *Scenario) Candidates(tenant *v1beta2.Tenant) []client.Object {
	namespace := &corev1.Namespace{ObjectMeta: s.candidateMeta("", oneOf(s, "", "", "", "x-")+tenant.Name+"-new")}
	metav1.SetMetaDataLabel(&namespace.ObjectMeta, v1beta2.TenantLabel, tenant.Name)
	objects := []client.Object{namespace}

	// A port of 0 is the API server's choice. A dry run chooses differently, which matters where only some ports are allowed.
	ports := []int32{30000, 30150, 30500}
	if !slices.ContainsFunc(tenant.Spec.Rules, allowsNodePorts) {
		ports = append(ports, 0, 0)
	}
	for _, member := range s.Members(tenant.Name) {
		for i := range 3 {
			meta := func() metav1.ObjectMeta { return s.candidateMeta(member.Name, fmt.Sprint("candidate-", i)) }
			pod := &corev1.Pod{ObjectMeta: meta(), Spec: podSpec(oneOf(s, allowedImage, allowedImage, "docker.io/nginx:1", "quay.io/web"))}
			pod.Spec.Containers[0].ImagePullPolicy = oneOf(s, "", corev1.PullAlways)
			service := &corev1.Service{ObjectMeta: meta(), Spec: corev1.ServiceSpec{
				Type: corev1.ServiceTypeNodePort, Ports: []corev1.ServicePort{{Port: 80, NodePort: oneOf(s, ports...)}},
			}}
			objects = append(objects, pod, service, &corev1.ConfigMap{ObjectMeta: meta()})
		}
		account := &corev1.ServiceAccount{ObjectMeta: s.candidateMeta(member.Name, "candidate")}
		for _, key := range some(s, 0, 1, v1beta2.OwnerPromotionLabel, v1beta2.RulePromotionLabel, v1beta2.ManagedByLabel) {
			metav1.SetMetaDataLabel(&account.ObjectMeta, key, oneOf(s, "true", v1beta2.ManagedByController))
		}
		objects = append(objects, account, &v1beta2.TenantResource{
			ObjectMeta: s.candidateMeta(member.Name, "candidate"),
			Spec:       v1beta2.TenantResourceSpec{ReplicationSpec: s.candidateReplication()},
		})
	}
	return objects
}

func allowsNodePorts(rule v1beta2.Rule) bool {
	return rule.Enforce != nil && rule.Enforce.Action == v1beta2.RuleActionAllow && rule.Enforce.Services != nil
}

func (s *Scenario) candidateReplication() v1beta2.ReplicationSpec {
	return parse[v1beta2.ReplicationSpec]("resources: [%s]", oneOf(s,
		`{rawItems: [{apiVersion: v1, kind: ConfigMap, metadata: {name: made}}]}`,
		`{rawItems: [{apiVersion: v1, kind: ConfigMap, metadata: {name: made}, data: {a: "{{ unknown }}"}}]}`,
		`{generators: [{template: "{{ if }}"}]}`))
}

// ClusterCandidates returns new cluster-scoped objects of Tenure's own kinds, both valid and invalid.
func (s *Scenario) ClusterCandidates() []client.Object {
	var objects []client.Object
	for i, rule := range []string{
		`{permissions: {bindings: [{clusterRoleName: view, subjects: [{kind: Group, name: auditors}]}]}}`,
		`{namespaceSelector: {matchLabels: {chosen: "yes"}}, enforce: {action: allow, services: {types: [LoadBalancer]}}}`,
		`{enforce: {action: allow, metadata: [{kinds: [ConfgMap], labels: {team: {required: true}}}]}}`,
		`{enforce: {action: allow, metadata: [{kinds: [Node], labels: {team: {required: true}}}]}}`,
		`{enforce: {action: allow, metadata: [{kinds: ["*"], labels: {team: {managed: web}}}]}}`,
		`{enforce: {action: deny, workloads: {registries: [{exp: "("}]}}}`,
		`{enforce: {action: deny, services: {nodePorts: {ports: [{from: 30100, to: 30000}]}}}}`,
		`{permissions: {promotions: [{selector: {matchLabels: {app: robot}}}]}}`,
	} {
		tenant := s.tenant(fmt.Sprint("candidate-", i))
		tenant.Spec.Rules = append(tenant.Spec.Rules, parse[v1beta2.Rule]("%s", rule))
		objects = append(objects, tenant)
	}
	account := v1beta2.Subject{Kind: v1beta2.ServiceAccountOwner, Name: "robot"}
	return append(objects,
		&v1beta2.TenantOwner{ObjectMeta: s.meta("", "candidate", nil), Spec: v1beta2.TenantOwnerSpec{
			Owner: s.owner(oneOf(s, s.user("gus"), account)),
		}},
		&v1beta1.GlobalProxySettings{ObjectMeta: s.meta("", "candidate", nil), Spec: v1beta1.GlobalProxySettingsSpec{
			Rules: []v1beta1.GlobalRule{{Subjects: s.subjects(2), ClusterResources: s.entries(1)}},
		}},
		&v1beta2.GlobalTenantResource{ObjectMeta: s.meta("", "candidate", nil), Spec: v1beta2.GlobalTenantResourceSpec{
			TenantSelector: s.tenantSelector(), ReplicationSpec: s.candidateReplication(),
		}},
	)
}
