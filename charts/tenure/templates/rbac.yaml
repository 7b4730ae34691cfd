{{- /* The binary embeds the same files, for `tenure up` and `tenure doctor`. They give the reason for each rule. */}}
{{- $values := dict "Namespace" .Release.Namespace "ServiceAccount" "tenure" "NetBirdNamespaces" .Values.netbird.namespaces "Template" .Template }}
{{- $text := .Files.Get "files/rbac.yaml" }}
{{- if .Values.netbird.enabled }}
{{- $text = print $text "---\n" (.Files.Get "files/rbac-netbird.yaml") }}
{{- end }}
{{- range tpl $text $values | splitList "\n---\n" }}
{{- $object := fromYaml . }}
{{- $component := hasPrefix "tenure-proxy" $object.metadata.name | ternary "proxy" "manager" }}
{{- $_ := set $object.metadata "labels" (include "tenure.labels" (list $ $component) | fromYaml) }}
{{- if and (eq $object.kind "ClusterRole") (eq $object.metadata.name "tenure-replicator") $.Values.rbac.replicatorRules }}
{{- $_ := set $object "rules" $.Values.rbac.replicatorRules }}
{{- end }}
{{- /* The proxy's ClusterRole is also for the accounts of ClusterProxies. */}}
{{- if or (eq $component "manager") $.Values.proxy.enabled (eq $object.kind "ClusterRole") }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}

{{- range $resource, $role := pick .Values.rbac "resourcepoolclaims" "customquotas" }}
{{- if $role.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-{{ $resource }}
  labels:
    {{- merge (include "tenure.labels" (list $ "manager") | fromYaml) $role.labels | toYaml | nindent 4 }}
rules:
- apiGroups: [capsule.clastix.io]
  resources: [{{ $resource }}]
  verbs: [get, list, watch, create, update, patch, delete]
{{- end }}
{{- end }}
