package cli

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/output"
	"github.com/tenure-project/tenure/internal/core/class"
	"github.com/tenure-project/tenure/internal/core/provenance"
)

type specAnswer struct {
	*provenance.Spec
	caveats
}

func newSpecCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "spec TENANT",
		Short: "Print a Tenant's effective spec, and where each part comes from",
		Long: `Print the spec that a Tenant has once its TenantClass is applied. In YAML, a comment names the object
and the field that each part comes from. An owner who may not read classes gets it from the proxy.`,
		Example: `  tenure spec shop
  tenure spec shop -k clusters/production -o json`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	from, format := newSource(cmd), newOutput(cmd, "yaml", "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkTenantSpelling(args[0]); err != nil {
			return err
		}
		read := specFromCluster
		if from.hasManifests() {
			read = specFromManifests
		}
		answer, err := read(cmd, from, args[0])
		if err != nil {
			return err
		}
		if format.value == "json" {
			return output.JSON(cmd.OutOrStdout(), answer)
		}
		defer answer.warn(cmd)
		return answer.writeYAML(cmd)
	}
	return cmd
}

func specFromManifests(cmd *cobra.Command, from *source, name string) (specAnswer, error) {
	snap, err := from.load(cmd, "")
	if err != nil {
		return specAnswer{}, err
	}
	if err := checkTenant(snap, name); err != nil {
		return specAnswer{}, err
	}
	spec, err := provenance.Of(snap.Tenant(name).Effective)
	// What was assumed about the rest of the cluster does not bear on a spec.
	return specAnswer{spec, caveats{Partial: len(snap.Gaps) > 0, Gaps: snap.Gaps}}, err
}

func specFromCluster(cmd *cobra.Command, from *source, name string) (answer specAnswer, _ error) {
	c, err := from.member()
	if err != nil {
		return answer, err
	}
	classes, whole, err := c.Classes(cmd.Context())
	if err != nil {
		return answer, err
	}
	if !whole {
		answer.Spec, err = c.Spec(cmd.Context(), name)
		return answer, err
	}
	var tenant v1beta2.Tenant
	if err := c.Get(cmd.Context(), client.ObjectKey{Name: name}, &tenant); err != nil {
		return answer, err
	}
	answer.Spec, err = provenance.Of(class.Of(&tenant, classes))
	return answer, err
}

func checkTenantSpelling(name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("%q cannot be the name of a Tenant", name)
	}
	return nil
}

func (a specAnswer) writeYAML(cmd *cobra.Command) error {
	// Only a Node can hold comments, and only this encoder knows the JSON names of the fields.
	var plain bytes.Buffer
	if err := output.YAML(&plain, map[string]v1beta2.TenantSpec{"spec": a.Spec.Spec}); err != nil {
		return err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(plain.Bytes(), &document); err != nil {
		return err
	}
	comments := map[string]string{}
	for _, origin := range a.Origins {
		comments[origin.Path] = output.Safe(fmt.Sprintf("%s/%s %s", origin.Kind, origin.Name, origin.Field))
	}
	annotate(document.Content[0].Content[1], "spec", comments)
	quoteUnsafe(&document)
	var annotated strings.Builder
	encoder := yaml.NewEncoder(&annotated)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := errors.Join(encoder.Encode(&document), encoder.Close()); err != nil {
		return err
	}
	for line := range strings.Lines(annotated.String()) {
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), output.Safe(strings.TrimSuffix(line, "\n"))); err != nil {
			return err
		}
	}
	return nil
}

// quoteUnsafe puts in double quotes what output.Safe will escape. There, its escapes mean the same to YAML.
func quoteUnsafe(node *yaml.Node) {
	if output.Safe(node.Value) != node.Value {
		node.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteUnsafe(child)
	}
}

// annotate puts each comment above the field or item at its path.
func annotate(node *yaml.Node, path string, comments map[string]string) {
	for i, child := range node.Content {
		head, at := child, fmt.Sprintf("%s[%d]", path, i)
		if node.Kind == yaml.MappingNode {
			if i%2 == 0 {
				continue
			}
			head = node.Content[i-1]
			at = path + "." + head.Value
		}
		head.HeadComment = comments[at]
		if head.HeadComment == "" {
			annotate(child, at, comments)
		}
	}
}
