package policies

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func withAdditionalMetadata(metadata string) string {
	return `{podOptions: {additionalMetadata: ` + metadata + `}, serviceOptions: {additionalMetadata: ` + metadata + `}}`
}

// awaitMetadata waits until the object has at least these entries.
func awaitMetadata(t *testing.T, object client.Object, wantLabels, wantAnnotations pairs) {
	t.Helper()
	harness.Eventually(t, func() error {
		harness.Must(t, cluster.Refresh(t, object))
		return harness.Equal(
			[]pairs{object.GetLabels(), object.GetAnnotations()},
			[]pairs{labels.Merge(object.GetLabels(), wantLabels), labels.Merge(object.GetAnnotations(), wantAnnotations)})
	})
}

// sliceOf waits for the EndpointSlice that Kubernetes makes for a Service.
func sliceOf(t *testing.T, owner *corev1.Service) *discoveryv1.EndpointSlice {
	t.Helper()
	var found discoveryv1.EndpointSliceList
	harness.Eventually(t, func() error {
		harness.Must(t, cluster.ClusterAdmin.List(t.Context(), &found, client.InNamespace(owner.Namespace),
			client.MatchingLabels{discoveryv1.LabelServiceName: owner.Name}))
		return harness.Equal(len(found.Items), 1)
	})
	return &found.Items[0]
}

func TestAdditionalMetadataIsEnforced(t *testing.T) {
	t.Parallel()
	m, plain := newTeam(t, `{}`), cluster.NewOutsider(t)
	own := metav1.ObjectMeta{Labels: pairs{"own": "kept", "zone": "outer"}}
	selecting, elsewhere := harness.MustCreate(t, m, service(`selector: {app: none}`)), harness.MustCreate(t, plain, pod(`{}`))
	older := []client.Object{
		harness.MustCreate(t, m, &corev1.Pod{ObjectMeta: *own.DeepCopy(), Spec: pod(`{}`).Spec}),
		harness.MustCreate(t, m.As(cluster.ClusterAdmin),
			&discoveryv1.EndpointSlice{ObjectMeta: *own.DeepCopy(), AddressType: discoveryv1.AddressTypeIPv4}),
		selecting, sliceOf(t, selecting),
	}

	setSpec(t, m, withAdditionalMetadata(`{labels: {zone: inner, empty: ""}, annotations: {note: "{{ tenant.name }}"}}`))
	wantLabels, wantAnnotations := pairs{"zone": "inner", "empty": ""}, pairs{"note": "{{ tenant.name }}"}
	for _, object := range []client.Object{harness.WantAdmitted(t, m, pod(`{}`)), harness.WantAdmitted(t, m, service(`{}`))} {
		harness.WantEqual(t, object.GetLabels(), wantLabels)
		harness.WantEqual(t, object.GetAnnotations(), wantAnnotations)
	}
	for _, object := range older {
		awaitMetadata(t, object, wantLabels, wantAnnotations)
		harness.Must(t, cluster.ClusterAdmin.Edit(t, object, func() {
			delete(object.GetLabels(), "empty")
			object.GetAnnotations()["note"] = "tampered"
		}))
		awaitMetadata(t, object, wantLabels, wantAnnotations)
	}
	harness.WantEqual(t, older[0].GetLabels()["own"]+" "+older[1].GetLabels()["own"], "kept kept")

	setSpec(t, m, withAdditionalMetadata(`{labels: {later: added}}`))
	for _, object := range older[:3] {
		awaitMetadata(t, object, labels.Merge(wantLabels, pairs{"later": "added"}), wantAnnotations)
	}
	// Kubernetes rewrites its own slice when the Service changes, and keeps no annotation.
	awaitMetadata(t, older[3], labels.Merge(wantLabels, pairs{"later": "added"}), nil)

	harness.Must(t, cluster.Refresh(t, elsewhere))
	harness.WantEqual(t, elsewhere.Labels, nil)
	m.Adopt(t, plain.Namespace)
	awaitMetadata(t, elsewhere, pairs{"later": "added"}, nil)
}

func TestAMirroredEndpointSliceIsLeftToKubernetes(t *testing.T) {
	t.Parallel()
	m := newTeam(t, withAdditionalMetadata(`{labels: {zone: inner}, annotations: {note: a}}`))
	external := harness.MustCreate(t, m, service(`{}`))
	harness.MustCreate(t, m.As(cluster.ClusterAdmin), custom("v1", "Endpoints",
		`metadata: {name: `+external.Name+`}, subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]`))
	mirrored := sliceOf(t, external)
	version := mirrored.ResourceVersion
	// The metadata on a later slice shows that the controller has seen the mirrored one.
	later := harness.MustCreate(t, m.As(cluster.ClusterAdmin), &discoveryv1.EndpointSlice{AddressType: discoveryv1.AddressTypeIPv4})
	awaitMetadata(t, later, pairs{"zone": "inner"}, pairs{"note": "a"})
	harness.WantEqual(t, mirrored.Annotations["note"], "")
	harness.Consistently(t, func() error {
		harness.Must(t, cluster.Refresh(t, mirrored))
		return harness.Equal(mirrored.ResourceVersion, version)
	})
}

