// Package provenance says where each part of a Tenant's effective spec is written. It is pure: no client and no I/O.
package provenance

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/class"
)

// Spec is an effective spec with its origins.
type Spec struct {
	Tenant string             `json:"tenant"`
	Class  string             `json:"class,omitempty"`
	Spec   v1beta2.TenantSpec `json:"spec"`
	// Origins cover the spec without overlap.
	Origins []Origin `json:"origins"`
}

// Origin says that all under a Path of the effective spec is written at a Field of one object.
type Origin struct {
	Path  string `json:"path"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
	Field string `json:"field"`
}

// Of fails if the Tenant's class is missing or broken.
func Of(effective class.Effective) (*Spec, error) {
	if effective.Err != nil {
		return nil, fmt.Errorf("the Tenant %q has no effective spec: %w", effective.Tenant.Name, effective.Err)
	}
	spec := &Spec{Tenant: effective.Tenant.Name, Spec: effective.Tenant.Spec, Origins: []Origin{}}
	if effective.Class != nil {
		spec.Class = effective.Class.Name
	}
	encoded, err := json.Marshal(spec.Spec)
	for _, field := range partsOf(encoded) {
		spec.Origins = append(spec.Origins, originsOf(effective, "spec"+field.suffix, field.value)...)
	}
	return spec, err
}

// originsOf returns one origin if the value is written in one piece, and else those of its parts.
func originsOf(effective class.Effective, path string, value json.RawMessage) (origins []Origin) {
	field, inClass := effective.Origin(path)
	whole := Origin{Path: path, Kind: "Tenant", Name: effective.Tenant.Name, Field: field}
	if inClass {
		whole.Kind, whole.Name = class.Kind, effective.Class.Name
	}
	onePiece := true
	for _, part := range partsOf(value) {
		found := originsOf(effective, path+part.suffix, part.value)
		onePiece = onePiece && slices.Equal(found, []Origin{{path + part.suffix, whole.Kind, whole.Name, field + part.suffix}})
		origins = append(origins, found...)
	}
	if onePiece {
		return []Origin{whole}
	}
	return origins
}

type part struct {
	suffix string
	value  json.RawMessage
}

// partsOf returns the fields of an object or the items of a list. A scalar has none.
func partsOf(value json.RawMessage) (parts []part) {
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	if json.Unmarshal(value, &fields) == nil {
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			parts = append(parts, part{"." + key, fields[key]})
		}
	} else if json.Unmarshal(value, &items) == nil {
		for i, item := range items {
			parts = append(parts, part{fmt.Sprintf("[%d]", i), item})
		}
	}
	return parts
}
