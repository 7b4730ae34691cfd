package native

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiquota "k8s.io/apiserver/pkg/quota/v1"
	podresource "k8s.io/component-helpers/resource"

	"github.com/tenure-project/tenure/internal/core/quota"
)

// Charge returns what an object takes from the limits of a quota. A nil object takes nothing.
func Charge(spec *corev1.ResourceQuotaSpec, of schema.GroupResource, object metav1.Object, now time.Time) corev1.ResourceList {
	if object == nil || !InScope(spec, object) {
		return nil
	}
	return apiquota.Mask(Usage(of, object, now), apiquota.ResourceNames(spec.Hard))
}

// MissingRequirements names the capped amounts of CPU and memory that a Pod's containers leave open.
func MissingRequirements(spec *corev1.ResourceQuotaSpec, pod *corev1.Pod) (missing []string) {
	if !InScope(spec, pod) || podresource.IsPodLevelResourcesSet(pod) {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Hard)) {
		bare, isLimit := strings.CutPrefix(strings.TrimPrefix(string(name), corev1.DefaultResourceRequestsPrefix), limitsPrefix)
		if bare != string(corev1.ResourceCPU) && bare != string(corev1.ResourceMemory) {
			continue
		}
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			stated := container.Resources.Requests
			if isLimit {
				stated = container.Resources.Limits
			}
			if _, set := stated[corev1.ResourceName(bare)]; !set {
				missing = append(missing, fmt.Sprintf("%s of the container %q", name, container.Name))
			}
		}
	}
	return missing
}

// Predict returns the denial that the API server's own check of a ResourceQuota has in store for a
// write. That check follows the webhooks, so without this a doomed write would hold a reservation.
func Predict(stored *corev1.ResourceQuota, of schema.GroupResource, old, updated metav1.Object, now time.Time) error {
	inForce := stored.Spec
	inForce.Hard = stored.Status.Hard
	if pod, isPod := updated.(*corev1.Pod); isPod && old == nil {
		if missing := MissingRequirements(&inForce, pod); len(missing) > 0 {
			return fmt.Errorf("the Pod must state %s", strings.Join(missing, ", "))
		}
	}
	increase := quota.Increase(Charge(&inForce, of, old, now), Charge(&inForce, of, updated, now))
	for _, name := range slices.Sorted(maps.Keys(increase)) {
		if _, measured := stored.Status.Used[name]; !measured {
			return fmt.Errorf("%s has not been measured yet; try again shortly", name)
		}
	}
	return quota.Fit(increase, stored.Status.Used, inForce.Hard)
}
