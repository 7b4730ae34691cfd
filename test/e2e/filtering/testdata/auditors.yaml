apiVersion: capsule.clastix.io/v1beta1
kind: GlobalProxySettings
metadata: {name: auditors}
spec:
  rules:
  - subjects:
    - {kind: Group, name: auditors}
    clusterResources:
    - apiGroups: ["kyverno.io/*"]
      operations: [List]
      resources: ["*"]
      selector: {matchLabels: {consumer: tenant}}
    - apiGroups: [admissionregistration.k8s.io/v1]
      resources: [mutatingwebhookconfigurations]
      selector: {matchLabels: {consumer: tenant}}
