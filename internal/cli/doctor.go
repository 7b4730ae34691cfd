package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenure-project/tenure/internal/cli/doctor"
	"github.com/tenure-project/tenure/internal/cli/output"
)

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check an installation, and say how to fix what is wrong",
		Long: `Check the CRDs, the Deployments, the configuration, the webhooks, the certificates and the rights of
both accounts, and look for a competing controller such as Capsule. Nothing is changed.

The exit status is 0 if there are at most warnings, 1 if there is a problem, and otherwise 2 if
something could not be checked.`,
		Example: `  tenure doctor
  tenure doctor --context production -o json
  tenure up -- tenure doctor`,
	}
	connect, format := bindConnection(cmd), newOutput(cmd, "text", "json")
	var target doctor.Target
	cmd.Flags().StringVarP(&target.Namespace, "namespace", "n", "", "the manager's namespace (default the one that its role is bound in)")
	cmd.Flags().StringVar(&target.ServiceAccount, "service-account", "",
		"the manager's ServiceAccount (default the one that its role is bound to)")
	cmd.Flags().StringVar(&target.ConfigurationName, "configuration-name", "",
		"the active CapsuleConfiguration (default the one that owns the webhooks)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, err := connect()
		if err != nil {
			return err
		}
		facts, err := doctor.Gather(cmd.Context(), config, target)
		if err != nil {
			return err
		}
		report := doctor.Diagnose(facts)
		err = printAnswer(cmd, format, report, caveats{}, func() string { return diagnosisText(cmd.OutOrStdout(), report) })
		switch {
		case err != nil:
			return err
		case report.Problems > 0:
			return output.ExitStatus(1)
		case report.Unchecked > 0:
			return output.ExitStatus(2)
		}
		return nil
	}
	return cmd
}

// diagnosisText has colours if out is a terminal.
func diagnosisText(out io.Writer, report doctor.Report) string {
	colours := map[doctor.Severity]output.Colour{
		doctor.Healthy: output.Green, doctor.Warning: output.Yellow, doctor.Unchecked: output.Yellow, doctor.Problem: output.Red,
	}
	var text strings.Builder
	for _, finding := range report.Findings {
		severity := output.Paint(out, colours[finding.Severity], string(finding.Severity))
		fmt.Fprintf(&text, "%s: %s: %s", finding.Check, severity, output.Safe(finding.Message))
		if finding.Severity != doctor.Healthy {
			fmt.Fprintf(&text, " [%s]\n  To fix: %s", finding.Rule, output.Safe(finding.Fix))
		}
		text.WriteString("\n")
	}
	fmt.Fprintf(&text, "Problems: %d, warnings: %d, unchecked: %d\n", report.Problems, report.Warnings, report.Unchecked)
	return text.String()
}
