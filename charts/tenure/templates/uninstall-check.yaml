{{- /* Helm shows the name of a Job that fails, and not always its log. With --reuse-values, a value may be missing. */}}
{{- if not (.Values.uninstall | default dict).allowWithTenants }}
{{- $component := list . "uninstall-check" }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "tenure.metadata" (append $component "tenure-stays-while-tenants-have-namespaces") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  template:
    metadata:
      labels:
        {{- merge (include "tenure.labels" $component | fromYaml) .Values.manager.podLabels | toYaml | nindent 8 }}
    spec:
      {{- include "tenure.pod" (list . "manager") | nindent 6 }}
      serviceAccountName: tenure
      restartPolicy: Never
      containers:
      - name: check
        {{- include "tenure.container" (list . "manager") | nindent 8 }}
        args: [deactivate, --check-unused]
{{- end }}
