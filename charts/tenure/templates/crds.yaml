{{- /* Not in the folder crds/, which Helm never upgrades. The manager owns spec.conversion, so no file has it. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- /* NetBird's own operator serves that group too. One that is installed stays, by the annotations below. */}}
{{- if or (ne $crd.spec.group "netbird.io") $.Values.netbird.enabled }}
{{- /* An adopted CRD must lose Capsule's instance label, by which Capsule's leftovers are deleted. */}}
{{- $_ := set $crd.metadata "labels" (dict "app.kubernetes.io/name" "tenure" "app.kubernetes.io/instance" $.Release.Name) }}
{{- /* Deleting the Tenant CRD would delete every Tenant. */}}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- $_ := set $crd.metadata.annotations "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
{{- $_ := set $crd.metadata.annotations "kustomize.toolkit.fluxcd.io/prune" "disabled" }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}
