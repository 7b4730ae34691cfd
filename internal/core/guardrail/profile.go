// Package guardrail spells all that limits one namespace in a single way, however it was declared, so that two versions can be
// compared and either can be read. It is pure: no client and no I/O.
package guardrail

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Area is the kind of limit.
type Area string

// The areas.
const (
	Policy    Area = "guardrail"
	Isolation Area = "isolation"
	Budget    Area = "budget"
	Generated Area = "generated"
)

// Direction says which way a difference goes.
type Direction string

// The directions.
const (
	Loosens  Direction = "loosens"
	Tightens Direction = "tightens"
	// Changes is for a difference that may do either.
	Changes Direction = "changes"
)

func (d Direction) reversed() Direction {
	return map[Direction]Direction{Loosens: Tightens, Tightens: Loosens, Changes: Changes}[d]
}

// Difference is one way in which two profiles differ, as a sentence.
type Difference struct {
	Area      Area
	Direction Direction
	Text      string
	// Field is where the Tenant declares it. Source names another object instead. Both may be empty.
	Field, Source string
}

// Profile holds the limits of a namespace, or those of the whole cluster. The zero value has none.
type Profile struct {
	// items are in the order in which they decide, so that a later one wins.
	items    []item
	settings map[string]setting

	// What is added gets this origin.
	origin
}

type origin struct {
	area          Area
	field, source string
}

func (o origin) difference(direction Direction, text string) Difference {
	return Difference{Area: o.area, Direction: direction, Text: text, Field: o.field, Source: o.source}
}

// setting is a statement that holds or not, or a subject with a value.
type setting struct {
	origin

	// A statement reads "head now tail". A subject has only a head.
	head, tail, value string
	// appearing is the direction in which it goes when it is new.
	appearing Direction
	// looseness orders the values, if they have an order.
	looseness *resource.Quantity
}

func (p *Profile) put(s setting) {
	if p.settings == nil {
		p.settings = map[string]setting{}
	}
	s.origin = p.origin
	key := s.head + " " + s.tail
	if other, set := p.settings[key]; !set || s.looseness == nil || s.looseness.Cmp(*other.looseness) < 0 {
		p.settings[key] = s
	}
}

func (p *Profile) permit(holds bool, head, tail string) {
	if holds {
		p.put(setting{head: head, tail: tail, appearing: Loosens})
	}
}

func (p *Profile) restrict(holds bool, head, tail string) {
	if holds {
		p.put(setting{head: head, tail: tail, appearing: Tightens})
	}
}

// value sets a subject whose values have no order, unless the value is "".
func (p *Profile) value(subject, value string) {
	if value != "" {
		p.put(setting{head: subject, value: value, appearing: Changes})
	}
}

// limit keeps the lowest amount of a subject.
func (p *Profile) limit(subject string, amount resource.Quantity) {
	p.put(setting{head: subject, value: amount.String(), appearing: Tightens, looseness: new(amount.DeepCopy())})
}

// Compare returns the differences, sorted.
func Compare(old, updated *Profile) []Difference {
	differences := compareItems(old.items, updated.items)
	for key, after := range updated.settings {
		switch before, had := old.settings[key]; {
		case !had && after.tail != "":
			differences = append(differences, after.difference(after.appearing, after.head+" now "+after.tail))
		case !had:
			differences = append(differences, after.difference(after.appearing, after.head+" is now "+after.value))
		default:
			if direction := after.since(before); direction != "" {
				differences = append(differences, after.difference(direction, after.head+" goes from "+before.value+" to "+after.value))
			}
		}
	}
	for key, before := range old.settings {
		if _, kept := updated.settings[key]; kept {
			continue
		}
		text := before.head + " no longer " + before.tail
		if before.tail == "" {
			text = before.head + " is removed; it was " + before.value
		}
		differences = append(differences, before.difference(before.appearing.reversed(), text))
	}
	slices.SortFunc(differences, func(a, b Difference) int { return cmp.Or(cmp.Compare(a.Area, b.Area), cmp.Compare(a.Text, b.Text)) })
	return slices.Compact(differences)
}

// since returns "" if the value is the same.
func (s setting) since(before setting) Direction {
	if s.looseness != nil {
		return map[int]Direction{1: Loosens, -1: Tightens}[s.looseness.Cmp(*before.looseness)]
	} else if s.value != before.value {
		return Changes
	}
	return ""
}

func (s setting) String() string {
	if s.tail == "" {
		return s.head + " is " + s.value
	}
	return s.head + " " + s.tail
}

// Describe returns a sentence for each limit of the areas, sorted.
func (p *Profile) Describe(areas ...Area) (sentences []string) {
	for _, s := range p.settings {
		if slices.Contains(areas, s.area) {
			sentences = append(sentences, s.String())
		}
	}
	for key, items := range listsOf(p.items) {
		if slices.Contains(areas, items[0].area) {
			sentences = append(sentences, key.describe(items))
		}
	}
	slices.Sort(sentences)
	return sentences
}

// Exceptions returns what the profile allows beyond the default isolation.
func (p *Profile) Exceptions() (differences []Difference) {
	for _, key := range slices.Sorted(maps.Keys(p.settings)) {
		if s := p.settings[key]; s.area == Isolation && (s.appearing == Loosens || s.value == "privileged") {
			differences = append(differences, s.difference(Loosens, s.String()))
		}
	}
	return differences
}

func sortedJoin(texts []string, separator string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(texts))), separator)
}
