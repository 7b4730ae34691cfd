apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata:
  name: shop
  labels: {pull-secret: registry}
spec:
  className: standard
  data: {cpu: 16}
