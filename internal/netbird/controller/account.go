// Package controller keeps a NetBird account, and the proxies that run on it, as the netbird.io objects declare.
//
// Any step may be the last before a crash. So the finalizer comes first, every remote object can be found without its
// id, and nothing is read from a cache: a stale status would make a second key.
package controller

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/netbird/management"
	"github.com/tenure-project/tenure/internal/netbird/plan"
)

// account is what the steps of all kinds work with.
type account struct {
	options  Options
	workload plan.Workload
	live     client.Client
	remote   *management.Client
	// reader has the token that proxies get.
	reader *management.Client
	// acceptedToken is the last such token that was seen to work and to be read-only. Only the ClusterProxies' one worker uses it.
	acceptedToken string
}

// groupsFor returns what the references of an object in the namespace resolve against.
func (a *account) groupsFor(ctx context.Context, namespace string) (plan.Groups, error) {
	// In this order, a Group that has an id is in the remote list.
	var local v1alpha1.GroupList
	if err := a.live.List(ctx, &local, client.InNamespace(namespace)); err != nil {
		return plan.Groups{}, err
	}
	remote, err := a.remote.Groups(ctx)
	return plan.Groups{Remote: remote, Local: local.Items}, err
}

// deleteAll deletes remote objects, of which some may be gone already.
func deleteAll(ctx context.Context, remove func(context.Context, string) error, ids ...string) error {
	for _, id := range ids {
		if err := remove(ctx, id); err != nil && !management.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// loadChild reads a child, which may not exist yet, and refuses an object of that name that is someone else's.
func (a *account) loadChild(ctx context.Context, owner, child client.Object) error {
	if err := a.live.Get(ctx, client.ObjectKeyFromObject(child), child); err != nil {
		return client.IgnoreNotFound(err)
	}
	if metav1.IsControlledBy(child, owner) {
		return nil
	}
	kind, err := a.live.GroupVersionKindFor(child)
	if err != nil {
		return err
	}
	message := fmt.Sprintf("the %s %s exists and does not belong to this object", kind.Kind, child.GetName())
	return &plan.Problem{Reason: v1alpha1.NameConflictReason, Message: message}
}

// saveChild creates a loaded child as change leaves it, or saves the difference if there is one.
func saveChild(ctx context.Context, c client.Client, owner, child client.Object, change func()) error {
	if child.GetUID() != "" {
		return reconciler.Patch(ctx, c, child, change)
	}
	change()
	// To block the owner's deletion takes a further right, and nothing needs it.
	if err := controllerutil.SetControllerReference(owner, child, c.Scheme(), controllerutil.WithBlockOwnerDeletion(false)); err != nil {
		return err
	}
	return c.Create(ctx, child)
}
