{{- $component := list . "manager" }}
{{- $manager := .Values.manager }}
{{- $netbird := .Values.netbird }}
{{- include "tenure.deployment" $component }}
      serviceAccountName: tenure
      containers:
      - name: manager
        {{- include "tenure.container" $component | nindent 8 }}
        args:
        - manager
        - --service-account=tenure
        - --enable-leader-election
        - --webhook-port={{ $manager.webhookPort }}
        - --metrics-addr=:8080
        - --probe-addr=:10080
        - --shutdown-delay={{ $manager.shutdownDelaySeconds }}s
        - --webhook-service=tenure-webhooks
        {{- if .Values.certificates.certManager.enabled }}
        - --webhook-secret=tenure-webhooks-tls
        {{- else if and .Values.proxy.enabled (not .Values.certificates.proxySecret) }}
        - --proxy-secret={{ include "tenure.proxySecret" . }}
        - {{ print "--proxy-hosts=" (include "tenure.proxyHosts" .) | quote }}
        {{- end }}
        - --configuration-name={{ .Values.configuration.name }}
        {{- if .Values.configuration.manage }}
        - {{ print "--configuration-spec=" (.Values.configuration.spec | default dict | toJson) | include "tenure.literal" }}
        {{- end }}
        - --force-namespace-cleanup={{ $manager.forceNamespaceCleanup }}
        - --retain-namespaces={{ $manager.retainNamespaces }}
        - --label-objects={{ $manager.labelObjects }}
        - --custom-quotas-report-only={{ $manager.customQuotasReportOnly }}
        {{- if $netbird.enabled }}
        - {{ print "--netbird-management-url=" $netbird.managementURL | include "tenure.literal" }}
        - --netbird-namespaces={{ join "," $netbird.namespaces }}
        - --netbird-token-file=/etc/tenure/netbird/token
        - --netbird-proxy-token-file=/etc/tenure/netbird/proxy-token
        - {{ print "--netbird-proxy-image=" (include "tenure.image" .) | quote }}
        {{- with $netbird.clientImage }}
        - {{ print "--netbird-client-image=" . | quote }}
        {{- end }}
        {{- range $netbird.proxyArgs }}
        - {{ print "--netbird-proxy-arg=" . | include "tenure.literal" }}
        {{- end }}
        {{- end }}
        {{- range $manager.extraArgs }}
        - {{ quote . }}
        {{- end }}
        ports:
        - {name: webhooks, containerPort: {{ $manager.webhookPort }}, protocol: TCP}
        - {name: metrics, containerPort: 8080, protocol: TCP}
        - {name: probes, containerPort: 10080, protocol: TCP}
        {{- /* A stall restarts a replica only if another can take over. */}}
        {{- include "tenure.probes" "/healthz?exclude=reconcilers" | nindent 8 }}
        {{- $mounts := $manager.extraVolumeMounts }}
        {{- $volumes := $manager.extraVolumes }}
        {{- if $netbird.enabled }}
        {{- $mounts = append $mounts (dict "name" "netbird" "mountPath" "/etc/tenure/netbird" "readOnly" true) }}
        {{- $volumes = append $volumes (dict "name" "netbird" "secret" (dict "secretName" $netbird.tokenSecret)) }}
        {{- end }}
        {{- with $mounts }}
        volumeMounts:
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with $volumes }}
      volumes:
      {{- toYaml . | nindent 6 }}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tenure.metadata" (append $component "tenure-webhooks") | nindent 2 }}
spec:
  selector:
    {{- include "tenure.selector" $component | nindent 4 }}
  ports:
  - {name: webhooks, port: 443, targetPort: webhooks, protocol: TCP}
{{- include "tenure.companions" $component }}
