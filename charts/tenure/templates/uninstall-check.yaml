{{- /* Helm shows the name of a Job that fails, and not always its log. With --reuse-values, a value may be missing. */}}
{{- if not (.Values.uninstall | default dict).allowWithTenants }}
{{- $component := list . "uninstall-check" }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "tenure.metadata" (append $component "tenure-stays-while-tenants-have-namespaces") | nindent 2 }}
  {{- include "tenure.hook" (list "pre-delete" 0) | nindent 2 }}
spec:
  backoffLimit: 0
  {{- include "tenure.job" (append $component "tenure") | nindent 2 }}
        args: [deactivate, --check-unused]
{{- end }}
