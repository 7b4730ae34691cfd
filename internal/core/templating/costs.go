package templating

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tenure-project/tenure/internal/core/weight"
)

// cost estimates, before a call, the work of a function that can turn a small input into a large output. An
// argument of the wrong type counts as nothing, since the call then fails.
type cost func(arguments []any) float64

func argument[T any](arguments []any, i int) (value T) {
	if i < len(arguments) {
		value, _ = arguments[i].(T)
	}
	return value
}

func count(arguments []any) float64 { return math.Abs(float64(argument[int](arguments, 0))) }

func items(arguments []any) float64 { return count(arguments) * bytesPerItem }

func repetition(arguments []any) float64 {
	return count(arguments) * float64(len(argument[string](arguments, 1)))
}

func indentation(arguments []any) float64 {
	return count(arguments) * float64(1+strings.Count(argument[string](arguments, 1), "\n"))
}

func replacement(arguments []any) float64 {
	matches := strings.Count(argument[string](arguments, 2), argument[string](arguments, 0))
	return float64(matches) * float64(len(argument[string](arguments, 1)))
}

// product is for functions that can combine each part of one argument with all of another.
func product(arguments []any) float64 {
	sizes := []int{1, 1}
	for _, value := range arguments {
		sizes = append(sizes, sizeOf(value))
	}
	slices.Sort(sizes)
	return float64(sizes[len(sizes)-1]) * float64(sizes[len(sizes)-2])
}

func steppedRange(arguments []any) float64 {
	return span(argument[int](arguments, 0), argument[int](arguments, 1), argument[int](arguments, 2))
}

func sequence(arguments []any) float64 {
	if len(arguments) == 3 {
		return span(argument[int](arguments, 0), argument[int](arguments, 2), argument[int](arguments, 1))
	}
	return span(argument[int](arguments, 0), argument[int](arguments, 1), 1)
}

func span(from, to, step int) float64 {
	start, end, stride := float64(from), float64(to), max(1, math.Abs(float64(step)))
	// Near the ends of int, the counter would wrap around and never arrive.
	if max(math.Abs(start), math.Abs(end), stride) > math.MaxInt/4 {
		return math.Inf(1)
	}
	return math.Abs(end-start) / stride * bytesPerItem
}

var (
	formatVerb = regexp.MustCompile(`%[^a-zA-Z%]*`)
	verbWidth  = regexp.MustCompile(`\*|\d+`)
)

func formatting(arguments []any) float64 {
	const widest = 1e6 // What package fmt accepts.
	verbs := formatVerb.FindAllString(argument[string](arguments, 0), -1)
	work := float64(len(verbs)) * float64(sizeOf(arguments))
	for _, verb := range verbs {
		for _, digits := range verbWidth.FindAllString(verb, -1) {
			width, err := strconv.ParseFloat(digits, 64)
			if err != nil {
				width = widest
			}
			// A width applies to each item of a list.
			work += width * float64(sizeOf(arguments[1:])/bytesPerItem)
		}
	}
	return work
}

// nesting is for a parser that recurses, and copies the path so far at each level.
func nesting(arguments []any) float64 {
	text := argument[string](arguments, 0)
	return float64(len(text)) * float64(strings.Count(text, "[")+strings.Count(text, "{")+strings.Count(text, ".")) / bytesPerItem
}

// slow allows a handful of calls that make keys or stretch passwords.
func slow([]any) float64 { return slowWork }

const slowWork = maxWork / 8

// matching is for a function whose first argument is a regular expression.
func matching(arguments []any) float64 {
	const perInstruction = 40
	return product(arguments) + perInstruction*float64(weight.OfPattern(argument[string](arguments, 0)))
}

// parsing is for YAML, whose aliases and small values decode to far more than their text.
func parsing(arguments []any) float64 {
	const perValue = 256
	document := weight.OfYAML(argument[string](arguments, 0))
	return float64(document.Values)*perValue + float64(document.TextBytes)
}
