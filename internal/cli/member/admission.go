package member

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/self"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

var writeVerbs = []string{"create", "update", "patch", "delete", "deletecollection"}

// admit returns why admission refuses a request that RBAC allows, or "".
func (e *explainer) admit(ctx context.Context, namespace string) (refusal string, _ error) {
	if e.Path != "" || !slices.Contains(writeVerbs, e.Verb) {
		return "", nil
	}
	switch tried, err := e.dryRun(ctx, namespace); {
	case !tried:
	case err == nil:
		e.because("a dry run is admitted")
		return "", nil
	case apierrors.IsNotFound(err):
		e.because("there is no such object at present")
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsAlreadyExists(err):
		return "a dry run is refused: " + err.Error(), nil
	default:
		return "", fmt.Errorf("trying it as a dry run: %w", err)
	}

	tenant, seen := e.find(namespace)
	if frozen := cmp.Or(tenant.Frozen, seen.Frozen); frozen != "" {
		if bound, err := e.boundByCordon(ctx); bound || err != nil {
			return "admission refuses it: " + frozen, err
		}
	}
	if len(seen.Rules) > 0 && e.Subresource == "" && !slices.Contains([]string{"delete", "deletecollection"}, e.Verb) {
		e.because("the object must also meet the rules that `tenure status` shows")
	}
	return "", nil
}

func (e *explainer) boundByCordon(ctx context.Context) (bool, error) {
	switch {
	case e.report.Administrator, slices.Contains(policy.Events, served.NameOf(e.Resource).GroupResource()),
		e.Subresource != "" && !slices.Contains(tenancy.CordonedSubresources, e.Subresource):
		return false, nil
	case e.report.TenantUser:
		return true, nil
	}
	clusterWide, err := e.ask(ctx, e.Verb, "")
	return !clusterWide.Whole(), err
}

// dryRun tries the requests that need no content. It keeps to the kinds that Tenure knows, since an aggregated server may
// ignore the option and really write.
func (e *explainer) dryRun(ctx context.Context, namespace string) (tried bool, _ error) {
	object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: e.nameIn(namespace)}}
	object.SetGroupVersionKind(served.KindOf(e.Resource))
	if e.Resource.Namespaced {
		object.Namespace = namespace
	}
	switch {
	case e.Subresource != "" || !e.Scheme().Recognizes(object.GroupVersionKind()):
	case e.Verb == "create" && e.aboutNamespaces():
		return true, e.Create(ctx, e.newNamespace(), client.DryRunAll)
	case object.Name == "" || e.Resource.Namespaced && namespace == "":
	case e.Verb == "delete":
		return true, e.Delete(ctx, object, client.DryRunAll)
	case e.Verb == "patch":
		return true, e.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte("{}")), client.DryRunAll)
	}
	return false, nil
}

func (e *explainer) newNamespace() *corev1.Namespace {
	namespace, tenant := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.Name}}, e.Tenant
	if e.Name == "" {
		if i := slices.IndexFunc(e.report.Tenants, func(tenant self.Tenant) bool { return tenant.Owner }); i >= 0 {
			tenant = cmp.Or(tenant, e.report.Tenants[i].Name)
		}
		// The prefix meets forceTenantPrefix.
		namespace.GenerateName = cmp.Or(tenant, "example") + "-"
	}
	if tenant != "" {
		namespace.Labels = map[string]string{v1beta2.TenantLabel: tenant}
	}
	return namespace
}
