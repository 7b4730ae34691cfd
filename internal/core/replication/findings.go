package replication

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/templating"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Check returns what is wrong with a replication, taken by itself.
func Check[T metav1.Object](object T) tenancy.Findings {
	var c policy.Compiler
	r, spec := Of(object), field.NewPath("spec")
	if r.Global != nil {
		c.Selector(spec.Child("tenantSelector"), &r.Global.Spec.TenantSelector)
	}
	if account := r.Account; account != nil {
		if faults := validation.IsDNS1123Subdomain(account.Name); len(faults) > 0 {
			c.Invalid(spec.Child("serviceAccount", "name"), account.Name, faults[0])
		}
		if faults := validation.IsDNS1123Label(account.Namespace); len(faults) > 0 && r.Global != nil {
			c.Invalid(spec.Child("serviceAccount", "namespace"), account.Namespace, faults[0])
		}
	}
	for e, entry := range r.Spec.Resources {
		path := spec.Child("resources").Index(e)
		c.Selector(path.Child("namespaceSelector"), entry.NamespaceSelector)
		for g, generator := range entry.Generators {
			if _, err := templating.Parse(generator.Template, templating.All); err != nil {
				c.Problems = append(c.Problems, field.Invalid(path.Child("generators").Index(g).Child("template"), field.OmitValueType{}, err.Error()))
			}
		}
		if r.Scope != v1beta2.ReplicationScopeNamespace && (len(entry.NamespacedItems) > 0 || entry.NamespaceSelector != nil) {
			c.Warn(path, fmt.Sprintf("has namespacedItems or a namespaceSelector, which the scope %s ignores", r.Scope))
		}
		entry.Generators = nil
		if unknown := unknownPlaceholders(&entry); len(unknown) > 0 {
			c.Warn(path, fmt.Sprintf("has %s, which will become empty: outside generators only {{ tenant.name }} and {{ namespace }} are known",
				strings.Join(unknown, ", ")))
		}
	}
	return tenancy.Findings(c)
}

func unknownPlaceholders(entry *v1beta2.ReplicationEntry) []string {
	const maxNamed = 3
	known, unknown := placeholdersOf(Target{}), sets.New[string]()
	// An entry that was decoded can be encoded.
	_, _ = withTexts(entry, func(text string) string {
		for _, match := range placeholder.FindAllString(text, -1) {
			if _, found := known[nameIn(match)]; !found {
				unknown.Insert(fmt.Sprintf("%.40q", match))
			}
		}
		return text
	})
	return sets.List(unknown)[:min(len(unknown), maxNamed)]
}
