package templating

import (
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"filippo.io/age"
	"github.com/BurntSushi/toml"
	sproutmaps "github.com/go-sprout/sprout/registry/maps"
	"github.com/google/uuid"
	"sigs.k8s.io/yaml"
)

func toToml(value any) string {
	if value == nil {
		return ""
	}
	text, err := toml.Marshal(value)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func fromToml(text string) map[string]any {
	table := map[string]any{}
	if err := toml.Unmarshal([]byte(text), &table); err != nil {
		table["Error"] = err.Error()
	}
	return table
}

func fromYAMLArray(text string) []any {
	list := []any{}
	if err := yaml.Unmarshal([]byte(text), &list); err != nil {
		return []any{err.Error()}
	}
	return list
}

func fromJSONArray(text string) []any {
	list := []any{}
	if err := json.Unmarshal([]byte(text), &list); err != nil {
		return []any{err.Error()}
	}
	return list
}

func deterministicUUID(parts ...string) string {
	trimmed := make([]string, len(parts))
	for i, part := range parts {
		trimmed[i] = strings.TrimSpace(part)
	}
	sum := sha256.Sum256([]byte(strings.Join(trimmed, "\x1f")))
	id := uuid.UUID(sum[:16])
	id[6], id[8] = id[6]&0x0f|0x50, id[8]&0x3f|0x80 // Version 5, and the variant of RFC 4122.
	return strings.ToUpper(id.String())
}

type ageKey struct{ Identity, Recipient string }

func generateAgeKey() (ageKey, error) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return ageKey{}, err
	}
	return ageKey{identity.String(), identity.Recipient().String()}, nil
}

func generateAgePQKey() (ageKey, error) {
	identity, err := age.GenerateHybridIdentity()
	if err != nil {
		return ageKey{}, err
	}
	return ageKey{identity.String(), identity.Recipient().String()}, nil
}

// sortedKeys and sortedValues replace functions whose order differs from call to call.
func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func sortedValues(dicts ...map[string]any) []any {
	values := []any{}
	for _, dict := range dicts {
		for _, key := range sortedKeys(dict) {
			values = append(values, dict[key])
		}
	}
	return values
}

// merging merges copies, since merging a map into one of its own parts would never end.
func merging(overwrite bool) func(map[string]any, ...map[string]any) (any, error) {
	return func(target map[string]any, sources ...map[string]any) (any, error) {
		copies := make([]map[string]any, len(sources))
		for i, source := range sources {
			copies[i] = deepCopy(source).(map[string]any)
		}
		if overwrite {
			return sproutmaps.NewRegistry().MergeOverwrite(target, copies...)
		}
		return sproutmaps.NewRegistry().Merge(target, copies...)
	}
}

// deepCopy copies all that a template can change.
func deepCopy(value any) any {
	switch value := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, item := range value {
			copied[key] = deepCopy(item)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = deepCopy(item)
		}
		return copied
	}
	return value
}
