package guardrail

import (
	"fmt"
	"slices"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

const (
	allow = v1beta2.RuleActionAllow
	deny  = v1beta2.RuleActionDeny
	audit = v1beta2.RuleActionAudit
)

// list names an allow, deny or audit list.
type list struct {
	// topic is the kind of value, such as "registry". scope narrows it to some callers or objects, and is "" for all.
	topic, scope string
	action       v1beta2.RuleAction
}

// item is one entry of a list. With an empty entry, it says only that the list exists.
type item struct {
	origin
	list
	entry

	// family joins the topics that one pattern can span, and wild says that this topic is such a pattern.
	family string
	wild   bool
	// classic says that a field of the Tenant declares it, which no rule can overrule.
	classic bool
	// shares says that what the list allows may also be taken from other Tenants.
	shares bool
}

func (p *Profile) add(like item, entries ...entry) {
	like.origin = p.origin
	if like.action == allow && len(entries) == 0 {
		entries = []entry{{}}
	}
	for _, like.entry = range entries {
		p.items = append(p.items, like)
	}
}

func listsOf(items []item) map[list][]item {
	lists := map[list][]item{}
	for _, i := range items {
		lists[i.list] = append(lists[i.list], i)
	}
	return lists
}

func (l list) subject() string { return l.topic + l.scope }

func (l list) describe(items []item) string {
	verb := map[v1beta2.RuleAction]string{allow: "must be one of", deny: "may not be", audit: "is audited if it is"}[l.action]
	return fmt.Sprintf("the %s %s: %s", l.subject(), verb, textsOf(items))
}

func textsOf(items []item) string {
	var texts []string
	for _, i := range items {
		if i.text != "" {
			texts = append(texts, i.text)
		}
	}
	if len(texts) == 0 {
		return "none"
	}
	return sortedJoin(texts, ", ")
}

// related reports whether two items can be about the same value.
func (i item) related(other item) bool {
	return i.topic == other.topic || i.family != "" && i.family == other.family && (i.wild || other.wild)
}

// side is the items of one profile.
type side struct {
	items []item
	lists map[list][]item
}

// inForce returns the items that count within a list's scope.
func (s side) inForce(l list) []item {
	if l.scope == "" {
		return s.lists[l]
	}
	return slices.Concat(s.lists[l], s.lists[list{l.topic, "", l.action}])
}

func compareItems(old, updated []item) []Difference {
	old, updated = separateClassic(old, old, updated), separateClassic(updated, old, updated)
	before, after := side{old, listsOf(old)}, side{updated, listsOf(updated)}
	return slices.Concat(after.beyond(before, arriving), before.beyond(after, leaving))
}

// separateClassic gives a field of the Tenant a topic of its own where rules have that topic too, since both must then pass.
// Otherwise they share it, so that moving from one to the other is no change.
func separateClassic(items []item, sides ...[]item) []item {
	items = slices.Clone(items)
	for i, own := range items {
		if own.classic && slices.ContainsFunc(sides, func(all []item) bool {
			has := func(classic bool) bool {
				return slices.ContainsFunc(all, func(other item) bool { return other.topic == own.topic && other.classic == classic })
			}
			return has(true) && has(false)
		}) {
			items[i].scope, items[i].topic = "", own.topic+" under "+own.field
		}
	}
	return items
}

// wording has the sentences for items that arrive, or for those that leave.
type wording struct {
	reversed                   bool
	wholeList, takesPrecedence string
	entries                    map[v1beta2.RuleAction]string
}

var (
	arriving = wording{
		wholeList: "the %s must now be one of: %s", takesPrecedence: "for the %s, the rule to %s %s now wins over that to %s %s",
		entries: map[v1beta2.RuleAction]string{
			allow: "the %s may now also be: %s", deny: "the %s may no longer be: %s", audit: "the %s is now audited if it is: %s",
		},
	}
	leaving = wording{
		reversed:        true,
		wholeList:       "any %s is now allowed; it had to be one of: %s",
		takesPrecedence: "for the %s, the rule to %s %s no longer overrules that to %s %s",
		entries: map[v1beta2.RuleAction]string{
			allow: "the %s may no longer be: %s", deny: "the %s is no longer denied if it is: %s", audit: "the %s is no longer audited if it is: %s",
		},
	}
)

func (w wording) difference(about item, direction Direction, text string) Difference {
	if w.reversed {
		direction = direction.reversed()
	}
	return about.difference(direction, text)
}

func directionOf(action v1beta2.RuleAction) Direction {
	if action == allow {
		return Loosens
	}
	return Tightens
}

// beyond words what this side has and the other lacks.
func (s side) beyond(other side, words wording) (differences []Difference) {
	said := map[itemID]bool{}
	for l, items := range s.lists {
		theirs := other.inForce(l)
		if l.action == allow && len(theirs) == 0 {
			differences = append(differences, other.firstList(items, words))
			continue
		}
		uncovered := slices.DeleteFunc(slices.Clone(items), func(own item) bool {
			return own.text == "" || slices.ContainsFunc(theirs, func(their item) bool { return their.covers(own.entry) })
		})
		for _, i := range uncovered {
			said[i.id()] = true
		}
		if len(uncovered) > 0 {
			text := fmt.Sprintf(words.entries[l.action], l.subject(), textsOf(uncovered))
			differences = append(differences, words.difference(uncovered[0], directionOf(l.action), text))
		}
	}
	had := other.precedences()
	for pair, winner := range s.precedences() {
		_, held := had[pair]
		// A pair that both sides have, in opposite orders, is said once.
		if held || said[pair[0]] || !other.has(pair[1]) || words.reversed && other.has(pair[0]) {
			continue
		}
		text := fmt.Sprintf(words.takesPrecedence, winner.subject(), winner.action, winner.text, pair[1].action, pair[1].text)
		differences = append(differences, words.difference(winner, directionOf(winner.action), text))
	}
	return differences
}

// firstList words an allow list for what this side leaves open. It may still widen a list of another scope.
func (s side) firstList(items []item, words wording) Difference {
	first, direction := items[0], Tightens
	text := fmt.Sprintf(words.wholeList, first.subject(), textsOf(items))
	switch {
	case first.shares && !words.reversed:
		direction, text = Changes, text+", even where others use it"
	case slices.ContainsFunc(s.items, func(other item) bool { return other.action == allow && other.related(first) }):
		direction = Changes
	}
	return words.difference(first, direction, text)
}

type itemID struct {
	list

	text string
}

func (i item) id() itemID { return itemID{i.list, i.text} }

func (s side) has(id itemID) bool {
	return slices.ContainsFunc(s.lists[id.list], func(i item) bool { return i.text == id.text })
}

// precedences returns the winner of each pair of an allow and a deny that may match one value. No other order matters.
func (s side) precedences() map[[2]itemID]item {
	winners := map[[2]itemID]item{}
	for i, loser := range s.items {
		for _, winner := range s.items[i+1:] {
			if winner.action != loser.action && winner.action != audit && loser.action != audit &&
				winner.related(loser) && winner.mayOverlap(loser.entry) {
				delete(winners, [2]itemID{loser.id(), winner.id()})
				winners[[2]itemID{winner.id(), loser.id()}] = winner
			}
		}
	}
	return winners
}
