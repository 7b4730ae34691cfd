package classic

import (
	"fmt"

	"github.com/tenure-project/tenure/internal/core/policy"
)

func deviceClasses(s source) policy.Checks {
	class := s.classes[policy.DeviceClasses]
	if class == nil {
		return nil
	}
	return onCreate(policy.Each("ForbiddenDeviceClass", deviceClassesOf, class.WhyDenied))
}

func deviceClassesOf(claim *policy.DeviceClaim) (values []policy.Value) {
	spec, path := claim.Spec.Devices, "spec"
	if template := claim.Spec.Spec.Devices; len(template.Requests) > 0 {
		spec, path = template, "spec.spec"
	}
	for i, request := range spec.Requests {
		at := fmt.Sprintf("%s.devices.requests[%d].", path, i)
		values = append(values, ifSet(at+"deviceClassName", request.DeviceClassName)...)
		values = append(values, ifSet(at+"exactly.deviceClassName", request.Exactly.DeviceClassName)...)
		for j, alternative := range request.FirstAvailable {
			values = append(values, ifSet(fmt.Sprintf("%sfirstAvailable[%d].deviceClassName", at, j), alternative.DeviceClassName)...)
		}
	}
	return values
}
