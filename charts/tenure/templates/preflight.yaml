{{- /* The API server drops a stored field that the new CRD lacks. This Job stops the release before that. */}}
{{- if .Values.crds.install }}
{{- $component := list . "preflight" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tenure.metadata" (append $component "tenure-preflight") | nindent 2 }}
  {{- include "tenure.hook" (list "pre-install,pre-upgrade" 0) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-preflight
  labels:
    {{- include "tenure.labels" $component | nindent 4 }}
  {{- include "tenure.hook" (list "pre-install,pre-upgrade" 0) | nindent 2 }}
rules:
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get]
- apiGroups: [capsule.clastix.io, netbird.io]
  resources: ["*"]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenure-preflight
  labels:
    {{- include "tenure.labels" $component | nindent 4 }}
  {{- include "tenure.hook" (list "pre-install,pre-upgrade" 1) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenure-preflight}
subjects:
- {kind: ServiceAccount, name: tenure-preflight, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "tenure.metadata" (append $component "tenure-keeps-every-stored-field") | nindent 2 }}
  {{- include "tenure.hook" (list "pre-install,pre-upgrade" 2) | nindent 2 }}
spec:
  backoffLimit: 0
  {{- include "tenure.job" (append $component "tenure-preflight") | nindent 2 }}
        args: [preflight{{ if .Values.netbird.enabled }}, --netbird{{ end }}]
{{- end }}
