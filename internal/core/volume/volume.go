// Package volume keeps a PersistentVolume with the Tenant that its label names. It is pure: no client and no I/O.
//
// Kubernetes binds a claim to any free volume of its class, and only a claimRef keeps it from that. Denying the binding would
// not do, since it would try that volume for ever and provision none. So a Tenant's free volume has a claimRef that no claim can
// match, until a claim of that Tenant wants it.
package volume

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagevolume "k8s.io/component-helpers/storage/volume"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

const (
	// reservedNamespace is not a valid name for one.
	reservedNamespace = "tenure-project.github.io"
	// offered, as the fieldPath of a claimRef, tells Tenure's choice from an administrator's. Binding replaces the claimRef.
	offered = "tenure"
)

// TenantOf returns the name of a volume's Tenant, or "".
func TenantOf(volume *corev1.PersistentVolume) string { return volume.Labels[v1beta2.TenantLabel] }

// Reservation returns the claimRef of a Tenant's free volume.
func Reservation() *corev1.ObjectReference {
	return &corev1.ObjectReference{Namespace: reservedNamespace, Name: "reserved"}
}

// InCare reports whether a volume's claimRef is Tenure's to set.
func InCare(volume *corev1.PersistentVolume) bool {
	claim := volume.Spec.ClaimRef
	if claim == nil {
		return TenantOf(volume) != ""
	}
	return claim.Namespace == reservedNamespace || claim.FieldPath == offered && claim.UID == ""
}

// Assign returns the claimRef that each volume should have, by name. The volumes are InCare and all of one Tenant or of none,
// and the claims are that Tenant's.
func Assign(volumes []corev1.PersistentVolume, claims []corev1.PersistentVolumeClaim) map[string]*corev1.ObjectReference {
	assigned := map[string]*corev1.ObjectReference{}
	var free []*corev1.PersistentVolume
	for i := range volumes {
		assigned[volumes[i].Name] = nil
		if TenantOf(&volumes[i]) != "" {
			candidate := volumes[i].DeepCopy()
			candidate.Spec.ClaimRef, candidate.Status.Phase = nil, corev1.VolumeAvailable
			assigned[candidate.Name], free = Reservation(), append(free, candidate)
		}
	}
	slices.SortFunc(free, func(a, b *corev1.PersistentVolume) int { return cmp.Compare(a.Name, b.Name) })
	// A claim that names a volume comes before any that could take another.
	claims = slices.SortedFunc(slices.Values(claims), func(a, b corev1.PersistentVolumeClaim) int {
		return cmp.Or(cmp.Compare(b.Spec.VolumeName, a.Spec.VolumeName), a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for i := range claims {
		claim := &claims[i]
		chosen := match(claim, free)
		if chosen == nil {
			continue
		}
		reference := &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name}
		if claim.Spec.VolumeName == "" {
			// With the UID, Kubernetes would release the volume, and perhaps delete it, if the claim were served by another.
			reference.FieldPath = offered
		} else {
			reference.UID = claim.UID
		}
		assigned[chosen.Name] = reference
		free = slices.DeleteFunc(free, func(volume *corev1.PersistentVolume) bool { return volume == chosen })
	}
	return assigned
}

// match returns the volume that Kubernetes would bind a claim to, or nil.
func match(claim *corev1.PersistentVolumeClaim, free []*corev1.PersistentVolume) *corev1.PersistentVolume {
	name, wanted := claim.Spec.VolumeName, *claim
	candidates := slices.DeleteFunc(slices.Clone(free), func(volume *corev1.PersistentVolume) bool {
		return name != "" && volume.Name != name || !storagevolume.CheckAccessModes(claim, volume)
	})
	switch {
	case len(candidates) == 0 || claim.DeletionTimestamp != nil && name == "":
		return nil
	case name != "" && claim.Status.Phase != corev1.ClaimPending:
		// Its volume has lost the claimRef.
		return candidates[0]
	case name != "":
		wanted.Spec.Selector = nil
	}
	// The error is for an invalid selector, which matches nothing.
	found, _ := storagevolume.FindMatchingVolume(&wanted, candidates, nil, nil, false, true)
	return found
}
