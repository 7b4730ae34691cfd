package install

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	netbird "github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/validation"
)

// The API server drops a field that its CRD lacks, without a word. This file finds those before Tenure's CRDs replace others.

// CRDs returns the definitions that an installation has. They are shared, so copy one before changing it.
func CRDs(withNetBird bool) []*apiextensionsv1.CustomResourceDefinition {
	return slices.DeleteFunc(slices.Clone(validation.CRDs()), func(crd *apiextensionsv1.CustomResourceDefinition) bool {
		return crd.Spec.Group == netbird.GroupVersion.Group && !withNetBird
	})
}

// LostField is a stored field that Tenure's CRD lacks.
type LostField struct {
	schema.GroupKind
	Namespace, Name, Field string
}

// LostFields returns what the cluster would lose if those CRDs replaced its own.
func LostFields(ctx context.Context, c client.Reader, crds []*apiextensionsv1.CustomResourceDefinition) (lost []LostField, _ error) {
	for _, shipped := range crds {
		var installed apiextensionsv1.CustomResourceDefinition
		if err := c.Get(ctx, client.ObjectKeyFromObject(shipped), &installed); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("reading the CRD %s: %w", shipped.Name, err)
		}
		if equality.Semantic.DeepEqual(installed.Spec.Versions, shipped.Spec.Versions) {
			continue
		}
		for _, version := range installed.Spec.Versions {
			if version.Storage {
				found, err := lostFieldsOf(ctx, c, &installed, version)
				if err != nil {
					return nil, fmt.Errorf("reading the stored %s: %w", shipped.Name, err)
				}
				lost = append(lost, found...)
			}
		}
	}
	return lost, nil
}

func lostFieldsOf(
	ctx context.Context, c client.Reader, crd *apiextensionsv1.CustomResourceDefinition,
	stored apiextensionsv1.CustomResourceDefinitionVersion,
) (lost []LostField, _ error) {
	kind := schema.GroupVersionKind{Group: crd.Spec.Group, Version: stored.Name, Kind: crd.Spec.Names.Kind}
	own := validation.SchemaOf(kind)
	if own == nil {
		definition := apiextensionsv1.Kind("CustomResourceDefinition")
		return []LostField{{GroupKind: definition, Name: crd.Name, Field: "spec.versions[" + stored.Name + "]"}}, nil
	}
	dropped, err := own.Dropped(stored)
	if err != nil {
		return nil, err
	}
	for next, more := "", true; more; more = next != "" {
		// Tenure's types would drop the very fields that are looked for.
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(kind)
		if err := c.List(ctx, &list, client.Limit(pageSize), client.Continue(next)); err != nil {
			return nil, err
		}
		for _, object := range list.Items {
			for _, field := range dropped(object.Object) {
				lost = append(lost, LostField{kind.GroupKind(), object.GetNamespace(), object.GetName(), field})
			}
		}
		next = list.GetContinue()
	}
	return lost, nil
}

// CheckNothingLost fails, naming each field, if the cluster would lose any to those CRDs.
func CheckNothingLost(ctx context.Context, c client.Reader, crds []*apiextensionsv1.CustomResourceDefinition) error {
	lost, err := LostFields(ctx, c, crds)
	if err != nil || len(lost) == 0 {
		return err
	}
	var lines strings.Builder
	for _, field := range lost {
		fmt.Fprintf(&lines, "\n%s %s: %s", field.Kind, path.Join(field.Namespace, field.Name), field.Field)
	}
	return fmt.Errorf("this version of Tenure lacks these stored fields, and its CRDs would drop them; remove them first:%s", &lines)
}
