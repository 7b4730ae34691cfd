package policies

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/test/harness"
)

var oneGibibyte = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}

func claim(spec string) *corev1.PersistentVolumeClaim {
	object := &corev1.PersistentVolumeClaim{Spec: *parse[corev1.PersistentVolumeClaimSpec](spec)}
	object.Spec.AccessModes, object.Spec.Resources.Requests = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, oneGibibyte
	return object
}

// newVolume returns a volume whose class has its name, so that no claim of another test binds it.
func newVolume(labels pairs) *corev1.PersistentVolume {
	volume := parse[corev1.PersistentVolume](`spec: {accessModes: [ReadWriteOnce], csi: {driver: disk.example.com, volumeHandle: disk}}`)
	volume.ObjectMeta = labelled(harness.UniqueName("volume"), labels)
	volume.Spec.Capacity, volume.Spec.StorageClassName = oneGibibyte, volume.Name
	return volume
}

func claimOf(volume *corev1.PersistentVolume) *corev1.PersistentVolumeClaim {
	return claim(`{storageClassName: ` + volume.Name + `, volumeName: ` + volume.Name + `}`)
}

func awaitBound(t *testing.T, object *corev1.PersistentVolumeClaim) {
	t.Helper()
	harness.AwaitValue(t, &cluster, object, func() corev1.PersistentVolumeClaimPhase { return object.Status.Phase }, corev1.ClaimBound)
}

func awaitOwner(t *testing.T, volume *corev1.PersistentVolume, m team) {
	t.Helper()
	harness.AwaitValue(t, &cluster, volume, func() string { return volume.Labels[tenantLabel] }, m.tenant.Name)
}

func TestStorageClasses(t *testing.T) {
	t.Parallel()
	const reason = "ForbiddenStorageClass"
	other := &storagev1.StorageClass{ObjectMeta: harness.Named("other"), Provisioner: "example.com/disk"}
	install(t, other, &storagev1.StorageClass{ObjectMeta: labelled("selected", pairs{"tier": "gold"}), Provisioner: "example.com/disk"})

	m := newTeam(t, `{storageClasses: {allowed: [absent], matchLabels: {tier: gold}}}`)
	for _, name := range []string{"absent", "selected", `""`} {
		admits(t, m, claim(`storageClassName: `+name))
	}
	refuses(t, m, claim(`{}`), "MissingStorageClass", "spec.storageClassName", "absent")
	refuses(t, m, claim(`storageClassName: other`), reason, "spec.storageClassName", `"other"`, "absent", "tier=gold")
	annotated := claim(`storageClassName: selected`)
	annotated.Annotations = pairs{corev1.BetaStorageClassAnnotation: "other"}
	refuses(t, m, annotated, reason, corev1.BetaStorageClassAnnotation)

	harness.Must(t, cluster.ClusterAdmin.Edit(t, other, func() { other.Labels = pairs{"tier": "gold"} }))
	admits(t, m, claim(`storageClassName: other`))

	m.redeclare(t, `{storageClasses: {default: own, allowed: [absent]}}`)
	harness.WantEqual(t, admits(t, m, claim(`{}`)).Spec.StorageClassName, new("own"))
	harness.WantEqual(t, admits(t, m, claim(`storageClassName: absent`)).Spec.StorageClassName, new("absent"))
	refuses(t, m, claim(`storageClassName: unknown`), reason, `"unknown"`)
	refuses(t, m, claim(`storageClassName: ""`), reason)

	m.redeclare(t, `{storageClasses: {}}`)
	refuses(t, m, claim(`storageClassName: selected`), reason)
}

