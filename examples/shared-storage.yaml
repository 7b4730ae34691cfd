# Every tenant user sees the StorageClasses labelled for everyone, on top of any other grant.
apiVersion: capsule.clastix.io/v1beta1
kind: GlobalProxySettings
metadata:
  name: shared-storage
spec:
  rules:
  - subjects:
    - kind: Group
      name: projectcapsule.dev
    clusterResources:
    - apiGroups: [storage.k8s.io]
      resources: [storageclasses]
      selector:
        matchLabels: {audience: everyone}
