package replication

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// batch adds the items of one entry for one target to the plan.
type batch struct {
	*planner
	target Target
	extra  *v1beta2.Metadata
	// seen spans the entries, so that the first of several sources with one name wins.
	seen sets.Set[v1beta2.ItemID]
}

func (b batch) addCopies(reference *v1beta2.SourceReference) error {
	copies, err := b.copies(reference, b.target)
	for i := 0; err == nil && i < len(copies); i++ {
		err = b.add(copies[i], copyOrigin)
	}
	return err
}

func (b batch) addRaw(raw *runtime.RawExtension, origin string) error {
	raw, err := withTexts(raw, placeholdersOf(b.target).expand)
	if err != nil {
		return err
	}
	manifest, err := decodeManifest(*raw)
	if err != nil {
		return err
	}
	return b.add(manifest, origin)
}

func (b batch) addGenerated(generator v1beta2.Generator, data map[string]any, origin string) error {
	manifests, err := b.generate(generator, data)
	for d := 0; err == nil && d < len(manifests); d++ {
		err = b.add(manifests[d], fmt.Sprintf("%s-%d", origin, d))
	}
	return err
}

// add is the one way into a plan, so what it refuses no kind of item can have.
func (b batch) add(manifest *unstructured.Unstructured, origin string) error {
	resource, err := b.itemResource(manifest.GetAPIVersion(), manifest.GetKind())
	if err != nil {
		return err
	}
	if manifest, err = prepared(manifest, b.extra); err != nil {
		return err
	}
	if manifest.GetName() == "" || len(content.IsPathSegmentName(manifest.GetName())) > 0 {
		return fmt.Errorf("the %s needs a metadata.name, without / or %%", resource.Kind)
	}

	item := Item{Manifest: manifest, SkipIfForeign: origin == copyOrigin && b.Global == nil && b.target.Namespace == b.Namespace}
	item.ItemID = v1beta2.ItemID{
		Group: resource.Group, Version: resource.Version, Kind: resource.Kind, Name: manifest.GetName(),
		Namespace: b.target.Namespace, Tenant: b.target.Tenant, Origin: origin,
	}
	item.Status.ClusterScoped = !resource.Namespaced
	if resource.Namespaced && item.Namespace == "" {
		if item.Namespace = manifest.GetNamespace(); item.Namespace == "" {
			return errors.New("metadata.namespace is required, since the scope is " + string(b.Scope))
		}
	}
	manifest.SetNamespace(KeyOf(item.ProcessedItem).Namespace)

	if b.seen.Has(inAnyVersion(item.ItemID)) {
		return nil
	}
	b.seen.Insert(inAnyVersion(item.ItemID))
	encoded, err := manifest.MarshalJSON()
	if err != nil {
		return err
	}
	if b.bytes += len(encoded); b.bytes > maxPlanBytes || len(b.plan.Items) == MaxItems {
		return errTooMuch
	}
	b.plan.Items = append(b.plan.Items, item)
	return nil
}

// inAnyVersion identifies an item as its field manager does.
func inAnyVersion(id v1beta2.ItemID) v1beta2.ItemID {
	id.Version = ""
	return id
}
