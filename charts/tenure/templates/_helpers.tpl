{{/* These two take a list: the root, and a component. */}}
{{- define "tenure.selector" -}}
app.kubernetes.io/name: tenure
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "tenure.labels" -}}
{{- $root := first . -}}
{{ include "tenure.selector" . }}
app.kubernetes.io/instance: {{ $root.Release.Name | quote }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | replace "+" "_" | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end }}

{{/* The metadata of a namespaced object. It takes a list: the root, a component, a name, and optionally more labels. */}}
{{- define "tenure.metadata" -}}
name: {{ index . 2 }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- $labels := include "tenure.labels" (slice . 0 2) | fromYaml }}
  {{- range slice . 3 }}{{ $labels = merge $labels (default dict .) }}{{ end }}
  {{- toYaml $labels | nindent 2 }}
{{- end }}

{{- define "tenure.image" -}}
{{- with .Values.image -}}
{{ required "image.repository is required: no image is published yet, so push your own with `make image`" .repository }}
{{- if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* Kubernetes reads $(NAME) in an argument as a variable, and $$ as a dollar sign. */}}
{{- define "tenure.literal" -}}
{{ replace "$" "$$" . | quote }}
{{- end }}

{{- define "tenure.proxySecret" -}}
{{ .Values.certificates.proxySecret | default "tenure-proxy-tls" }}
{{- end }}

{{- define "tenure.proxyHosts" -}}
{{- $service := printf "tenure-proxy.%s.svc" .Release.Namespace -}}
{{ concat (list $service (print $service ".cluster.local") "localhost" "127.0.0.1") .Values.proxy.hosts | uniq | join "," }}
{{- end }}

{{- define "tenure.proxyURL" -}}
{{- $proxy := .Values.proxy -}}
{{- $host := printf "tenure-proxy.%s.svc" .Release.Namespace -}}
{{- $port := $proxy.service.port -}}
{{- range reverse $proxy.hosts -}}
{{- if not (hasPrefix "*" .) -}}
{{- $host = contains ":" . | ternary (printf "[%s]" .) . -}}
{{- if and (eq $proxy.service.type "NodePort") $proxy.service.nodePort }}{{ $port = $proxy.service.nodePort }}{{ end -}}
{{- end -}}
{{- end -}}
{{ $proxy.url | default (printf "https://%s:%d" $host (int $port)) }}
{{- end }}
