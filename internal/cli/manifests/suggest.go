package manifests

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// unknownField describes the field at path, with the known one beside it that is nearest in spelling.
func unknownField(owner reflect.Type, path string) Problem {
	var known map[string]reflect.Type
	var name string
	for _, name = range segments(path) {
		for owner.Kind() == reflect.Pointer {
			owner = owner.Elem()
		}
		known = nil
		switch owner.Kind() {
		case reflect.Slice, reflect.Map:
			owner = owner.Elem()
		case reflect.Struct:
			known = jsonFields(owner)
			// A segment that is no field is the unknown one, or the rest of a map's key that has dots.
			if field := known[name]; field != nil {
				owner = field
			}
		}
	}
	return Problem{Field: path, Detail: "unknown field" + suggestion(name, slices.Sorted(maps.Keys(known))), Unknown: true}
}

func jsonFields(owner reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range owner.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct:
			maps.Copy(fields, jsonFields(field.Type))
		case name != "" && name != "-":
			fields[name] = field.Type
		}
	}
	return fields
}

// suggestion names the candidate that was probably meant, or all of them if none is close.
func suggestion(given string, candidates []string) string {
	if len(candidates) == 0 {
		return ""
	}
	apart := func(candidate string) int { return distance(strings.ToLower(given), strings.ToLower(candidate)) }
	nearest := slices.MinFunc(candidates, func(a, b string) int { return apart(a) - apart(b) })
	if apart(nearest) <= max(len(given), len(nearest))/2 {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return "; known here: " + strings.Join(candidates, ", ")
}

// distance counts the bytes to insert, delete or replace to turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
