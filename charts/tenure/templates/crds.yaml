{{- /* Not in the folder crds/, which Helm never upgrades. The manager owns spec.conversion, so no file has it. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata "labels" (dict "app.kubernetes.io/name" "tenure") }}
{{- /* Deleting the Tenant CRD would delete every Tenant. */}}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- $_ := set $crd.metadata.annotations "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
{{- $_ := set $crd.metadata.annotations "kustomize.toolkit.fluxcd.io/prune" "disabled" }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
