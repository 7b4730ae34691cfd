package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenure-project/tenure/internal/inquiry"
	"github.com/tenure-project/tenure/internal/policy"
	"github.com/tenure-project/tenure/internal/world"
)

var knownVerbs = []string{
	"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection", "impersonate", "bind", "escalate", "use", "approve", "sign", "*",
}

// questionFlags turn VERB RESOURCE [NAME] and the flags around them into a question.
type questionFlags struct {
	*source
	namespace, tenant string
}

func newQuestionFlags(cmd *cobra.Command) *questionFlags {
	f := &questionFlags{source: newSource(cmd)}
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", "", "ask about this namespace (default all)")
	cmd.Flags().StringVar(&f.tenant, "tenant", "", "ask about the namespaces of this Tenant")
	cmd.MarkFlagsMutuallyExclusive("namespace", "tenant")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) < 2 || len(args) > 3 {
			return fmt.Errorf("want VERB RESOURCE [NAME], such as `get secrets db`, and got %d arguments", len(args))
		}
		return nil
	}
	cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) (words []string, _ cobra.ShellCompDirective) {
		switch len(args) {
		case 0:
			words = knownVerbs
		case 1:
			for _, resource := range world.FromManifests(nil, world.Options{}).Resources {
				words = append(words, resource.Name)
			}
		}
		return slices.Compact(slices.Sorted(slices.Values(words))), cobra.ShellCompDirectiveNoFileComp
	}
	return f
}

func (f *questionFlags) ask(cmd *cobra.Command, args []string) (w *world.World, q inquiry.Question, err error) {
	if w, err = f.load(cmd, f.namespace); err != nil {
		return nil, q, err
	}
	q = inquiry.Question{Verb: args[0], Namespace: f.namespace, Tenant: f.tenant}
	if !slices.Contains(knownVerbs, q.Verb) {
		w.Assumptions = append(w.Assumptions, fmt.Sprintf("%q is no verb of Kubernetes, so only a role that names it or has * allows it", q.Verb))
	}
	var spelled string
	spelled, q.Subresource, _ = strings.Cut(args[1], "/")
	if q.Resource, err = w.ResourceNamed(spelled, f.namespace+f.tenant != ""); err != nil {
		return nil, q, err
	}
	if err := checkTenant(w, f.tenant); err != nil {
		return nil, q, err
	}
	if q.Resource.Namespaced && f.namespace != "" && w.Namespace(f.namespace) == nil && len(w.Gaps) == 0 {
		w.Assumptions = append(w.Assumptions, fmt.Sprintf("there is no Namespace %s, so it is taken to be in no Tenant; --tenant asks about a Tenant's", f.namespace))
	}
	if len(args) == 3 {
		if q.Name = args[2]; !q.Resource.Namespaced {
			q.Object, q.Absent, err = w.Find(cmd.Context(), q.Resource, q.Name)
			q.Absent = q.Absent && q.Object == nil
		}
	}
	return w, q, err
}

func checkTenant(w *world.World, name string) error {
	switch {
	case name == "" || w.Tenant(name) != nil:
		return nil
	case len(w.Gaps) > 0 && w.Live():
		return fmt.Errorf("the Tenant %q is not among those that you may read: %s", name, policy.Enumerate(w.TenantNames()))
	}
	return fmt.Errorf("there is no Tenant %q; the Tenants are: %s", name, policy.Enumerate(w.TenantNames()))
}
