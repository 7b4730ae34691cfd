package check

import (
	"slices"

	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/model"
)

// ineffectiveGrants returns what the proxy would report on an object, less what has been said already.
func (c *checker) ineffectiveGrants(key snapshot.Key, said []Finding) []Finding {
	if kind := model.KindNamed(key.GroupKind); kind == nil || kind.Check == nil {
		return nil
	}
	if key.Namespace != "" && c.world.Namespace(key.Namespace) == nil {
		// Its Tenant cannot be known, and the world has a gap that says so.
		return nil
	}
	var findings []Finding
	for _, found := range c.world.Findings(access.Source{Kind: key.Kind, Namespace: key.Namespace, Name: key.Name}, c.world.Resources.All()) {
		if slices.Contains(said, warning(Admission, found.Field, found.Detail)) {
			continue
		}
		if !c.live && found.Detail == access.NotServed {
			found.Detail += " that is built in or has its CRD in the input"
		}
		findings = append(findings, warning(IneffectiveGrant, found.Field, found.Detail))
	}
	return findings
}
