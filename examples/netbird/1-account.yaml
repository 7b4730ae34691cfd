# Where the proxy runs. The manager needs --netbird-namespaces=netbird, and no Tenant may own it.
apiVersion: v1
kind: Namespace
metadata:
  name: netbird
  labels:
    # The NetBird client needs NET_ADMIN and NET_RAW.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cluster-proxy
  namespace: netbird
---
# This role reads everything and impersonates anyone, so keep the namespace to administrators.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: netbird-cluster-proxy
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenure-proxy}
subjects:
- {kind: ServiceAccount, name: cluster-proxy, namespace: netbird}
---
# The replicas share a key in a Secret, so that one can continue a list that another began.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cluster-proxy
  namespace: netbird
rules:
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cluster-proxy
  namespace: netbird
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cluster-proxy}
subjects:
- {kind: ServiceAccount, name: cluster-proxy, namespace: netbird}
