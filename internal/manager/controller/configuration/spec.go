package configuration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Helm cannot install an object in the release that brings its CRD, so the chart hands the spec to the manager.

const (
	specOwner = "tenure-configuration-spec"
	// specAnnotation marks a configuration in which --configuration-spec may overrule other writers.
	specAnnotation = "tenure-project.github.io/follows-configuration-spec"
)

// checkSpec lets a bad spec stop a new replica, and so a rollout, before anything is stored.
func checkSpec(text string) error {
	fields, err := yaml.YAMLToJSONStrict([]byte(text))
	if err != nil {
		return err
	}
	// Like the API server, and unlike encoding/json, this minds the case of a field's name.
	var object v1beta2.CapsuleConfiguration
	unknown, err := kjson.UnmarshalStrict(fields, &object.Spec)
	if err := errors.Join(append(unknown, err)...); err != nil {
		return err
	}
	return tenancy.CompileConfiguration(&object).Problems.ToAggregate()
}

// specApplier creates the configuration, and keeps the installation's fields in it.
type specApplier struct {
	// uid and generation are those of the configuration when the spec was last applied.
	uid        types.UID
	generation int64
}

func (a *specApplier) create(ctx context.Context, c client.Writer, name, spec string) error {
	if spec == "" {
		return c.Create(ctx, tenancy.DefaultConfiguration(name))
	}
	return a.apply(ctx, c, name, spec)
}

// ensure takes no field from another writer, unless the configuration was given over to the spec.
// Otherwise a first install would replace the users of a configuration that it found.
func (a *specApplier) ensure(ctx context.Context, c client.Writer, object *v1beta2.CapsuleConfiguration, spec string) error {
	if spec == "" || a.uid == object.UID && a.generation == object.Generation {
		return nil
	}
	if object.Annotations[specAnnotation] == "true" {
		return a.apply(ctx, c, object.Name, spec, client.ForceOwnership)
	}
	err := a.apply(ctx, c, object.Name, spec)
	if apierrors.IsConflict(err) {
		return fmt.Errorf("--configuration-spec differs from the configuration that was here before it; "+
			"make them agree, or let it overrule with the annotation %s=true: %w", specAnnotation, err)
	}
	return err
}

func (a *specApplier) apply(ctx context.Context, c client.Writer, name, spec string, options ...client.PatchOption) error {
	// The spec stays text, since encoding its type would claim the zero fields too.
	fields, err := yaml.YAMLToJSON([]byte(spec))
	if err != nil {
		return err
	}
	patch, err := json.Marshal(struct {
		metav1.TypeMeta
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     json.RawMessage   `json:"spec"`
	}{
		metav1.TypeMeta{APIVersion: v1beta2.GroupVersion.String(), Kind: "CapsuleConfiguration"},
		metav1.ObjectMeta{Name: name, Annotations: map[string]string{specAnnotation: "true"}}, fields,
	})
	if err != nil {
		return err
	}
	applied := &v1beta2.CapsuleConfiguration{ObjectMeta: metav1.ObjectMeta{Name: name}}
	options = append(options, client.FieldOwner(specOwner))
	if err := c.Patch(ctx, applied, client.RawPatch(types.ApplyPatchType, patch), options...); err != nil {
		return fmt.Errorf("applying --configuration-spec: %w", err)
	}
	a.uid, a.generation = applied.UID, applied.Generation
	return nil
}
