package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/templating"
)

const coreGroup = "v1"

// glob is a name in which * stands for any run of characters.
type glob struct {
	text     string
	compiled *regexp.Regexp
}

func newGlob(text string) glob {
	if !strings.Contains(text, "*") {
		return glob{text: text}
	}
	// Quoted and valid text always compiles.
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(text, ""))
	return glob{text, regexp.MustCompile("^" + strings.ReplaceAll(quoted, `\*`, ".*") + "$")}
}

func (g glob) wild() bool { return g.compiled != nil }

func (g glob) matches(name string) bool {
	return g.text == name || (g.wild() && g.compiled.MatchString(name))
}

// groupPattern is one item of apiGroups. Its version is empty if none is given.
type groupPattern struct{ group, version glob }

func (g groupPattern) wild() bool { return g.group.wild() || g.version.wild() }

// matches lets one version of a named group stand for all: they are the same objects.
func (g groupPattern) matches(kind schema.GroupVersionKind) bool {
	return g.group.matches(kind.Group) && (!g.group.wild() || g.version.text == "" || g.version.matches(kind.Version))
}

// kindPatterns is the groups and kinds of one metadata item.
type kindPatterns struct {
	groups []groupPattern
	kinds  []glob
}

// SpellGroups returns an item's apiGroups, each once, with the core group written as v1.
func SpellGroups(groups []string) []string {
	var spelled []string
	for _, group := range groups {
		group = cmp.Or(strings.TrimSpace(group), coreGroup)
		if !slices.Contains(spelled, group) {
			spelled = append(spelled, group)
		}
	}
	if len(spelled) == 0 {
		return []string{coreGroup}
	}
	return spelled
}

func compileKinds(c *policy.Compiler, path *field.Path, item v1beta2.MetadataRule) kindPatterns {
	var patterns kindPatterns
	for _, text := range SpellGroups(item.APIGroups) {
		group, version, _ := strings.Cut(text, "/")
		if text == coreGroup {
			group, version = "", text
		}
		patterns.groups = append(patterns.groups, groupPattern{newGlob(group), newGlob(version)})
	}
	if len(item.Kinds) == 0 {
		c.Problems = append(c.Problems, field.Required(path.Child("kinds"), ""))
	}
	for i, kind := range item.Kinds {
		kind = strings.TrimSpace(kind)
		if kind == "" {
			c.Problems = append(c.Problems, field.Required(path.Child("kinds").Index(i), "the name of a kind"))
		}
		patterns.kinds = append(patterns.kinds, newGlob(kind))
	}
	return patterns
}

func (k kindPatterns) cover(kind schema.GroupVersionKind) bool {
	return !policy.IsEvent(kind.GroupKind()) && slices.ContainsFunc(k.groups, func(g groupPattern) bool { return g.matches(kind) }) &&
		slices.ContainsFunc(k.kinds, func(g glob) bool {
			return g.matches(kind.Kind) && (!g.wild() || kind.GroupKind() != policy.NamespaceKind)
		})
}

func (k kindPatterns) wild() bool {
	return slices.ContainsFunc(k.groups, groupPattern.wild) || slices.ContainsFunc(k.kinds, glob.wild)
}

// named returns every pair of group and kind, and whether those are all that the patterns can cover.
func (k kindPatterns) named() (kinds []schema.GroupKind, complete bool) {
	complete = true
	for _, group := range k.groups {
		for _, kind := range k.kinds {
			kinds = append(kinds, schema.GroupKind{Group: group.group.text, Kind: kind.text})
			complete = complete && !group.group.wild() && !kind.wild() && !templating.IsTemplate(group.group.text+kind.text)
		}
	}
	return kinds, complete
}

// The Origin of a problem from Unserved says whether only the kind is at fault, or its whole API group is not served.
const (
	UnservedKind  = "unservedKind"
	UnservedGroup = "unservedGroup"
)

// Unserved returns a problem for each pair of group and kind in a block's metadata that names
// nothing which rules can cover. path is that of the rule.
func Unserved(path *field.Path, enforce *v1beta2.Enforcement, served []metav1.APIResource) (problems field.ErrorList) {
	if enforce == nil {
		return nil
	}
	for i, item := range enforce.Metadata {
		path := path.Child("enforce", "metadata").Index(i)
		patterns := compileKinds(&policy.Compiler{}, path, item)
		for j, kind := range patterns.kinds {
			for _, group := range patterns.groups {
				if fault := servingFault(group, kind, served); fault != "" {
					origin := UnservedGroup
					if slices.ContainsFunc(served, func(resource metav1.APIResource) bool { return resource.Group == group.group.text }) {
						origin = UnservedKind
					}
					problems = append(problems, field.Invalid(path.Child("kinds").Index(j), kind.text, fault).WithOrigin(origin))
				}
			}
		}
	}
	return problems
}

func servingFault(group groupPattern, kind glob, served []metav1.APIResource) string {
	if group.wild() || kind.wild() || kind.text == "" {
		return ""
	}
	switch i := slices.IndexFunc(served, func(resource metav1.APIResource) bool {
		return resource.Kind == kind.text && resource.Group == group.group.text &&
			cmp.Or(group.version.text, resource.Version) == resource.Version
	}); {
	case i < 0:
		return fmt.Sprintf("the cluster serves no such kind in the API group %q",
			strings.Trim(group.group.text+"/"+group.version.text, "/"))
	case !served[i].Namespaced && (schema.GroupKind{Group: group.group.text, Kind: kind.text}) != policy.NamespaceKind:
		return "is cluster-scoped; rules cover only namespaced kinds and Namespace"
	}
	return ""
}
