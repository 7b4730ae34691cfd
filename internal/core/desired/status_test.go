package desired_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
)

func TestAStatusFitsInEtcd(t *testing.T) {
	for name, c := range map[string]struct {
		namespaces, metadata, owners int
		truncated                    []string
	}{
		"an ordinary Tenant":         {10, 1000, 3, nil},
		"a large annotation":         {16, 100_000, 3, []string{"spaces.metadata"}},
		"2,000 namespaces with 8 kB": {2000, 8000, 3, []string{"spaces.metadata"}},
		"10,000 namespaces":          {10_000, 0, 3, []string{"spaces.metadata", "spaces"}},
		"30,000 owners":              {10, 0, 30_000, []string{"owners"}},
	} {
		t.Run(name, func(t *testing.T) {
			tenant, metadata := &v1beta2.Tenant{}, &v1beta2.Metadata{Annotations: map[string]string{"a": strings.Repeat("x", c.metadata)}}
			for i := range c.namespaces {
				ready := metav1.Condition{Type: "Ready", Status: "True", Reason: "Succeeded", Message: "reconciled", LastTransitionTime: metav1.Unix(1, 0)}
				if i == c.namespaces-1 {
					ready.Status = "False"
				}
				space := v1beta2.SpaceStatus{Name: fmt.Sprint("namespace-", i), Metadata: metadata, Conditions: []metav1.Condition{ready}}
				tenant.Status.Namespaces, tenant.Status.Spaces = append(tenant.Status.Namespaces, space.Name), append(tenant.Status.Spaces, space)
			}
			for i := range c.owners {
				tenant.Status.Owners = append(tenant.Status.Owners, v1beta2.Owner{Subject: v1beta2.Subject{Kind: "User", Name: fmt.Sprint("someone-", i)}})
			}
			desired.BoundStatus(tenant)
			equal(t, tenant.Status.Truncated, c.truncated)
			equal(t, len(tenant.Status.Namespaces), c.namespaces)
			encoded, _ := json.Marshal(tenant)
			if len(encoded) > 1300<<10 || !strings.Contains(string(encoded), `"status":"False"`) {
				t.Errorf("it has %d bytes, or has lost the namespace that fails", len(encoded))
			}
		})
	}
}
