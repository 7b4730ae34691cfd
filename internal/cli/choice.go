package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// choice is a flag with a few possible values, of which the first is the default.
type choice struct {
	value    string
	possible []string
}

func newChoice(cmd *cobra.Command, name, short, usage string, possible ...string) *choice {
	c := &choice{possible[0], possible}
	cmd.Flags().VarP(c, name, short, usage+": "+strings.Join(possible, ", "))
	utilruntime.Must(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(possible, cobra.ShellCompDirectiveNoFileComp)))
	return c
}

func newOutput(cmd *cobra.Command, formats ...string) *choice {
	return newChoice(cmd, "output", "o", "the format", formats...)
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "string" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.possible, value) {
		return fmt.Errorf("it must be one of %s", strings.Join(c.possible, ", "))
	}
	c.value = value
	return nil
}
