package replication

import (
	"testing"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

func TestAnAnnotationOfATenantStartsAReconcileUnlessItIsACount(t *testing.T) {
	for key, want := range map[string]bool{"example.com/team": true, v1beta2.UsedCountAnnotationPrefix + "databases.example.com_v1": false} {
		updated := &v1beta2.Tenant{}
		if updated.Annotations = map[string]string{key: "1"}; tenantChanged(&v1beta2.Tenant{}, updated) != want {
			t.Errorf("%s: want %t", key, want)
		}
	}
}
