package budget

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// A controller retries a refused Pod under a new name, and admission does not learn of the refusal. Each retry would reserve
// anew, so a controller's reservations are bounded by the Pods that it lacks.

// ErrRetriedTooSoon means that the Pods which a controller lacks are all reserved.
var ErrRetriedTooSoon = fmt.Errorf("its earlier creates have not arrived, so something else may have refused them; "+
	"their reservations lapse within %s", quota.ReservationLifetime)

// podControllers has, by API version and kind, the resource and the field of its spec that says how many Pods it wants.
var podControllers = map[[2]string]struct{ group, resource, field string }{
	{"apps/v1", "ReplicaSet"}:       {"apps", "replicasets", "replicas"},
	{"v1", "ReplicationController"}: {"", "replicationcontrollers", "replicas"},
	{"batch/v1", "Job"}:             {"batch", "jobs", "parallelism"},
}

func (r Reservation) origin() (origin quota.Origin) {
	if r.Namespace != nil {
		origin.Namespace, origin.Tenant = r.Namespace.Name, tenancy.ReferenceOf(r.Namespace).Name
	}
	if owner := r.controller(); owner != nil {
		origin.Controller = owner.UID
	}
	return origin
}

// controller is nil but for the create of an object by one of the podControllers.
func (r Reservation) controller() *metav1.OwnerReference {
	if r.Write.Old != nil || r.Write.New == nil || r.Write.New.GetGenerateName() == "" || r.Namespace == nil {
		return nil
	}
	owner := metav1.GetControllerOfNoCopy(r.Write.New)
	if owner != nil && podControllers[[2]string{owner.APIVersion, owner.Kind}].field != "" {
		return owner
	}
	return nil
}

// CheckController takes the result of AddTo, and may return ErrRetriedTooSoon. It reads only if the controller has other
// reservations, and must then get the same objects as AddTo.
func (r Reservation) CheckController(ledger quota.Ledger, read func(Scope, []Target) ([]metav1.Object, error)) error {
	owner := r.controller()
	if owner == nil {
		return nil
	}
	origin := r.origin()
	pods := int64(ledger.Count(func(other quota.Origin) bool { return other == origin }))
	if pods == 1 {
		return nil
	}
	known := podControllers[[2]string{owner.APIVersion, owner.Kind}]
	found, err := read(Scope{Namespace: origin.Namespace}, []Target{{
		APIResource: metav1.APIResource{Group: known.group, Version: "v1", Name: known.resource, Kind: owner.Kind, Namespaced: true},
		Form:        Unstructured, Only: owner.Name,
	}})
	if err != nil || len(found) == 0 {
		return err
	}
	objects, err := read(r.Scope, r.Targets)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if other := metav1.GetControllerOfNoCopy(object); other != nil && other.UID == owner.UID && isActivePod(object) {
			pods++
		}
	}
	if wanted, _, _ := unstructured.NestedInt64(contentOf(found[0]).Object, "spec", known.field); pods > wanted {
		return ErrRetriedTooSoon
	}
	return nil
}

// isActivePod is false where the form has no phase, which only loosens the bound.
func isActivePod(object metav1.Object) bool {
	var phase string
	switch pod := object.(type) {
	case *corev1.Pod:
		phase = string(pod.Status.Phase)
	case *unstructured.Unstructured:
		phase, _, _ = unstructured.NestedString(pod.Object, "status", "phase")
	}
	return object.GetDeletionTimestamp() == nil && (phase == string(corev1.PodPending) || phase == string(corev1.PodRunning))
}
