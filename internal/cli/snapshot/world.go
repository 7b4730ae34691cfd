// Package snapshot builds the model that the proxy and the webhooks decide from, once, out of a live
// cluster or out of manifests, so that commands can put questions to it.
package snapshot

import (
	"cmp"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Options are the settings of the manager and the proxy that no object holds.
type Options struct {
	access.Settings
	ConfigurationName           string
	IgnoredUsers, IgnoredGroups []string
}

// Snapshot is a model with what it was made from.
type Snapshot struct {
	*model.Model
	Options Options
	// Objects are those that were read, and none that was assumed or derived.
	Objects []client.Object
	// Stored are the objects as a cluster holds them: with the built-in ones, each once, and labelled by admission.
	Stored []client.Object
	// Resources has the preferred version of each resource first.
	Resources []metav1.APIResource
	// Gaps say what could not be read. With any, an answer is partial.
	Gaps []string
	// Assumptions say what stands in for something that the manifests lack.
	Assumptions []string

	// asides are the Assumptions that stand for what could not be read, and so outlast a change.
	asides []string
	roles  sets.Set[types.NamespacedName]
	// allRoles says that a role that is not among roles does not exist.
	allRoles bool
	// cluster is nil for manifests.
	cluster *connection
}

func newSnapshot(objects []client.Object, options Options) *Snapshot {
	return &Snapshot{
		Model: model.New(model.Commands, model.Settings{Proxy: options.Settings}), Options: options, Objects: objects, roles: sets.New[types.NamespacedName](),
	}
}

// Environment returns what the check of an object may know of the cluster.
func (w *Snapshot) Environment() model.Environment {
	return model.Environment{Configuration: w.Configuration(), Served: w.Resources}
}

// Live reports whether the world is a cluster's.
func (w *Snapshot) Live() bool { return w.cluster != nil }

// Host returns the address of a live world's server.
func (w *Snapshot) Host() string { return w.cluster.host }

// HasRole reports whether a role is built in or was read.
func (w *Snapshot) HasRole(role types.NamespacedName) bool { return w.roles.Has(role) }

// KnowsRole reports whether it is known what a role allows.
func (w *Snapshot) KnowsRole(role types.NamespacedName) bool { return w.allRoles || w.roles.Has(role) }

// Ignores reports whether the proxy forwards all of a caller's requests.
func (w *Snapshot) Ignores(caller tenancy.Caller) bool {
	return slices.Contains(w.Options.IgnoredUsers, caller.Name) || sets.New(w.Options.IgnoredGroups...).HasAny(caller.Groups...)
}

// All returns the objects of one type.
func All[T client.Object](objects []client.Object) []T {
	var typed []T
	for _, object := range objects {
		if found, is := object.(T); is {
			typed = append(typed, found)
		}
	}
	return typed
}

func each[T client.Object](objects []client.Object, set func(T)) {
	for _, object := range All[T](objects) {
		set(object)
	}
}

// configure activates the named configuration, or the only one.
func (w *Snapshot) configure(objects []client.Object) {
	name, all := cmp.Or(w.Options.ConfigurationName, "default"), All[*v1beta2.CapsuleConfiguration](objects)
	i := slices.IndexFunc(all, func(config *v1beta2.CapsuleConfiguration) bool {
		return config.Name == name || (len(all) == 1 && w.Options.ConfigurationName == "")
	})
	if i >= 0 {
		w.SetConfiguration(all[i])
		return
	}
	absence := "there is no CapsuleConfiguration"
	switch {
	case len(all) > 0:
		absence += fmt.Sprintf(" named %q (--configuration-name chooses another)", name)
	case len(w.Gaps) > 0:
		absence = "no CapsuleConfiguration could be read"
	}
	w.Assumptions = append(w.Assumptions, absence+", so the tenant users are taken to be the group projectcapsule.dev")
	w.SetConfiguration(tenancy.DefaultConfiguration(name))
}

// feed gives the model the objects, in the order that costs least: each Tenant is then derived once.
func (w *Snapshot) feed(objects []client.Object) {
	each(objects, w.SetNamespace)
	each(objects, w.SetServiceAccount)
	each(objects, w.SetTenantOwner)
	each(objects, w.SetProxySetting)
	each(objects, w.SetTenant)
	each(objects, w.SetGlobalSettings)
	each(objects, func(role *rbacv1.Role) {
		w.roles.Insert(client.ObjectKeyFromObject(role))
		w.SetRole(role)
	})
	each(objects, func(role *rbacv1.ClusterRole) {
		w.roles.Insert(client.ObjectKeyFromObject(role))
		w.SetClusterRole(role)
	})
	each(objects, w.SetRoleBinding)
	each(objects, w.SetClusterRoleBinding)
}
