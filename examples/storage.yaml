# Cluster-wide objects. RBAC could only show an owner all of a kind, or none.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: shared-disk
  labels: {audience: everyone}
provisioner: kubernetes.io/no-provisioner
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: fast-disk
  labels: {audience: oil}
provisioner: kubernetes.io/no-provisioner
---
# Granted to nobody.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: platform-disk
provisioner: kubernetes.io/no-provisioner
---
# A volume gets this label when a claim in one of the Tenant's namespaces takes it.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: gas-archive
  labels: {capsule.clastix.io/tenant: gas}
spec:
  storageClassName: shared-disk
  accessModes: [ReadWriteOnce]
  capacity: {storage: 10Gi}
  csi: {driver: disk.example.com, volumeHandle: gas-archive}
---
# In no Tenant.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: platform-backup
spec:
  storageClassName: platform-disk
  accessModes: [ReadWriteOnce]
  capacity: {storage: 10Gi}
  csi: {driver: disk.example.com, volumeHandle: platform-backup}
