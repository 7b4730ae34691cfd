package ledger

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// ReadHold returns the hold on the name of a namespace, given the manager's own namespace. Its Lease is nil if there is none.
func ReadHold(ctx context.Context, reader client.Reader, namespace, name string) (tenancy.Hold, error) {
	lease := &coordinationv1.Lease{}
	if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: tenancy.HoldPrefix + name}, lease); err != nil {
		return tenancy.Hold{}, client.IgnoreNotFound(err)
	}
	return tenancy.Hold{Lease: lease}, nil
}

// Hold returns that on the name of a namespace.
func (s *Store) Hold(ctx context.Context, name string) (tenancy.Hold, error) {
	return ReadHold(ctx, s.live, s.settings.Namespace, name)
}

// BeginHold holds back the name of a namespace that is being deleted.
func (s *Store) BeginHold(ctx context.Context, namespace *metav1.ObjectMeta) error {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: s.settings.Namespace, Name: tenancy.HoldPrefix + namespace.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, s.live, lease, func() error {
		tenancy.Hold{Lease: lease}.Begin(namespace, time.Now())
		return nil
	})
	return err
}
