package admit

import (
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// protectReplicated keeps everyone but its replication from changing a replicated object.
func protectReplicated(a *admission) {
	if a.Subresource != "" || a.Old == nil || a.Old.Labels[v1beta2.CreatedByLabel] != v1beta2.ByReplications {
		return
	}
	write := replication.ProtectedWrite{
		Caller: a.caller, Object: replication.Key{GroupKind: a.Kind.GroupKind(), Namespace: a.Old.Namespace, Name: a.Old.Name},
		Delete: a.New == nil, Deleting: a.Old.DeletionTimestamp != nil,
		FinalizerOnly: a.collectorReleases() ||
			a.onlyChangesOwnership() && equality.Semantic.DeepEqual(a.Old.OwnerReferences, a.New.OwnerReferences),
	}
	write.Adopts = a.New != nil && !equality.Semantic.DeepEqual(a.Old.OwnerReferences, a.New.OwnerReferences)
	write.Exempt = func() bool {
		confined := model.Ask(a.state, func(m *model.Model) bool { return m.Confines(a.caller) })
		return !confined || a.class() == tenancy.Outsider && a.allowedClusterWide()
	}
	if a.InNamespace() {
		namespace := model.Ask(a.state, func(m *model.Model) *metav1.ObjectMeta { return m.Namespace(a.Namespace) })
		write.Deleting = write.Deleting || namespace == nil || namespace.DeletionTimestamp != nil
	}
	if denial := write.Validate(a.cluster.Trackers(write.Object)); denial != nil {
		a.deny("", "%v", denial)
	}
}

func (a *admission) writer() replication.Writer {
	return replication.Writer{UserInfo: a.User, Administrator: a.class() == tenancy.Administrator, ClusterAdmin: func() bool {
		return a.Assumed == tenancy.Outsider && a.cluster.Allows(a.User, authorizationv1.ResourceAttributes{Verb: "*", Group: "*", Resource: "*"})
	}}
}

func recordAuthor(a *admission, old, updated *v1beta2.TenantResource) {
	authorship, err := replication.AuthorshipOf(old, updated, a.writer())
	delete(a.New.Annotations, v1beta2.AuthorAnnotation)
	if authorship.Record != nil {
		metav1.SetMetaDataAnnotation(a.New, v1beta2.AuthorAnnotation, *authorship.Record)
	}
	a.err = err
}

func validateAuthor(a *admission, old, updated *v1beta2.TenantResource) {
	if updated == nil || a.Sketch {
		return
	}
	authorship, err := replication.AuthorshipOf(old, updated, a.writer())
	switch account := updated.Spec.ServiceAccount; {
	case err != nil:
		a.err = err
	case !authorship.RecordedIn(updated):
		a.deny("metadata.annotations["+v1beta2.AuthorAnnotation+"]",
			"must name whoever last changed the items, but another webhook has altered one of them")
	case authorship.Taken && account != nil && !a.cluster.Allows(a.User, authorizationv1.ResourceAttributes{
		Verb: "impersonate", Resource: "serviceaccounts", Namespace: a.Namespace, Name: account.Name,
	}):
		a.deny("spec.serviceAccount.name", "%q may not impersonate the ServiceAccount %q in the namespace %q; name one that it may, or none",
			a.User.Username, account.Name, a.Namespace)
	}
}
