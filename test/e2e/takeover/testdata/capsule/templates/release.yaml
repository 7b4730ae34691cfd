{{- $labels := "{app.kubernetes.io/name: capsule, app.kubernetes.io/instance: capsule}" }}
apiVersion: capsule.clastix.io/v1beta2
kind: CapsuleConfiguration
metadata: {name: default, labels: {{ $labels }}}
spec:
  users: [{kind: Group, name: projectcapsule.dev}]
  administrators: [{kind: User, name: administrator}]
  allowServiceAccountPromotion: true
  cacheInvalidation: 30m
  enableTLSReconciler: true
  overrides: {TLSSecretName: capsule-tls}
  admission:
    serviceName: capsule-webhook-service
    {{- range $phase := list "mutating" "validating" }}
    {{ $phase }}:
      name: capsule-dynamic-webhook
      client: {service: {namespace: capsule-system, name: capsule-webhook-service, port: 443}}
      webhooks: {{ get $.Values $phase | toJson }}
    {{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: capsule, labels: {{ $labels }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: capsule-manager-rolebinding, labels: {{ $labels }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: capsule, namespace: capsule-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "capsule:capsule:tenantresources", labels: {{ $labels }}}
rules: [{apiGroups: [capsule.clastix.io], resources: [tenantresources], verbs: [get, list, watch, create, update, patch, delete]}]
---
apiVersion: v1
kind: Service
metadata: {name: capsule-webhook-service, labels: {{ $labels }}}
spec:
  selector: {{ $labels }}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: capsule-controller-manager, labels: {{ $labels }}}
spec:
  replicas: 1
  selector: {matchLabels: {{ $labels }}}
  template:
    metadata: {labels: {{ $labels }}}
    spec:
      serviceAccountName: capsule
      containers: [{name: manager, image: capsule.invalid/none}]
---
{{- $proxy := "{app.kubernetes.io/name: capsule-proxy, app.kubernetes.io/instance: capsule}" }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: capsule-proxy, labels: {{ $proxy }}}
spec:
  selector: {matchLabels: {{ $proxy }}}
  template:
    metadata: {labels: {{ $proxy }}}
    spec:
      containers: [{name: proxy, image: capsule.invalid/none}]
{{- range list "v1 ConfigMap" "v1 Secret" "rbac.authorization.k8s.io/v1 Role" }}
---
{apiVersion: {{ splitList " " . | first }}, kind: {{ splitList " " . | last }}, metadata: {name: capsule-extra, labels: {{ $labels }}}}
{{- end }}
