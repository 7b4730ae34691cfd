package rules

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// CustomAudience is the kind of an audience that is a class of callers.
const CustomAudience = "Custom"

var customAudiences = map[string]func(policy.Requester) bool{
	"CapsuleUser":   func(r policy.Requester) bool { return r.ConfiguredUser },
	"Administrator": func(r policy.Requester) bool { return r.Administrator },
	"TenantOwner":   func(r policy.Requester) bool { return r.Owner },
	"Controller":    func(r policy.Requester) bool { return r.Controller },
}

var audienceKinds = []string{"User", "Group", "ServiceAccount", CustomAudience}

func checkAudience(c *policy.Compiler, path *field.Path, audience []v1beta2.Audience) {
	for i, member := range audience {
		switch path := path.Index(i); {
		case !slices.Contains(audienceKinds, member.Kind):
			c.Problems = append(c.Problems, field.NotSupported(path.Child("kind"), member.Kind, audienceKinds))
		case strings.TrimSpace(member.Name) == "":
			c.Problems = append(c.Problems, field.Required(path.Child("name"), ""))
		case member.Kind == CustomAudience && customAudiences[member.Name] == nil:
			c.Problems = append(c.Problems, field.NotSupported(path.Child("name"), member.Name, slices.Sorted(maps.Keys(customAudiences))))
		}
	}
}

// binds reports whether the requester is in the rule's audience.
func (r *rule) binds(requester policy.Requester) bool {
	return len(r.body.Audience) == 0 || slices.ContainsFunc(r.body.Audience, func(member v1beta2.Audience) bool {
		switch member.Kind {
		case "Group":
			return slices.Contains(requester.Groups, member.Name)
		case CustomAudience:
			matches, known := customAudiences[member.Name]
			return known && matches(requester)
		}
		return member.Name == requester.Name
	})
}