// It runs alone, since it restarts the managers.
func TestLabelObjectsAndOutage(t *testing.T) {
	m := newTeam(t, `{serviceOptions: {forbiddenLabels: {deniedRegex: capsule}}}`)
	tenantLabels := pairs{"capsule.clastix.io/managed-by": m.Tenant.Name, "projectcapsule.dev/tenant": m.Tenant.Name}
	older, plain := harness.MustCreate(t, m, &corev1.ConfigMap{}), cluster.NewOutsider(t)
	harness.WantEqual(t, older.Labels, nil)
	harness.WantEqual(t, harness.WantAdmitted(t, m, pod(`{}`)).Labels, nil)

	volume := newVolume(nil)
	volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: m.Namespace.Name, Name: "data"}
	outage := func() {
		harness.WantAdmitted(t, plain, pod(`{}`))
		harness.WantEqual(t, harness.WantAdmitted(t, m, &corev1.ConfigMap{}).Labels, nil)
		for _, object := range []client.Object{service(`{}`), claim(`{}`), ingress()} {
			harness.WantContains(t, fmt.Sprint(m.Create(t, object)), "failed calling webhook")
		}
	}
	cluster.RestartManagers(t, func() {
		outage()
		cluster.Create(t, volume)
	}, "--label-objects")
	defer func() {
		cluster.RestartManagers(t, outage)
		awaitCalls(t, m, &corev1.ConfigMap{}, calls{})
	}()
	cluster.AwaitLabel(t, volume, harness.TenantLabel, m.Tenant.Name)

	awaitCalls(t, m, &corev1.ConfigMap{}, calls{Mutating: 1})
	awaitCalls(t, m, pod(`{}`), calls{Mutating: 1})
	forged := &corev1.Secret{ObjectMeta: harness.Labelled("", pairs{"projectcapsule.dev/tenant": "gas"})}
	for _, object := range []client.Object{forged, pod(`{}`), service(`{}`), claim(`{}`)} {
		harness.WantEqual(t, harness.WantAdmitted(t, m, object).GetLabels(), tenantLabels)
	}
	deployment := deploymentOf(goodImage)
	template := deployment.Spec.Template.DeepCopy()
	harness.WantEqual(t, harness.WantAdmitted(t, m, deployment).Labels, tenantLabels)
	harness.WantEqual(t, deployment.Spec.Template.Labels, template.Labels)
	harness.WantEqual(t, harness.WantAdmitted(t, plain, &corev1.ConfigMap{}).Labels, nil)
	harness.WantEqual(t, harness.WantAdmitted(t, m.As(cluster.ClusterAdmin),
		&corev1.Event{InvolvedObject: corev1.ObjectReference{Namespace: m.Namespace.Name}}).Labels, nil)

	harness.Must(t, cluster.Refresh(t, older))
	harness.WantEqual(t, older.Labels, nil)
	harness.Must(t, m.Owner.Edit(t, older, func() { older.Data = pairs{"a": "b"} }))
	harness.WantEqual(t, older.Labels, tenantLabels)
}

// It runs alone, since it changes the configuration.
func TestNodeMetadata(t *testing.T) {
	node := &corev1.Node{ObjectMeta: harness.Labelled(harness.UniqueName("node"), pairs{"pool": "shared"})}
	cluster.Create(t, node)
	// RBAC lets this tenant user do anything.
	user := cluster.TenantUser(t, "system:masters")
	harness.Must(t, user.Edit(t, node, func() { node.Labels["pool"] = "unguarded" }))

	cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) {
		spec.NodeMetadata = harness.Parse[*v1beta2.NodeMetadata](`{forbiddenLabels: {denied: [pool, zone]},
			forbiddenAnnotations: {deniedRegex: '^cloud\.io/'}}`)
	})
	harness.Eventually(t, func() error {
		return harness.Denied(user.Edit(t, node, func() { node.Labels["pool"] = harness.UniqueName("own") }), "metadata.labels[pool]")
	})
	harness.WantDenied(t, user.Edit(t, node, func() { node.Labels["zone"] = "a" }), "metadata.labels[zone]")
	harness.WantDenied(t, user.Edit(t, node, func() { delete(node.Labels, "pool") }), "metadata.labels[pool]")
	harness.WantDenied(t, user.Edit(t, node, func() { metav1.SetMetaDataAnnotation(&node.ObjectMeta, "cloud.io/id", "a") }),
		"metadata.annotations[cloud.io/id]")
	cluster.AwaitEvent(t, node, "Warning ValidationDenied ForbiddenLabel")
	cluster.AwaitEvent(t, node, "Warning ValidationDenied ForbiddenAnnotation")
	harness.Must(t, user.Edit(t, node, func() { node.Labels["other"], node.Spec.Unschedulable = "pool", true }))

	throughStatus := func(caller *harness.User, key string) error {
		patch := fmt.Appendf(nil, `{"metadata": {"labels": {%q: %q}}}`, key, harness.UniqueName("value"))
		return caller.Status().Patch(t.Context(), node, client.RawPatch(client.Merge.Type(), patch))
	}
	harness.WantDenied(t, throughStatus(user, "pool"), "metadata.labels[pool]")
	harness.Must(t, throughStatus(user, "other"))
	harness.Must(t, throughStatus(cluster.ClusterAdmin, "pool"))
	harness.Must(t, throughStatus(cluster.Administrator, "pool"))

	kubelet := cluster.User(t, "system:node:"+node.Name, "system:nodes", "system:masters")
	harness.Eventually(t, func() error {
		return harness.Equal(callsOf(t, func() { harness.Must(t, throughStatus(kubelet, "pool")) }), calls{})
	})
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), node))
}
