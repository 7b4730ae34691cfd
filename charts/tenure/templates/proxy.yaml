{{- if .Values.proxy.enabled }}
{{- $component := list . "proxy" }}
{{- $proxy := .Values.proxy }}
{{- /* Only the Secret of a private authority is sure to have a ca.crt. */}}
{{- $private := not (or .Values.certificates.proxySecret .Values.certificates.certManager.proxyIssuerRef) }}
{{- include "tenure.deployment" $component }}
      serviceAccountName: tenure-proxy
      containers:
      - name: proxy
        {{- include "tenure.container" $component | nindent 8 }}
        args:
        - proxy
        - --listening-port=9001
        - --metrics-addr=:8080
        - --probe-addr=:8081
        - --shutdown-delay={{ $proxy.shutdownDelaySeconds }}s
        - --ssl-cert-path=/etc/tenure/tls/tls.crt
        - --ssl-key-path=/etc/tenure/tls/tls.key
        - {{ print "--public-url=" (include "tenure.proxyURL" .) | quote }}
        {{- if $private }}
        - --public-ca-file=/etc/tenure/tls/ca.crt
        {{- end }}
        - --capsule-configuration-name={{ .Values.configuration.name }}
        - --enable-reflector={{ $proxy.reflector }}
        {{- range $gate, $on := $proxy.featureGates }}
        - --feature-gates={{ $gate }}={{ $on }}
        {{- end }}
        {{- range $proxy.extraArgs }}
        - {{ quote . }}
        {{- end }}
        ports:
        - {name: https, containerPort: 9001, protocol: TCP}
        - {name: metrics, containerPort: 8080, protocol: TCP}
        - {name: probes, containerPort: 8081, protocol: TCP}
        {{- include "tenure.probes" "/healthz" | nindent 8 }}
        volumeMounts:
        - {name: tls, mountPath: /etc/tenure/tls, readOnly: true}
        {{- with $proxy.extraVolumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      volumes:
      # On a first install the Pod waits for this Secret, which the manager issues after it has made the configuration.
      - name: tls
        secret:
          secretName: {{ include "tenure.proxySecret" . | quote }}
          items:
          - {key: tls.crt, path: tls.crt}
          - {key: tls.key, path: tls.key}
          {{- if $private }}
          - {key: ca.crt, path: ca.crt}
          {{- end }}
      {{- with $proxy.extraVolumes }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tenure.metadata" (append $component "tenure-proxy") | nindent 2 }}
  {{- with $proxy.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $proxy.service.type }}
  {{- with $proxy.service.loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{ toJson . }}
  {{- end }}
  selector:
    {{- include "tenure.selector" $component | nindent 4 }}
  ports:
  - name: https
    port: {{ $proxy.service.port }}
    targetPort: https
    protocol: TCP
    {{- with $proxy.service.nodePort }}
    nodePort: {{ . }}
    {{- end }}
{{- include "tenure.companions" $component }}
{{- end }}
