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
  - {port: metrics, interval: {{ .interval }}}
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
