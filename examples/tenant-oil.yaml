# alice may create three namespaces, and sees the StorageClasses labelled for her team.
apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata:
  name: oil
spec:
  owners:
  - kind: User
    name: alice
    clusterResources:
    - apiGroups: [storage.k8s.io]
      resources: [storageclasses]
      selector:
        matchLabels: {audience: oil}
  namespaceOptions:
    quota: 3
