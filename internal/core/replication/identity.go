package replication

import (
	"cmp"
	"encoding/json"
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

// Identity returns the first of: the account in the spec, the one in the configuration, a
// TenantResource's author, and the replicator.
func (r Replication) Identity(config v1beta2.ImpersonationConfiguration) (Identity, error) {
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
	} else if authored && r.Global == nil {
		identity.UserInfo = authenticationv1.UserInfo{}
		if err := json.Unmarshal([]byte(record), &identity.UserInfo); err != nil || identity.Username == "" {
			return Identity{}, fmt.Errorf("the annotation %s names no user; change the spec to become the author", v1beta2.AuthorAnnotation)
		}
	}
	identity.Groups = append(identity.Groups, group)
	return identity, nil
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

// AuthorshipOf decides who is the author after a write. old is nil on create.
func AuthorshipOf(old, updated *v1beta2.TenantResource, writer authenticationv1.UserInfo, class tenancy.Class) (Authorship, error) {
	stored := recordOf(old)
	switch {
	case class == tenancy.Administrator:
		// An administrator's edit must not hand the replicator's rights to items that a tenant wrote.
		return Authorship{Record: cmp.Or(recordOf(updated), stored)}, nil
	case old != nil && equality.Semantic.DeepEqual(old.Spec, updated.Spec), stored != nil && onlyPauses(old.Spec, updated.Spec):
		return Authorship{Record: stored}, nil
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

// onlyPauses keeps whoever stops a tenant's replication from lending it their rights.
func onlyPauses(old, updated v1beta2.TenantResourceSpec) bool {
	updated.Cordoned = old.Cordoned
	return equality.Semantic.DeepEqual(old, updated)
}
