package webhook

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota/pool"
)

var (
	resourcePools = ownResource("resourcepools")
	poolClaims    = ownResource("resourcepoolclaims")
)

// mutatePool adds the zero defaults, and spells each empty selector {}.
func mutatePool(req *request) (admission.Response, error) {
	submitted, err := decodeObject[v1beta2.ResourcePool](req.Object)
	if err != nil {
		return admission.Response{}, err
	}
	response := admission.Allowed("")
	if defaults := pool.Defaults(&submitted.Spec); len(defaults) > len(submitted.Spec.Defaults) {
		response.Patches = append(response.Patches, webhook.JSONPatchOp{Operation: "add", Path: "/spec/defaults", Value: defaults})
	}
	for i, selector := range submitted.Spec.Selectors {
		if selector.MatchLabels != nil && len(selector.MatchLabels) == 0 {
			response.Patches = append(response.Patches, webhook.JSONPatchOp{Operation: "remove", Path: fmt.Sprintf("/spec/selectors/%d/matchLabels", i)})
		}
	}
	return response, nil
}

// mutateClaim fills in the pool and drops a needless release, on top of what the Tenant changes in any object.
func (w *Webhooks) mutateClaim(ctx context.Context, req *request) (admission.Response, error) {
	old, claim, err := decodeBoth[v1beta2.ResourcePoolClaim](req)
	if err != nil {
		return admission.Response{}, err
	}
	var patches []webhook.JSONPatchOp
	if pool.AsksForRelease(claim) && !pool.InUse(old) {
		patches = append(patches, webhook.JSONPatchOp{Operation: "remove", Path: "/metadata/annotations/" + strings.ReplaceAll(v1beta2.ReleaseAnnotation, "/", "~1")})
	}
	// Without spec.claim the schema refuses the object, and there may be no spec to patch.
	if claim.Spec.Pool == "" && claim.Spec.Claim != nil {
		name, err := w.choosePool(ctx, req.Namespace, old, claim)
		if err != nil {
			return admission.Response{}, err
		}
		patches = append(patches, webhook.JSONPatchOp{Operation: "add", Path: "/spec/pool", Value: name})
	}
	response, err := w.mutateContent(ctx, req)
	response.Patches = append(patches, response.Patches...)
	return response, err
}

// choosePool passes over the caches: the choice is made once, often right after the pool was created.
func (w *Webhooks) choosePool(ctx context.Context, namespaceName string, old, claim *v1beta2.ResourcePoolClaim) (string, error) {
	if pool.InUse(old) {
		return old.Spec.Pool, nil
	}
	var (
		pools     v1beta2.ResourcePoolList
		namespace corev1.Namespace
	)
	if err := w.Live.List(ctx, &pools); err != nil {
		return "", fmt.Errorf("listing the ResourcePools: %w", err)
	}
	if err := w.Live.Get(ctx, client.ObjectKey{Name: namespaceName}, &namespace); err != nil {
		return "", fmt.Errorf("reading the namespace: %w", err)
	}
	return pool.Choose(pools.Items, claim, &namespace), nil
}

// judgePoolChange returns what forbids a change to a stored pool or claim. updated is nil for a deletion.
func (w *Webhooks) judgePoolChange(ctx context.Context, req *request, old, updated runtime.Object) (field.ErrorList, error) {
	switch old := old.(type) {
	case *v1beta2.ResourcePool:
		if updated, ok := updated.(*v1beta2.ResourcePool); ok {
			return pool.ValidateUpdate(old, updated), nil
		}
	case *v1beta2.ResourcePoolClaim:
		updated, _ := updated.(*v1beta2.ResourcePoolClaim)
		if problems := pool.ValidateClaimChange(old, updated); len(problems) > 0 || updated != nil {
			return problems, nil
		}
		return w.judgeCollection(ctx, req, old)
	}
	return nil, nil
}

// judgeCollection holds off the garbage collector, which in a foreground deletion starts on a pool's
// claims before the controller has detached them.
func (w *Webhooks) judgeCollection(ctx context.Context, req *request, claim *v1beta2.ResourcePoolClaim) (field.ErrorList, error) {
	if !req.caller.IsGarbageCollector() {
		return nil, nil
	}
	for _, name := range pool.OwningPools(claim) {
		var owner v1beta2.ResourcePool
		if err := w.Live.Get(ctx, client.ObjectKey{Name: name}, &owner); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("reading the ResourcePool: %w", err)
		} else if err == nil && pool.MustOrphan(&owner, claim) {
			return field.ErrorList{field.Forbidden(field.NewPath("metadata", "ownerReferences"),
				fmt.Sprintf("the ResourcePool %q does not set spec.config.deleteBoundResources, so the claim outlives it", name))}, nil
		}
	}
	return nil, nil
}