func TestAClaimSelectsOnlyItsTenantsVolumes(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `{}`)
	own := `{key: ` + tenantLabel + `, operator: In, values: [` + m.tenant.Name + `]}`
	harness.WantEqual(t, admits(t, m, claim(`{}`)).Spec.Selector, nil)
	for declared, want := range (pairs{
		`{}`: `{matchExpressions: [` + own + `]}`,
		`{matchLabels: {` + tenantLabel + `: gas}}`: `{matchExpressions: [` + own + `]}`,
		`{matchLabels: {disk: ssd}, matchExpressions: [{key: ` + tenantLabel + `, operator: DoesNotExist}, {key: zone, operator: Exists}]}`: `{
			matchLabels: {disk: ssd}, matchExpressions: [{key: zone, operator: Exists}, ` + own + `]}`,
	}) {
		harness.WantEqual(t, admits(t, m, claim(`selector: `+declared)).Spec.Selector, parse[metav1.LabelSelector](want))
	}

	handedOver, foreign, unlabelled := newVolume(pairs{tenantLabel: m.tenant.Name}), newVolume(pairs{tenantLabel: "gas"}), newVolume(nil)
	install(t, handedOver, foreign, unlabelled)
	for _, volume := range []*corev1.PersistentVolume{foreign, unlabelled, newVolume(nil)} {
		refuses(t, m, claimOf(volume), "CrossTenantReference", "spec.volumeName", volume.Name)
	}
	pending := create(t, m, claim(`storageClassName: none`))
	harness.WantDenied(t, m.user.Edit(t, pending, func() { pending.Spec.VolumeName = foreign.Name }), "spec.volumeName")

	bound := create(t, m, claimOf(handedOver))
	harness.WantEqual(t, bound.Spec.Selector, parse[metav1.LabelSelector](`{matchExpressions: [`+own+`]}`))
	awaitBound(t, bound)
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), handedOver))
	harness.Must(t, m.user.Edit(t, bound, func() { bound.Labels = pairs{"still": "editable"} }))
	harness.Must(t, m.user.Delete(t.Context(), bound))
	cluster.AwaitGone(t, bound)
}

func TestAVolumeGoesToTheTenantThatBindsIt(t *testing.T) {
	t.Parallel()
	m, neighbour := newTeam(t, `{}`), newTenant(t, `{}`)
	free, orphaned, taken := newVolume(nil), newVolume(pairs{tenantLabel: "gone"}), newVolume(pairs{tenantLabel: neighbour.tenant.Name})
	var claims []*corev1.PersistentVolumeClaim
	for _, volume := range []*corev1.PersistentVolume{free, orphaned, taken} {
		install(t, volume)
		harness.AwaitValue(t, &cluster, volume, func() corev1.PersistentVolumePhase { return volume.Status.Phase }, corev1.VolumeAvailable)
		claims = append(claims, create(t, m, claim(`storageClassName: `+volume.Name)))
		awaitOwner(t, volume, m)
	}
	awaitEvent(t, taken, "Warning Relabelled CrossTenantReference")
	harness.WantEqual(t, eventsAbout(t, free), nil)
	harness.WantEqual(t, eventsAbout(t, orphaned), nil)

	// The binder's own update was never refused.
	awaitBound(t, claims[0])
	harness.WantEqual(t, eventsAbout(t, claims[0]), nil)
	harness.Must(t, m.user.Delete(t.Context(), claims[0]))
	harness.AwaitValue(t, &cluster, free, func() corev1.PersistentVolumePhase { return free.Status.Phase }, corev1.VolumeReleased)
	harness.WantEqual(t, free.Labels[tenantLabel], m.tenant.Name)
}

func TestTheSelectorOfAnOlderClaimIsLeftAlone(t *testing.T) {
	t.Parallel()
	plain := outsider(t)
	older := create(t, plain, claim(`{storageClassName: none, selector: {matchLabels: {disk: ssd}}}`))
	m := newTenant(t, `{}`).adopt(t, plain.namespace)
	harness.Must(t, m.user.Edit(t, older, func() { older.Labels = pairs{"still": "editable"} }))
	harness.WantEqual(t, older.Spec.Selector, &metav1.LabelSelector{MatchLabels: pairs{"disk": "ssd"}})
}
