// Package hostname keeps one Tenant from taking a hostname that is in use outside it. It is pure: no client and no I/O.
package hostname

import (
	"fmt"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// Role says what an object does with a hostname.
type Role int

// The roles.
const (
	// Route receives the hostname's requests.
	Route Role = iota
	// Certificate is presented for it.
	Certificate
	// Listener accepts routes for it, which may be other teams'.
	Listener
)

// Name is a hostname in an object. Its Text is in lower case, and may start with "*.".
type Name struct {
	policy.Value
	Role Role
}

// Use is a Name in a stored object.
type Use struct {
	Name
	Kind   schema.GroupVersionKind
	Object types.NamespacedName
}

// Kinds are those that can name a hostname.
var Kinds = slices.DeleteFunc(slices.Clone(policy.GuardedKinds), func(kind policy.GuardedKind) bool {
	return !slices.Contains(slices.Concat(policy.KindsOf[*networkingv1.Ingress](), policy.KindsOf[*policy.Routing]()), kind.GroupKind)
})

// NamesOf returns the hostnames in an object of the type that policy.NewObject gives its kind. The object may be nil.
func NamesOf(object metav1.Object) (names []Name) {
	add := func(role Role, values ...policy.Value) {
		for _, value := range values {
			value.Text = Normalize(value.Text)
			if value.Text != "" {
				names = append(names, Name{value, role})
			}
		}
	}
	switch object := object.(type) {
	case *networkingv1.Ingress:
		add(Route, policy.HostsOf(object)...)
		add(Certificate, policy.TLSHostsOf(object)...)
	case *policy.Routing:
		add(Route, policy.Value{Field: "spec.host", Text: object.Spec.Host})
		add(Route, policy.ValuesOf("spec.hostnames", object.Spec.Hostnames)...)
		for i, listener := range object.Spec.Listeners {
			add(Listener, policy.Value{Field: fmt.Sprintf("spec.listeners[%d].hostname", i), Text: listener.Hostname})
		}
	}
	return names
}

// UsesOf returns the hostnames in a stored object, given as JSON.
func UsesOf(kind schema.GroupVersionKind, encoded []byte) (uses []Use) {
	object := policy.NewObject(kind.GroupKind())
	// A field of another type holds no hostname, and the others are still decoded.
	_ = utiljson.Unmarshal(encoded, object)
	for _, name := range NamesOf(object) {
		uses = append(uses, Use{name, kind, types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}})
	}
	return uses
}

// Normalize spells a hostname as DNS compares it.
func Normalize(host string) string {
	return strings.TrimSuffix(strings.ToLower(strings.TrimSpace(host)), ".")
}

func isWildcard(host string) bool { return strings.HasPrefix(host, "*.") }

// IndexKeys returns the keys under which an index files a hostname: itself, and each domain that it is under.
func IndexKeys(host string) []string {
	keys := []string{host}
	for i, c := range host {
		if c == '.' {
			keys = append(keys, host[i:])
		}
	}
	return keys
}

// SearchKeys returns the keys under which to find what overlaps a hostname. A wildcard overlaps all that is under it, but a name
// overlaps only the wildcard right above it, or a route for "*.com" would shut everyone out.
func SearchKeys(host string) []string {
	if isWildcard(host) {
		return []string{host[1:]}
	}
	_, parent, _ := strings.Cut(host, ".")
	return []string{host, "*." + parent}
}

// Overlaps reports whether a search for a hostname finds another.
func Overlaps(host, other string) bool {
	if isWildcard(host) {
		return strings.HasSuffix(other, host[1:])
	}
	return slices.Contains(SearchKeys(host), other)
}

// View is what a decision knows of a cluster.
type View struct {
	// Overlapping returns the stored uses that a hostname Overlaps.
	Overlapping func(host string) []Use
	// TenantOf returns the name of a namespace's Tenant, or "".
	TenantOf func(namespace string) string
}

// Standing says how a hostname is in use, as one Tenant sees it. own is true if the Tenant has it already, and foreign if a
// new use would take something from another Tenant or from the platform.
func (v View) Standing(tenant, host string) (own, foreign bool) {
	ownedBy := func(use Use) bool { return v.TenantOf(use.Object.Namespace) == tenant }
	for _, use := range v.Overlapping(host) {
		switch holder := v.TenantOf(use.Object.Namespace); {
		case holder == tenant:
			own = own || use.Text == host
		case holder == "":
			// The platform's wildcards and listeners are there for the Tenants to use.
			foreign = foreign || use.Text == host && !isWildcard(host) && use.Role != Listener
		case use.Text == host || isWildcard(host):
			foreign = true
		case use.Role == Route:
			// A Tenant that has a name under another's wildcard shares that domain already.
			foreign = foreign || !slices.ContainsFunc(v.Overlapping(use.Text), ownedBy)
		}
	}
	return own, foreign
}

// maxShared bounds the annotation of a namespace.
const maxShared = 200

// Shared returns the hostnames that a namespace, which may be nil, was found to share.
func Shared(namespace *metav1.ObjectMeta) []string {
	if namespace == nil {
		return nil
	}
	return strings.FieldsFunc(namespace.Annotations[v1beta2.SharedHostnamesAnnotation], func(r rune) bool { return r == ',' })
}

// RecordShared notes on a namespace which of its uses are also in use outside its Tenant. They may then be made anew.
func (v View) RecordShared(namespace *metav1.ObjectMeta, uses []Use) {
	shared := sets.New(Shared(namespace)...)
	for _, use := range uses {
		if _, foreign := v.Standing(v.TenantOf(namespace.Name), use.Text); foreign && shared.Len() < maxShared {
			shared.Insert(use.Text)
		}
	}
	if shared.Len() > 0 {
		metav1.SetMetaDataAnnotation(namespace, v1beta2.SharedHostnamesAnnotation, strings.Join(sets.List(shared), ","))
	}
}

// Taken denies a name. It does not say who has it.
func Taken(name Name) policy.Violation {
	return policy.Violation{Reason: "HostnameOfOtherTenant", Field: name.Field, Value: name.Text, Detail: fmt.Sprintf(
		"%q is in use outside the Tenant; choose another, or ask for it in the Tenant's allowed hostnames or for %s in spec.isolation.allow",
		name.Text, v1beta2.AllowSharedHostnames)}
}
