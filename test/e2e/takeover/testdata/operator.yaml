# What matters of NetBird's operator once it has stopped: a webhook on every Pod that fails closed.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: netbird-operator-mpod-webhook, labels: {app.kubernetes.io/instance: netbird-operator}}
webhooks:
- name: mpod-v1.netbird.io
  clientConfig: {service: {namespace: netbird, name: netbird-operator-webhook-service}}
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
  sideEffects: None
  admissionReviewVersions: [v1]
---
apiVersion: v1
kind: Namespace
metadata: {name: netbird}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: netbird, name: netbird-operator, labels: {app.kubernetes.io/instance: netbird-operator}}
spec:
  replicas: 0
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec:
      containers: [{name: manager, image: netbird.invalid/none}]
