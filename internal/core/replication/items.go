package replication

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/weight"
)

func (s site) addCopies(reference *v1beta2.SourceReference) error {
	copies, err := s.copies(reference)
	for i := 0; err == nil && i < len(copies); i++ {
		err = s.add(copies[i], copyOrigin)
	}
	return err
}

func (s site) addRaw(raw *runtime.RawExtension, origin string) error {
	raw, err := expanded(raw, s.target)
	if err != nil {
		return err
	}
	manifest, err := decodeManifest(*raw)
	if err != nil {
		return err
	}
	return s.add(manifest, origin)
}

func (s site) addGenerated(generator v1beta2.Generator, data map[string]any, origin string) error {
	manifests, err := s.generate(generator, data)
	for d := 0; err == nil && d < len(manifests); d++ {
		err = s.add(manifests[d], fmt.Sprintf("%s-%d", origin, d))
	}
	return err
}

// add is the one way into a plan, so its checks hold for every kind of item.
func (s site) add(manifest *unstructured.Unstructured, origin string) error {
	resource, err := s.itemResource(manifest.GetAPIVersion(), manifest.GetKind())
	if err := cmp.Or(err, s.ctx.Err()); err != nil {
		return err
	}
	if manifest, err = prepared(manifest, s.extra); err != nil {
		return err
	}
	if manifest.GetName() == "" || len(content.IsPathSegmentName(manifest.GetName())) > 0 {
		return fmt.Errorf("the %s needs a metadata.name, without / or %%", resource.Kind)
	}

	item := Item{Manifest: manifest, SkipIfForeign: origin == copyOrigin && s.Global == nil && s.target.Namespace == s.Namespace}
	item.ItemID = v1beta2.ItemID{
		Group: resource.Group, Version: resource.Version, Kind: resource.Kind, Name: manifest.GetName(),
		Namespace: s.target.Namespace, Tenant: s.target.Tenant, Origin: origin,
	}
	item.Status.ClusterScoped = !resource.Namespaced
	if resource.Namespaced {
		item.Namespace = cmp.Or(item.Namespace, manifest.GetNamespace())
		if item.Namespace == "" {
			return errors.New("metadata.namespace is required, since the scope is " + string(s.Scope))
		}
	}
	manifest.SetNamespace(KeyOf(item.ProcessedItem).Namespace)

	if s.seen.Has(inAnyVersion(item.ItemID)) {
		return nil
	}
	s.seen.Insert(inAnyVersion(item.ItemID))
	s.bytes += weight.OfValue(manifest.Object)
	if s.bytes > maxGlobalPlanBytes || s.bytes > maxPlanBytes && s.Global == nil || len(s.plan.Items) == MaxItems {
		return errTooMuch
	}
	s.plan.Items = append(s.plan.Items, item)
	return nil
}

// inAnyVersion identifies an item as its field manager does.
func inAnyVersion(id v1beta2.ItemID) v1beta2.ItemID {
	id.Version = ""
	return id
}
