apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata:
  name: search
  labels: {pull-secret: registry}
spec:
  className: standard
  namespaces:
  - {name: search-index, labels: {env: prod}}
