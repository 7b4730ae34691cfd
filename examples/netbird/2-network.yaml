# Who may connect. Put people in this group in NetBird. If the account has it already, delete this
# object and write `name: developers` in the Policy.
apiVersion: netbird.io/v1alpha1
kind: Group
metadata:
  name: developers
  namespace: netbird
spec:
  name: developers
---
apiVersion: netbird.io/v1alpha1
kind: Group
metadata:
  name: demo-proxy
  namespace: netbird
spec:
  name: demo-proxy
---
# `netbird kubernetes write-kubeconfig demo` finds this.
apiVersion: netbird.io/v1alpha1
kind: ClusterProxy
metadata:
  name: demo
  namespace: netbird
spec:
  clusterName: demo
  serviceAccountName: cluster-proxy
  groups:
  - localRef: {name: demo-proxy}
---
apiVersion: netbird.io/v1alpha1
kind: Policy
metadata:
  name: developers-to-demo
  namespace: netbird
spec:
  name: developers-to-demo
  description: Developers may call the Kubernetes API of demo.
  sourceGroups:
  - localRef: {name: developers}
  destinationGroups:
  - localRef: {name: demo-proxy}
  protocol: tcp
  ports: [443]
