package policies

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/test/harness"
)

var oneGibibyte = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}

func claim(spec string) *corev1.PersistentVolumeClaim {
	object := &corev1.PersistentVolumeClaim{Spec: harness.Parse[corev1.PersistentVolumeClaimSpec](spec)}
	object.Spec.AccessModes, object.Spec.Resources.Requests = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, oneGibibyte
	return object
}

// newVolume returns a volume whose class has its name, so that no claim of another test binds it.
func newVolume(labels pairs) *corev1.PersistentVolume {
	volume := harness.Parse[*corev1.PersistentVolume](`spec: {accessModes: [ReadWriteOnce],
		csi: {driver: disk.example.com, volumeHandle: disk}}`)
	volume.ObjectMeta = harness.Labelled(harness.UniqueName("volume"), labels)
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

func TestStorageClasses(t *testing.T) {
	t.Parallel()
	const reason = "ForbiddenStorageClass"
	other := &storagev1.StorageClass{ObjectMeta: harness.Named("other"), Provisioner: "example.com/disk"}
	cluster.Create(t, other, &storagev1.StorageClass{
		ObjectMeta: harness.Labelled("selected", pairs{"tier": "gold"}), Provisioner: "example.com/disk",
	})

	m := newTeam(t, `{storageClasses: {allowed: [absent], matchLabels: {tier: gold}}}`)
	harness.WantAdmitted(t, m, claim(`storageClassName: selected`))
	m.WantDenied(t, claim(`storageClassName: other`), reason, "spec.storageClassName", `"other"`, "absent", "tier=gold")

	harness.Must(t, cluster.ClusterAdmin.Edit(t, other, func() { other.Labels = pairs{"tier": "gold"} }))
	harness.WantAdmitted(t, m, claim(`storageClassName: other`))

	setSpec(t, m, `{storageClasses: {default: own, allowed: [absent]}}`)
	harness.WantEqual(t, harness.WantAdmitted(t, m, claim(`{}`)).Spec.StorageClassName, new("own"))
}

func TestAClaimSelectsOnlyItsTenantsVolumes(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `{}`)
	own := `{key: ` + harness.TenantLabel + `, operator: In, values: [` + m.Tenant.Name + `]}`
	harness.WantEqual(t, harness.WantAdmitted(t, m, claim(`{}`)).Spec.Selector, nil)

	handedOver, foreign, unlabelled := newVolume(pairs{harness.TenantLabel: m.Tenant.Name}), newVolume(pairs{harness.TenantLabel: "gas"}),
		newVolume(nil)
	cluster.Create(t, handedOver, foreign, unlabelled)
	for _, volume := range []*corev1.PersistentVolume{foreign, unlabelled, newVolume(nil)} {
		m.WantDenied(t, claimOf(volume), "CrossTenantReference", "spec.volumeName", volume.Name)
	}
	pending := harness.MustCreate(t, m, claim(`storageClassName: none`))
	harness.WantDenied(t, m.Owner.Edit(t, pending, func() { pending.Spec.VolumeName = foreign.Name }), "spec.volumeName")

	bound := harness.MustCreate(t, m, claimOf(handedOver))
	harness.WantEqual(t, bound.Spec.Selector, harness.Parse[*metav1.LabelSelector](`{matchExpressions: [`+own+`]}`))
	awaitBound(t, bound)
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), handedOver))
	harness.Must(t, m.Owner.Edit(t, bound, func() { bound.Labels = pairs{"still": "editable"} }))
	harness.Must(t, m.Owner.Delete(t.Context(), bound))
	cluster.AwaitGone(t, bound)
}

func awaitPhase(t *testing.T, volume *corev1.PersistentVolume, phase corev1.PersistentVolumePhase) {
	t.Helper()
	harness.AwaitValue(t, &cluster, volume, func() corev1.PersistentVolumePhase { return volume.Status.Phase }, phase)
}

func TestAVolumeStaysWithTheTenantThatBindsIt(t *testing.T) {
	t.Parallel()
	m, neighbour, volume := newTeam(t, `{}`), newTeam(t, `{}`), newVolume(nil)
	cluster.Create(t, &storagev1.StorageClass{ObjectMeta: harness.Named(volume.Name), Provisioner: "example.com/disk"}, volume)
	awaitPhase(t, volume, corev1.VolumeAvailable)
	first := harness.MustCreate(t, m, claim(`storageClassName: `+volume.Name))
	awaitBound(t, first)
	cluster.AwaitLabel(t, volume, harness.TenantLabel, m.Tenant.Name)
	// The binder's own update was never denied.
	harness.WantEqual(t, cluster.EventsAbout(t, first), nil)
	harness.Must(t, m.Owner.Delete(t.Context(), first))
	awaitPhase(t, volume, corev1.VolumeReleased)

	// This is how an administrator makes a retained volume usable again. The neighbour's claim is already waiting.
	foreign := harness.MustCreate(t, neighbour, claim(`storageClassName: `+volume.Name))
	harness.Must(t, cluster.ClusterAdmin.Edit(t, volume, func() { volume.Spec.ClaimRef = nil }))
	awaitPhase(t, volume, corev1.VolumeAvailable)
	later := harness.MustCreate(t, neighbour, claim(`storageClassName: `+volume.Name))
	for _, waiting := range []*corev1.PersistentVolumeClaim{foreign, later} {
		// The annotation hands the claim to its provisioner, which would refuse a selector.
		harness.AwaitValue(t, &cluster, waiting,
			func() string { return waiting.Annotations["volume.kubernetes.io/storage-provisioner"] }, "example.com/disk")
		harness.WantEqual(t, waiting.Spec.Selector, nil)
		harness.WantEqual(t, waiting.Spec.VolumeName, "")
	}

	own := harness.MustCreate(t, m, claim(`storageClassName: `+volume.Name))
	awaitBound(t, own)
	harness.WantEqual(t, own.Spec.VolumeName, volume.Name)
	cluster.AwaitLabel(t, volume, harness.TenantLabel, m.Tenant.Name)

	neighbour.Adopt(t, m.Namespace)
	cluster.AwaitLabel(t, volume, harness.TenantLabel, neighbour.Tenant.Name)
}

func TestTheSelectorOfAnOlderClaimIsLeftAlone(t *testing.T) {
	t.Parallel()
	plain := cluster.NewOutsider(t)
	older := harness.MustCreate(t, plain, claim(`{storageClassName: none, selector: {matchLabels: {disk: ssd}}}`))
	m := cluster.NewEmptyTeam(t).Adopt(t, plain.Namespace)
	harness.Must(t, m.Owner.Edit(t, older, func() { older.Labels = pairs{"still": "editable"} }))
	harness.WantEqual(t, older.Spec.Selector, &metav1.LabelSelector{MatchLabels: pairs{"disk": "ssd"}})
}

func TestAVolumeAndThenItsClaimAreRestored(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `{}`)
	admitted := harness.Race(t, 20, func(int) error {
		volume := newVolume(nil)
		volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: m.Namespace.Name, Name: volume.Name}
		restored := claimOf(volume)
		restored.Name = volume.Name
		return errors.Join(cluster.ClusterAdmin.Create(t.Context(), volume), m.Create(t, restored))
	})
	harness.WantEqual(t, admitted, 20)
}
