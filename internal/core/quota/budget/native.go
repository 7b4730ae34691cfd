package budget

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/quota/native"
)

// nativeEvaluator measures one resource, for the limits of a ResourceQuota spec that it takes from.
type nativeEvaluator struct {
	oneResource
	sharedQuota
	spec *corev1.ResourceQuotaSpec
}

func nativeForm(resource schema.GroupResource) Form {
	if native.ReadsContent(resource) {
		return Typed
	}
	return Metadata
}

func (m nativeEvaluator) Charge(write Write, now time.Time) (Charge, error) {
	// On other updates, this would wedge the Pods that are older than the quota.
	if pod, isPod := write.New.(*corev1.Pod); isPod && (write.Old == nil || write.Resizes) {
		if missing := native.MissingRequirements(m.spec, pod); len(missing) > 0 {
			return Charge{}, fmt.Errorf("it must state %s", strings.Join(missing, ", "))
		}
	}
	amounts := native.Charge(m.spec, m.resource, write.New, now)
	return Charge{Amounts: amounts, Grows: len(quota.Increase(native.Charge(m.spec, m.resource, write.Old, now), amounts)) > 0}, nil
}

func (m nativeEvaluator) Tally(objects []metav1.Object, now time.Time) (quota.Stored, error) {
	stored := quota.Stored{}
	for _, object := range objects {
		stored[m.Key(object)] = usageOf(object, native.Charge(m.spec, m.resource, object, now))
	}
	return stored, nil
}
