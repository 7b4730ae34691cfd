package migration

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// authorless names the TenantResources whose rights nobody was seen to hold.
func authorless(w *snapshot.Snapshot, resource *v1beta2.TenantResource, report reporter) {
	const remedy = "; review it, and give it a spec.serviceAccount"
	identity, err := replication.Of(resource).Identity(ptr.Deref(w.Configuration().Spec.Impersonation, v1beta2.ImpersonationConfiguration{}))
	switch {
	case err != nil:
		report(nil, "cannot run: "+err.Error())
	case identity.Username == tenancy.Replicator:
		report(nil, "has neither an account nor a recorded author, and so has the wide rights of "+tenancy.Replicator+remedy)
	case identity.Account == nil && resource.Status.ActingAs == "":
		// Only Tenure's admission keeps that annotation honest.
		report(annotationsPath.Key(v1beta2.AuthorAnnotation), fmt.Sprintf("makes it act as %q, and may not have been written by Tenure", identity.Username)+remedy)
	}
}

func replicatedItems(_ *snapshot.Snapshot, object client.Object, report reporter) {
	subject := replication.Of(object)
	for i, entry := range entriesOf(object) {
		for j, source := range entry.NamespacedItems {
			path := spec.Child("resources").Index(i).Child("namespacedItems").Index(j)
			switch {
			case strings.Contains(source.Name+source.Namespace+ptr.To(ptr.Deref(source.Selector, metav1.LabelSelector{})).String(), "{{"):
				report(path, "its placeholders are replaced for each target")
			case subject.Global == nil && source.Namespace != "" && source.Namespace != subject.Namespace:
				report(path, "is copied into the TenantResource's own namespace too")
			}
		}
	}
	if subject.Status != nil && subject.Status.Size > replication.MaxItems {
		report(nil, fmt.Sprintf("has %d items, and a replication may have %d; split it", subject.Status.Size, replication.MaxItems))
	}
}
