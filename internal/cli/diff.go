package cli

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/tenure-project/tenure/internal/cli/check"
	"github.com/tenure-project/tenure/internal/cli/effects"
	"github.com/tenure-project/tenure/internal/cli/manifests"
	"github.com/tenure-project/tenure/internal/cli/output"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
)

type diffAnswer struct {
	Effects []rootedEffect `json:"effects"`
	Added   []rootedChange `json:"added"`
	Removed []rootedChange `json:"removed"`
	// Impact is what the change means for a cluster's present objects.
	Impact []check.Finding `json:"impact,omitempty"`
	caveats

	// documents are those of the new side, for the lines of annotations.
	documents []manifests.Document
}

// A Root is set where each of several kustomizations is compared by itself.
type (
	rootedEffect struct {
		effects.Effect

		Root string `json:"root,omitempty"`
	}
	rootedChange struct {
		query.Change

		Root string `json:"root,omitempty"`
	}
)

const failOnLoosening = "loosening"

func newDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff (OLD NEW | -f NEW | -k NEW)",
		Short: "Show all that a change of manifests would do",
		Long: `Compare two files or folders, or the cluster with what it would be once NEW is applied. It shows what would be
deleted, frozen or moved, which limits become looser or tighter, and who gains or loses access. Against a cluster
it also shows the impact on what runs there, and only reads. Reordering or respelling is no change.
The exit status is 0 for no change, 1 for a change or a partial answer, and 2 for an error.`,
		Example: `  tenure diff main/tenants branch/tenants -o markdown --fail-on loosening
  git show main:tenants.yaml | tenure diff - tenants.yaml
  tenure diff -k clusters/production`,
	}
	from, format := newSource(cmd), newOutput(cmd, ciFormats...)
	cmd.Flag("filename").Usage = `a manifest, a folder of them or "-", to compare with the cluster; may be repeated`
	cmd.Flag("kustomize").Usage = "a folder with a kustomization, to compare with the cluster"
	failOn := newChoice(cmd, "fail-on", "", "the changes that give exit status 1, all or those that may loosen, destroy or break",
		"any", failOnLoosening)
	allowPartial := cmd.Flags().Bool("allow-partial", false, "let a partial answer exit with 0")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		answer := &diffAnswer{Effects: []rootedEffect{}, Added: []rootedChange{}, Removed: []rootedChange{}}
		switch {
		case len(args) == 0 && from.hasManifests():
			err = answer.compareWithCluster(cmd, from)
		case len(args) != 2 || from.hasManifests():
			err = errors.New("want either OLD NEW, each a file or folder, or -f NEW to compare with the cluster")
		case args[0] == "-" && args[1] == "-":
			err = errors.New("only one side can be standard input")
		default:
			err = answer.compareManifests(cmd, from, args[0], args[1])
		}
		if err != nil {
			return err
		}
		err = printGate(cmd, format, answer, answer.caveats)
		if err == nil && (answer.risky() || answer.Partial && !*allowPartial || failOn.value != failOnLoosening && !answer.empty()) {
			return output.ExitStatus(1)
		}
		return err
	}
	return cmd
}

func (a *diffAnswer) empty() bool {
	return len(a.Effects)+len(a.Added)+len(a.Removed)+len(a.Impact) == 0
}

func (a *diffAnswer) risky() bool {
	return len(a.Added)+len(a.Impact) > 0 || slices.ContainsFunc(a.Effects, rootedEffect.Risky)
}

func (a *diffAnswer) compare(root string, before, after *snapshot.Snapshot) {
	after = after.Following(before)
	access := query.Diff(before, after)
	for _, effect := range effects.Between(before, after, access) {
		a.Effects = append(a.Effects, rootedEffect{effect, root})
	}
	for _, change := range access.Added {
		a.Added = append(a.Added, rootedChange{change, root})
	}
	for _, change := range access.Removed {
		a.Removed = append(a.Removed, rootedChange{change, root})
	}
}

func (a *diffAnswer) compareWithCluster(cmd *cobra.Command, from *source) error {
	input, err := from.read(cmd)
	if err := cmp.Or(err, checkValid(input)); err != nil {
		return err
	}
	cluster, err := from.cluster(cmd, "")
	if err != nil {
		return err
	}
	cluster.Fetch(input.Objects())
	before, after := cluster.With(nil), withSkipped(cluster.With(input.Objects()), input)
	a.compare("", before, after)
	refused := slices.DeleteFunc(check.Manifests(input.Documents, after, check.Target{}).Findings, func(finding check.Finding) bool {
		return finding.Severity != check.Refused
	})
	a.Impact = slices.DeleteFunc(append(refused, check.Impact(before, after)...), func(finding check.Finding) bool {
		return finding.Reason != ""
	})
	a.documents, a.caveats = input.Documents, caveatsOf(before, after)
	return nil
}

func (a *diffAnswer) compareManifests(cmd *cobra.Command, from *source, paths ...string) error {
	var inputs [2]manifests.Input
	err := onBothSides(func(i int) (err error) {
		inputs[i], err = from.read(cmd, paths[i])
		return err
	})
	if err != nil {
		return err
	}
	var all []*snapshot.Snapshot
	alternatives := manifests.Alternatives(inputs[:]...)
	for _, root := range orOnlyOne(alternatives) {
		var sides [2]*snapshot.Snapshot
		err := onBothSides(func(i int) error {
			part := inputs[i].Only(root, alternatives)
			sides[i] = from.snapshotOf(part)
			return checkValid(part)
		})
		if err != nil {
			return err
		}
		if root == "" && len(alternatives) > 0 {
			root = "the files outside any kustomization"
		}
		a.compare(root, sides[0], sides[1])
		all = append(all, sides[:]...)
	}
	a.documents, a.caveats = inputs[1].Documents, caveatsOf(all...)
	return nil
}

func onBothSides(work func(side int) error) error {
	var errs [2]error
	var both sync.WaitGroup
	for i := range errs {
		both.Go(func() { errs[i] = work(i) })
	}
	both.Wait()
	return errors.Join(errs[:]...)
}
