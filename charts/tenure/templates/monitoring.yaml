{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "tenure.metadata" (list $ "monitoring" "tenure" .labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: tenure
  endpoints:
  - port: metrics
    interval: {{ .interval }}
    authorization:
      credentials: {name: tenure-metrics, key: token}
---
# Scrapes are plain HTTP, so their token is one that may read metrics and nothing else.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tenure.metadata" (list $ "monitoring" "tenure-metrics") | nindent 2 }}
automountServiceAccountToken: false
---
# Kubernetes fills in the token.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  {{- include "tenure.metadata" (list $ "monitoring" "tenure-metrics") | nindent 2 }}
  annotations:
    kubernetes.io/service-account.name: tenure-metrics
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenure-metrics
  labels:
    {{- include "tenure.labels" (list $ "monitoring") | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenure-metrics-reader}
subjects:
- {kind: ServiceAccount, name: tenure-metrics, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
{{- end }}

{{- with .Values.monitoring.alerts }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "tenure.metadata" (list $ "monitoring" "tenure" .labels) | nindent 2 }}
spec:
  groups:
  {{- range ($.Files.Get "files/alerts.yaml" | fromYaml).groups }}
  {{- if or $.Values.proxy.enabled (ne .name "tenure-proxy") }}
  {{- list . | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tenure.metadata" (list $ "monitoring" "tenure-dashboard" .labels) | nindent 2 }}
data:
  tenure.json: |
    {{- $.Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
{{- end }}
