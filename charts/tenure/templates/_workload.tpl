{{/* What the manager and the proxy share. Each takes a list: the root, and the component. */}}

{{- define "tenure.deployment" -}}
{{- $values := get (first .).Values (last .) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tenure.metadata" (append . (print "tenure-" (last .))) | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  # A replica that cannot start leaves the old ones serving.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "tenure.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "tenure.labels" . | fromYaml) $values.podLabels | toYaml | nindent 8 }}
      {{- with $values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "tenure.pod" . | nindent 6 }}
      # Requests in flight get 20 seconds after the delay.
      terminationGracePeriodSeconds: {{ add $values.shutdownDelaySeconds 30 }}
      topologySpreadConstraints:
      {{- if $values.topologySpreadConstraints }}
      {{- toYaml $values.topologySpreadConstraints | nindent 6 }}
      {{- else }}
      {{- range $key := list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
      - topologyKey: {{ $key }}
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            {{- include "tenure.selector" $ | nindent 12 }}
      {{- end }}
      {{- end }}
{{- end }}

{{- define "tenure.pod" -}}
{{- $root := first . -}}
enableServiceLinks: false
securityContext:
  {{- toYaml $root.Values.podSecurityContext | nindent 2 }}
{{- with $root.Values.image.pullSecrets }}
imagePullSecrets:
{{- range . }}
- name: {{ quote . }}
{{- end }}
{{- end }}
{{- range $field, $value := pick (get $root.Values (last .)) "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ dict $field $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "tenure.container" -}}
{{- $root := first . -}}
{{- $values := get $root.Values (last .) -}}
image: {{ include "tenure.image" $root | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  {{- toYaml $root.Values.securityContext | nindent 2 }}
resources:
  {{- toYaml $values.resources | nindent 2 }}
env:
- name: NAMESPACE
  valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}}
{{- $names := list }}
{{- range $values.extraEnv }}{{ $names = append $names .name }}{{ end }}
{{- if and (dig "limits" "memory" "" ($values.resources | default dict)) (not (has "GOMEMLIMIT" $names)) }}
- name: GOMEMLIMIT
  valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}
{{- end }}
{{- with $values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* It takes the path of the liveness probe. */}}
{{- define "tenure.probes" -}}
readinessProbe:
  httpGet: {path: /readyz, port: probes}
  periodSeconds: 5
  timeoutSeconds: 3
  failureThreshold: 2
livenessProbe:
  httpGet: {path: {{ quote . }}, port: probes}
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
{{- end }}

{{/* The disruption budget, and a Service for metrics alone, so that exposing the other one does not expose them. */}}
{{- define "tenure.companions" -}}
{{- if (get (first .).Values (last .)).disruptionBudget }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "tenure.metadata" (append . (print "tenure-" (last .))) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "tenure.selector" . | nindent 6 }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tenure.metadata" (append . (printf "tenure-%s-metrics" (last .))) | nindent 2 }}
spec:
  clusterIP: None
  # An unready replica has the metrics that say why.
  publishNotReadyAddresses: true
  selector:
    {{- include "tenure.selector" . | nindent 4 }}
  ports:
  - {name: metrics, port: 8080, targetPort: metrics, protocol: TCP}
{{- end }}

{{/* The annotations of a Helm hook. It takes a list: the events, and the weight. */}}
{{- define "tenure.hook" -}}
annotations:
  helm.sh/hook: {{ first . }}
  helm.sh/hook-weight: {{ last . | quote }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
  helm.sh/hook-output-log-policy: hook-failed
{{- end }}

{{/* The Pod of a hook's Job, up to its arguments. It takes a list: the root, the component, and the ServiceAccount. */}}
{{- define "tenure.job" -}}
{{- $root := first . -}}
template:
  metadata:
    labels:
      {{- merge (include "tenure.labels" (slice . 0 2) | fromYaml) $root.Values.manager.podLabels | toYaml | nindent 6 }}
  spec:
    {{- include "tenure.pod" (list $root "manager") | nindent 4 }}
    serviceAccountName: {{ last . }}
    restartPolicy: Never
    containers:
    - name: {{ index . 1 }}
      {{- include "tenure.container" (list $root "manager") | nindent 6 }}
{{- end }}
