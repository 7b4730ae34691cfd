apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata: {name: oil}
spec:
  owners:
  - kind: User
    name: alice
    clusterResources:
    - apiGroups: ["kyverno.io/*"]
      operations: [List]
      resources: ["*"]
      selector: {matchLabels: {consumer: tenant}}
    - apiGroups: [admissionregistration.k8s.io/v1]
      resources: [mutatingwebhookconfigurations]
      selector: {matchLabels: {consumer: tenant}}
