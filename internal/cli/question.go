package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// questionFlags turn VERB RESOURCE [NAME] and the flags around them into a question.
type questionFlags struct {
	*source
	spelled query.Spelled
}

func newQuestionFlags(cmd *cobra.Command) *questionFlags {
	f := &questionFlags{source: newSource(cmd)}
	cmd.Flags().StringVarP(&f.spelled.Namespace, "namespace", "n", "", "ask about this namespace (default all)")
	cmd.Flags().StringVar(&f.spelled.Tenant, "tenant", "", "ask about the namespaces of this Tenant")
	cmd.Flags().StringVar(&f.spelled.Subresource, "subresource", "", "a subresource, such as exec or log")
	cmd.MarkFlagsMutuallyExclusive("namespace", "tenant")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) < 2 || len(args) > 3 {
			return fmt.Errorf("want VERB RESOURCE [NAME], such as `get secrets db`, and got %d arguments", len(args))
		}
		if slices.Contains(args, "") {
			return errors.New("want VERB RESOURCE [NAME], and one of them is empty")
		}
		return nil
	}
	cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) (words []string, _ cobra.ShellCompDirective) {
		switch len(args) {
		case 0:
			words = query.Verbs
		case 1:
			for _, resource := range snapshot.FromManifests(nil, snapshot.Options{}).Resources.All() {
				words = append(words, resource.Name)
			}
		}
		return slices.Compact(slices.Sorted(slices.Values(words))), cobra.ShellCompDirectiveNoFileComp
	}
	return f
}

func (f *questionFlags) ask(cmd *cobra.Command, args []string) (*snapshot.Snapshot, query.Question, error) {
	snap, q, err := f.parse(cmd, args)
	if err == nil {
		q, err = complete(snap, q)
	}
	return snap, q, err
}

func (f *questionFlags) parse(cmd *cobra.Command, args []string) (snap *snapshot.Snapshot, q query.Question, err error) {
	snap, err = f.load(cmd, f.spelled.Namespace)
	if err != nil {
		return nil, q, err
	}
	f.spelled.Verb, f.spelled.Target, f.spelled.Name = args[0], args[1], cmp.Or(args[2:]...)
	q, err = f.spelled.Parse(snap)
	return snap, q, err
}

// complete checks a question against the snapshot that is to answer it, and adds the object that it names.
func complete(snap *snapshot.Snapshot, q query.Question) (query.Question, error) {
	if err := checkTenant(snap, q.Tenant); err != nil {
		return q, err
	}
	snap.Assumptions = append(snap.Assumptions, q.Notes(snap)...)
	return q.WithObject(snap), nil
}

func checkTenant(snap *snapshot.Snapshot, name string) error {
	return checkTenantName(snap.TenantNames(), len(snap.Gaps) > 0 && snap.Live, name)
}

// checkTenantName fails if a Tenant is not among those known.
func checkTenantName(known []string, partial bool, name string) error {
	switch {
	case name == "" || slices.Contains(known, name):
		return nil
	case partial:
		return fmt.Errorf("the Tenant %q is not among those that you may read: %s", name, policy.Enumerate(known))
	}
	return fmt.Errorf("there is no Tenant %q; the Tenants are: %s", name, policy.Enumerate(known))
}
