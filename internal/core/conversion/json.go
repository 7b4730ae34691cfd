package conversion

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// Convert turns a Tenant in JSON into the given API version.
func Convert(encoded []byte, apiVersion string) ([]byte, error) {
	var head metav1.PartialObjectMetadata
	if err := utiljson.Unmarshal(encoded, &head); err != nil {
		return nil, fmt.Errorf("decoding the object: %w", err)
	}
	older, newer := v1beta1.GroupVersion.String(), v1beta2.GroupVersion.String()
	switch route := [3]string{head.Kind, head.APIVersion, apiVersion}; route {
	case [3]string{Kind, newer, older}:
		return json.Marshal(downgrade(encoded, head.ObjectMeta))
	case [3]string{Kind, older, newer}:
		converted, err := upgrade(encoded)
		if err != nil {
			return nil, fmt.Errorf("the Tenant %q cannot be converted to v1beta2: %w", head.Name, err)
		}
		return converted, nil
	}
	return nil, fmt.Errorf("there is no conversion of the kind %q from %q to %q", head.Kind, head.APIVersion, apiVersion)
}

func upgrade(encoded []byte) ([]byte, error) {
	var old v1beta1.Tenant
	if err := utiljson.Unmarshal(encoded, &old); err != nil {
		return nil, err
	}
	tenant, errs := ToV1beta2(&old)
	if len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	return json.Marshal(tenant)
}

// downgrade marks a Tenant as unreadable if it fits the schema but not its Go type. An error would fail every list.
func downgrade(encoded []byte, head metav1.ObjectMeta) *v1beta1.Tenant {
	var tenant v1beta2.Tenant
	if err := utiljson.Unmarshal(encoded, &tenant); err != nil {
		preserved := &v1beta1.Preserved{Unreadable: err.Error()}
		return &v1beta1.Tenant{TypeMeta: typeIn(v1beta1.GroupVersion), ObjectMeta: head, Preserved: preserved}
	}
	return ToV1beta1(&tenant)
}
