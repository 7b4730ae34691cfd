# bob's namespaces must start with "gas-", and he sees his Tenant's PersistentVolumes.
apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata:
  name: gas
spec:
  owners:
  - kind: User
    name: bob
    proxySettings:
    - kind: PersistentVolumes
      operations: [List]
  forceTenantPrefix: true
