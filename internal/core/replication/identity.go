package replication

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Identity is whom the manager impersonates for a replication. It never acts as itself.
type Identity struct {
	authenticationv1.UserInfo
	// Account is nil unless the user is a ServiceAccount that the spec or the configuration chose.
	Account *v1beta2.AccountReference
}

// ByOwners takes the place of an author, and makes a TenantResource act as an owner of its Tenant.
const ByOwners = "owners"

// Identity returns the first of: the account in the spec, the one in the configuration, a TenantResource's author or one of
// its Tenant's owners, and the replicator.
func (r Replication) Identity(config v1beta2.ImpersonationConfiguration, owners []tenancy.Owner) (Identity, error) {
	fallback, group := v1beta2.AccountReference{Namespace: r.Namespace, Name: config.TenantDefaultServiceAccount}, tenancy.TenantReplications
	if r.Global != nil {
		fallback = v1beta2.AccountReference{Namespace: config.GlobalDefaultServiceAccountNamespace, Name: config.GlobalDefaultServiceAccount}
		group = tenancy.GlobalReplications
	}

	identity := Identity{UserInfo: authenticationv1.UserInfo{Username: tenancy.Replicator, Groups: []string{user.AllAuthenticated}}}
	if record, authored := r.Annotations[v1beta2.AuthorAnnotation]; r.Account != nil || fallback.Name != "" {
		identity.Account = cmp.Or(r.Account, &fallback)
		identity.Username = serviceaccount.MakeUsername(identity.Account.Namespace, identity.Account.Name)
		identity.Groups = append(serviceaccount.MakeGroupNames(identity.Account.Namespace), user.AllAuthenticated)
	} else if record == ByOwners && r.Global == nil {
		owner, found := ablestOwner(owners)
		if !found {
			return Identity{}, errors.New("it has no author, and its Tenant has no owner to act as; set spec.serviceAccount")
		}
		identity.UserInfo = userOf(owner)
	} else if authored && r.Global == nil {
		identity.UserInfo = authenticationv1.UserInfo{}
		if err := json.Unmarshal([]byte(record), &identity.UserInfo); err != nil || identity.Username == "" {
			return Identity{}, fmt.Errorf("the annotation %s names no user; change the items to become the author", v1beta2.AuthorAnnotation)
		}
	}
	identity.Groups = append(identity.Groups, group)
	return identity, nil
}

// ablestOwner prefers an owner with the role admin, and then a group, which outlasts its members.
func ablestOwner(owners []tenancy.Owner) (_ v1beta2.Subject, found bool) {
	owners = slices.DeleteFunc(slices.Clone(owners), func(owner tenancy.Owner) bool {
		return slices.Contains(owner.Routes, tenancy.Route{Kind: tenancy.Administering}) || len(owner.ClusterRoles) == 0
	})
	if len(owners) == 0 {
		return v1beta2.Subject{}, false
	}
	// They are sorted by kind, with groups first.
	i := slices.IndexFunc(owners, func(owner tenancy.Owner) bool {
		return slices.Contains(owner.ClusterRoles, "admin") || slices.Contains(owner.ClusterRoles, "cluster-admin")
	})
	return owners[max(i, 0)].Subject, true
}

func userOf(subject v1beta2.Subject) authenticationv1.UserInfo {
	if subject.Kind == v1beta2.GroupOwner {
		return authenticationv1.UserInfo{Username: "system:tenure:owner", Groups: []string{subject.Name, user.AllAuthenticated}}
	}
	var groups []string
	if home := tenancy.HomeOf(subject); home != "" {
		groups = serviceaccount.MakeGroupNames(home)
	}
	return authenticationv1.UserInfo{Username: subject.Name, Groups: append(groups, user.AllAuthenticated)}
}

// HasReplicatorRights reports whether a TenantResource was stored with no author, and so still acts with wide rights.
func (r Replication) HasReplicatorRights(config v1beta2.ImpersonationConfiguration) bool {
	identity, err := r.Identity(config, nil)
	return err == nil && r.Global == nil && identity.Username == tenancy.Replicator
}

// CleanupIdentity takes a TenantResource's own fields out of a namespace that has left its Tenant.
func CleanupIdentity() Identity {
	groups := []string{user.AllAuthenticated, tenancy.TenantReplications}
	return Identity{UserInfo: authenticationv1.UserInfo{Username: tenancy.Replicator, Groups: groups}}
}

// Authorship is what a write does to the author of a TenantResource.
type Authorship struct {
	// Record is the value that the author annotation must have, or nil if it must be absent.
	Record *string
	// Taken says that the writer becomes the author.
	Taken bool
}

// Writer is who writes a TenantResource.
type Writer struct {
	authenticationv1.UserInfo
	// Administrator says that the configuration names the writer as one.
	Administrator bool
	// ClusterAdmin is asked only if it matters.
	ClusterAdmin func() bool
}

// AuthorshipOf decides who is the author after a write. old is nil on create. Whoever can do more than the author must not
// lend that to items which a tenant wrote, so only a change of the items can change the author, and no administrator's does.
func AuthorshipOf(old, updated *v1beta2.TenantResource, by Writer) (Authorship, error) {
	stored, submitted, writer := recordOf(old), recordOf(updated), by.UserInfo
	sameItems := old != nil && equality.Semantic.DeepEqual(itemsOf(old.Spec), itemsOf(updated.Spec))
	switch {
	case by.Administrator && sameItems:
		return Authorship{Record: cmp.Or(submitted, stored)}, nil
	case by.Administrator:
		return Authorship{Record: cmp.Or(submitted, stored, new(ByOwners))}, nil
	case sameItems:
		return Authorship{Record: stored}, nil
	case old != nil && by.ClusterAdmin():
		return Authorship{Record: cmp.Or(stored, new(ByOwners))}, nil
	case submitted != nil && old == nil && by.ClusterAdmin():
		// This is a restore.
		return Authorship{Record: submitted}, nil
	}
	writer.Groups = slices.DeleteFunc(slices.Clone(writer.Groups), func(group string) bool {
		return group == tenancy.TenantReplications || group == tenancy.GlobalReplications
	})
	encoded, err := json.Marshal(writer)
	return Authorship{Record: new(string(encoded)), Taken: true}, err
}

// RecordedIn reports whether the object has the right annotation.
func (a Authorship) RecordedIn(object *v1beta2.TenantResource) bool {
	return equality.Semantic.DeepEqual(a.Record, recordOf(object))
}

func recordOf(object *v1beta2.TenantResource) *string {
	if object != nil {
		if record, present := object.Annotations[v1beta2.AuthorAnnotation]; present {
			return &record
		}
	}
	return nil
}

// itemsOf returns a spec without the fields that say only when it is carried out.
func itemsOf(spec v1beta2.TenantResourceSpec) v1beta2.TenantResourceSpec {
	spec.Cordoned, spec.ResyncPeriod, spec.DependsOn = false, nil, nil
	return spec
}
