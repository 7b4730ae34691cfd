# Binds the NetBird roles of rbac.yaml, for a manager that is given the --netbird-* flags.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenure-manager-netbird
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenure-manager-netbird}
subjects:
- {kind: ServiceAccount, name: "{{ .ServiceAccount }}", namespace: "{{ .Namespace }}"}
{{- range .NetBirdNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tenure-manager-netbird
  namespace: "{{ . }}"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenure-manager-netbird-namespace}
subjects:
- {kind: ServiceAccount, name: "{{ $.ServiceAccount }}", namespace: "{{ $.Namespace }}"}
{{- end }}
