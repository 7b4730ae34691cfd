{{- if .Values.certificates.certManager.enabled }}
{{- $proxyIssuer := .Values.certificates.certManager.proxyIssuerRef }}
{{- if and $proxyIssuer (not .Values.proxy.hosts) }}
{{- fail "certificates.certManager.proxyIssuerRef needs proxy.hosts, the names to ask that issuer for" }}
{{- end }}
{{- $leaves := dict "webhooks" (printf "tenure-webhooks.%s.svc" .Release.Namespace) }}
{{- if and .Values.proxy.enabled (not .Values.certificates.proxySecret) }}
{{- $_ := set $leaves "proxy" (empty $proxyIssuer | ternary (include "tenure.proxyHosts" .) (join "," .Values.proxy.hosts)) }}
{{- end }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "tenure.metadata" (list . "certificates" "tenure-self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "tenure.metadata" (list . "certificates" "tenure-ca") | nindent 2 }}
spec:
  isCA: true
  commonName: tenure
  secretName: tenure-ca
  duration: 87600h
  # With the same key, a renewed authority is still trusted by whoever has the old one.
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: tenure-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "tenure.metadata" (list . "certificates" "tenure-ca") | nindent 2 }}
spec:
  ca: {secretName: tenure-ca}
{{- range $name, $hosts := $leaves }}
{{- $fields := dict }}
{{- range splitList "," $hosts }}
{{- $field := regexMatch "^[0-9.]+$|:" . | ternary "ipAddresses" "dnsNames" }}
{{- $_ := set $fields $field (append (get $fields $field | default list) .) }}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "tenure.metadata" (list $ "certificates" (print "tenure-" $name)) | nindent 2 }}
spec:
  # The Secret that the manager would keep, so that either can take over from the other.
  secretName: tenure-{{ $name }}-tls
  {{- toYaml $fields | nindent 2 }}
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  {{- if and (eq $name "proxy") $proxyIssuer }}
  issuerRef: {{ toJson $proxyIssuer }}
  {{- else }}
  issuerRef: {kind: Issuer, name: tenure-ca}
  duration: 8760h
  {{- end }}
{{- end }}
{{- end }}
