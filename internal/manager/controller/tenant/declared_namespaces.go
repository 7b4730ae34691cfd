package tenant

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

const errNamespacesToCome = reconciler.PendingError("Waiting for the namespaces of spec.namespaces")

// syncDeclared creates or takes over what spec.namespaces lacks. Admission holds a new namespace to the Tenant's quota and prefix.
func (r *Reconciler) syncDeclared(ctx context.Context, want *declared) error {
	lacking := want.lacking
	var failures []error
	for _, taken := range lacking.Taken {
		failures = append(failures, reconciler.Invalid(errors.New("spec.namespaces: "+taken)))
	}
	// A replica that lacks the Tenant's class would give a new namespace the wrong metadata.
	if len(lacking.Absent) > 0 && !r.Replicas.HaveSeen(ctx, want.declarations()...) {
		return reconciler.ErrReplicasBehind
	}
	for _, namespace := range lacking.Absent {
		if err := client.IgnoreAlreadyExists(r.Client.Create(ctx, namespace)); err != nil {
			failures = append(failures, fmt.Errorf("creating the namespace %s: %w", namespace.Name, err))
		}
	}
	for _, joined := range lacking.Inherited {
		namespace := &corev1.Namespace{}
		err := r.Client.Get(ctx, client.ObjectKey{Name: joined.Name}, namespace)
		if err == nil && namespace.ResourceVersion == joined.ResourceVersion {
			err = reconciler.Patch(ctx, r.Client, namespace, func() { namespace.ObjectMeta = *joined })
		}
		failures = append(failures, err)
	}
	if err := errors.Join(failures...); err != nil || len(lacking.Absent)+len(lacking.Inherited)+len(lacking.Waiting) == 0 {
		return err
	}
	return errNamespacesToCome
}
