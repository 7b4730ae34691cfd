package rules_test

import "testing"

func TestQoSClasses(t *testing.T) {
	const exact = `{resources: {requests: {cpu: 1000m, memory: 1Gi}, limits: {cpu: 1, memory: 1Gi}}}`
	rule := enforce("allow", `workloads: {targets: [pod/volumes], qosClasses: [Guaranteed]}`)
	runRows(t, "Pod.v1", map[string]row{
		"guaranteed":          {rules: rule, object: `{spec: {containers: [` + exact + `]}}`},
		"limits alone":        {rules: rule, object: `{spec: {containers: [{resources: {limits: {cpu: 1, memory: 1}}}]}}`},
		"nothing that counts": {rules: rule, object: `{spec: {containers: [{resources: {requests: {cpu: 0, ephemeral-storage: 1}}}]}}`, denied: says(`ForbiddenQoSClass status.qosClass: the QoS class "BestEffort"`)},
		"an init container":   {rules: rule, object: `{spec: {initContainers: [{}], containers: [` + exact + `]}}`, denied: says("Burstable")},
		"the Pod's own":       {rules: rule, object: `{spec: {resources: {requests: {cpu: 2}}, containers: [` + exact + `]}}`, denied: says("Burstable")},
		"the Pod's own, zero": {rules: rule, object: `{spec: {resources: {requests: {cpu: 0}}, containers: [` + exact + `]}}`},
		"the status":          {rules: rule, object: `{spec: {containers: [{}]}, status: {qosClass: Guaranteed}}`},
	})
}
