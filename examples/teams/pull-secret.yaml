apiVersion: v1
kind: Namespace
metadata:
  name: platform
---
# An empty login. Keep the real one out of Git, and let your secret manager write it here.
apiVersion: v1
kind: Secret
metadata:
  name: registry
  namespace: platform
type: kubernetes.io/dockerconfigjson
stringData:
  .dockerconfigjson: '{"auths": {}}'
---
# Copies it to every namespace of the Tenants that have the label.
apiVersion: capsule.clastix.io/v1beta2
kind: GlobalTenantResource
metadata:
  name: pull-secret
spec:
  tenantSelector:
    matchLabels: {pull-secret: registry}
  resources:
  - namespacedItems:
    - {apiVersion: v1, kind: Secret, namespace: platform, name: registry}
