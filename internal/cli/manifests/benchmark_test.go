package manifests_test

import (
	"fmt"
	"strings"
	"testing"
)

const benchmarkTenant = `---
apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata:
  name: team-%[1]d
spec:
  owners:
  - kind: User
    name: user-%[1]d
    clusterResources:
    - apiGroups: [storage.k8s.io]
      resources: [storageclasses]
      selector:
        matchLabels: {audience: team-%[1]d}
  - kind: Group
    name: group-%[1]d
  additionalRoleBindings:
  - clusterRoleName: view
    subjects:
    - {kind: Group, name: auditors}
  namespaceOptions:
    quota: 3
`

func BenchmarkReadTenants(b *testing.B) {
	for _, count := range []int{100, 1000, 10000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			var text strings.Builder
			for i := range count {
				fmt.Fprintf(&text, benchmarkTenant, i)
			}
			b.SetBytes(int64(text.Len()))
			b.ReportAllocs()
			for b.Loop() {
				documents, err := read(text.String())
				if err != nil || len(documents) != count || documents[count-1].Err() != nil {
					b.Fatalf("read %d of %d Tenants, or an invalid one: %v", len(documents), count, err)
				}
			}
		})
	}
}
