package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"

	"github.com/spf13/cobra"

	"github.com/tenure-project/tenure/internal/cli/check"
	"github.com/tenure-project/tenure/internal/cli/check/migration"
	"github.com/tenure-project/tenure/internal/cli/manifests"
	"github.com/tenure-project/tenure/internal/cli/output"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
)

type checkAnswer struct {
	check.Report
	// Differences are nil if none were looked for.
	Differences []check.Finding `json:"differences,omitzero"`
	caveats
}

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [-f PATH]...",
		Short: "Find what admission would refuse or warn of, and grants that cannot work",
		Long: `Check manifests, or without -f the objects in a cluster, with the functions that admission uses.

In a cluster it also finds workloads that would not restart, quotas over their limit, and what is not Ready.
The exit status is 0 if there are at most warnings, 1 if something would be refused, and 2 after an error.`,
		Example: `  # Check a folder before it is merged
  tenure check -k clusters/production --strict

  # Ask what a Tenant would refuse of an application
  tenure check -f app.yaml --tenant oil

  # Check what a chart renders
  helm template tenants ./chart | tenure check -f -

  # Ask what a move from Capsule would change in a cluster
  tenure check --migration

  # List a cluster's findings for a program
  tenure check -o json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %q; give each file or folder with its own -f", args[0])
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	from, format := newSource(cmd), newOutput(cmd, ciFormats...)
	var target check.Target
	cmd.Flags().StringVar(&target.Tenant, "tenant", "",
		"check the manifests as if an owner of this Tenant applied them; the Tenant may be among them or in the cluster")
	cmd.Flags().StringVarP(&target.Namespace, "namespace", "n", "",
		"with --tenant, the namespace of the objects that name none (default a new one)")
	strict := cmd.Flags().Bool("strict", false, "also exit with 1 for a warning or a partial answer")
	compare := cmd.Flags().Bool("migration", false,
		"name the cluster's objects that Tenure treats differently from Capsule (default true where Capsule ran)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var answer checkAnswer
		var err error
		switch {
		case *compare && from.hasManifests():
			return errors.New("--migration is about a cluster, and cannot be combined with -f")
		case target.Namespace != "" && target.Tenant == "":
			return errors.New("--namespace needs --tenant")
		case from.hasManifests():
			answer, err = checkManifests(cmd, from, target)
		case target.Tenant != "":
			return errors.New("--tenant needs the manifests to check, with -f")
		default:
			answer, err = checkCluster(cmd, from, *compare)
		}
		if err != nil {
			return err
		}
		err = printGate(cmd, format, answer, answer.caveats)
		if err == nil && (answer.Refused > 0 || *strict && (answer.Warnings > 0 || answer.Partial)) {
			return output.ExitStatus(1)
		}
		return err
	}
	return cmd
}

func checkCluster(cmd *cobra.Command, from *source, compare bool) (checkAnswer, error) {
	snap, err := from.cluster(cmd, "")
	if err != nil {
		return checkAnswer{}, err
	}
	report := check.Cluster(snap)
	var differences []check.Finding
	if compare || !cmd.Flags().Changed("migration") && migration.RanCapsule(snap) {
		further, _ := snap.Read(migration.FurtherKind)
		differences = migration.Differences(snap, further)
		lost, err := snap.LostFields()
		if err != nil && compare {
			return checkAnswer{}, err
		} else if err != nil {
			snap.AddGap("the cluster may store fields that Tenure lacks: %v", err)
		}
		report.Add(migration.Lost(lost)...)
	}
	report.Add(slices.Concat(check.Unready(snap), check.Notes(snap))...)
	snap.Fetch(nil)
	today := snap.With(nil)
	report.Add(check.Impact(nil, today)...)
	return checkAnswer{report, differences, caveatsOf(snap, today)}, nil
}

// checkManifests checks each root that is an alternative to others by itself, and says what they share once.
func checkManifests(cmd *cobra.Command, from *source, target check.Target) (checkAnswer, error) {
	input, err := from.read(cmd)
	if err != nil {
		return checkAnswer{}, err
	}
	answer := checkAnswer{Report: check.Report{Objects: len(input.Documents), Findings: []check.Finding{}}}
	var snapshots []*snapshot.Snapshot
	said, alternatives := map[check.Finding]bool{}, manifests.Alternatives(input)
	for _, root := range orOnlyOne(alternatives) {
		part := input.Only(root, alternatives)
		snap, err := snapshotFor(cmd, from, part, &target)
		if err != nil {
			return checkAnswer{}, err
		}
		report := check.Manifests(part.Documents, snap, target)
		if target.Tenant == "" {
			report.Add(check.Notes(snap)...)
		}
		answer.Add(slices.DeleteFunc(report.All(), func(finding check.Finding) bool { return said[finding] })...)
		for _, finding := range report.All() {
			said[finding] = true
		}
		snapshots = append(snapshots, snap)
	}
	answer.caveats = caveatsOf(snapshots...)
	return answer, nil
}

// orOnlyOne returns the alternatives, or else one root that stands for the whole input.
func orOnlyOne(alternatives []string) []string {
	if len(alternatives) == 0 {
		return []string{""}
	}
	return alternatives
}

// snapshotFor applies the input, to the cluster if only that has the target's Tenant.
func snapshotFor(cmd *cobra.Command, from *source, input manifests.Input, target *check.Target) (*snapshot.Snapshot, error) {
	if target.Tenant == "" {
		return from.snapshotOf(input), nil
	}
	objects := input.Objects()
	base := snapshot.FromManifests(nil, from.options())
	if !slices.ContainsFunc(snapshot.All[*v1beta2.Tenant](objects), func(tenant *v1beta2.Tenant) bool {
		return tenant.Name == target.Tenant
	}) {
		var err error
		if base, err = from.cluster(cmd, target.Namespace); err != nil {
			return nil, fmt.Errorf("the Tenant %q is not in the input, so it is looked for in the cluster: %w", target.Tenant, err)
		}
		if err := checkTenant(base, target.Tenant); err != nil {
			return nil, err
		}
	}
	base.AddResources(objects)
	return withSkipped(base.With(append(objects, target.Place(input.Documents, base)...)), input), nil
}
