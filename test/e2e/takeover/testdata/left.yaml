# What Capsule's controller leaves on a cluster, written from a description of its behaviour. This is a
# Go template, and $(uid KIND NAME) stands for an earlier object's UID. A document is created, or
# applied if it names a manager.
{{- $ready := `{type: Ready, status: "True", reason: Succeeded, message: reconciled, observedGeneration: 1, lastTransitionTime: "2020-01-01T00:00:00Z"}` }}
{{- $tenant := `apiVersion: capsule.clastix.io/v1beta2, kind: Tenant, name: solar, uid: "$(uid Tenant solar)"` }}
{{- $owned := print `ownerReferences: [{` $tenant `, controller: true, blockOwnerDeletion: true}]` }}
{{- $inTenant := `projectcapsule.dev/tenant: solar, capsule.clastix.io/managed-by: solar` }}
{{- $managed := print $inTenant `, projectcapsule.dev/managed-by: controller` }}
{{- $rule := `{enforce: {action: deny, metadata: [{kinds: [ConfigMap], labels: {forbidden: {values: [{exp: ".*"}]}}}]}}` }}
{{- $limits := `{limits: [{type: Container, max: {cpu: "2"}, default: {cpu: "2"}, defaultRequest: {cpu: 100m}}]}` }}
{{- $policy := `{podSelector: {}, policyTypes: [Ingress], ingress: [{from: [{podSelector: {matchLabels: {projectcapsule.dev/tenant: solar}}}]}]}` }}
{{- $namespaces := fields "solar-system solar-web" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: capsule-namespace-provisioner, labels: {projectcapsule.dev/created-by: rbac-controller}}
rules: [{apiGroups: [""], resources: [namespaces], verbs: [create, patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: capsule-namespace-deleter, labels: {projectcapsule.dev/created-by: rbac-controller}}
rules: [{apiGroups: [""], resources: [namespaces], verbs: [delete]}]
---
apiVersion: capsule.clastix.io/v1beta2
kind: TenantOwner
metadata: {name: operators, labels: {projectcapsule.dev/tenant: solar}}
spec: {kind: Group, name: operators, clusterRoles: [edit]}
status: {observedGeneration: 1, tenants: [solar], conditions: [{{ $ready }}]}
---
apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata:
  name: solar
  labels: {kubernetes.io/metadata.name: solar}
  finalizers: [controller.projectcapsule.dev/finalize]
spec:
  owners: [{kind: User, name: alice}]
  permissions: {allowOwnerPromotion: true}
  additionalRoleBindings: [{clusterRoleName: view, subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: auditors}]}]
  namespaceOptions: {quota: 5, additionalMetadata: {labels: {department: energy}}}
  resourceQuotas: {scope: Tenant, items: [{hard: {pods: "10"}}]}
  limitRanges: {items: [{{ $limits }}]}
  networkPolicies: {items: [{{ $policy }}]}
  rules:
  - {{ $rule }}
  - quota: [{name: compute, hard: {requests.cpu: "8"}}]
status:
  observedGeneration: 1
  state: Active
  size: 2
  namespaces: [solar-system, solar-web]
  conditions: [{{ $ready }}]
  # The label floor has just left the spec, so only this says that it is the Tenant's to remove.
  spaces:
  {{- range $namespaces }}
  - {name: {{ . }}, conditions: [{{ $ready }}], metadata: {labels: {department: energy, floor: "3"}}}
  {{- end }}
---
apiVersion: capsule.clastix.io/v1beta2
kind: GlobalResourceQuota
metadata:
  name: solar-compute
  labels: {projectcapsule.dev/managed-by: controller, projectcapsule.dev/tenant: solar, projectcapsule.dev/rule-quota: compute}
  {{ $owned }}
spec:
  namespaceSelectors: [{matchLabels: {capsule.clastix.io/tenant: solar}}]
  quota: {hard: {requests.cpu: "8"}}
status: {observedGeneration: 1, namespaces: [solar-system, solar-web], namespaceCount: 2, conditions: [{{ $ready }}]}
---
apiVersion: capsule.clastix.io/v1beta2
kind: ResourcePool
metadata: {name: energy, finalizers: [controller.projectcapsule.dev/finalize]}
spec:
  selectors: [{matchLabels: {department: energy}}]
  quota: {hard: {requests.memory: 8Gi}}
---
apiVersion: capsule.clastix.io/v1beta2
kind: GlobalTenantResource
metadata: {name: pull-secrets, finalizers: [controller.projectcapsule.dev/finalize]}
spec:
  resources: [{rawItems: [{apiVersion: v1, kind: Secret, metadata: {name: pull}, data: {user: cm9ib3Q=}}]}]
status:
  observedGeneration: 1
  conditions: [{{ $ready }}]
  serviceAccount: {namespace: capsule-system, name: capsule}
  selectedTenants: [solar]
  size: 2
  processedItems:
  {{- range $namespaces }}
  - {version: v1, kind: Secret, name: pull, namespace: {{ . }}, tenant: solar, origin: 0/raw-0,
    status: {type: Ready, status: "True", created: true, lastApply: "2020-01-01T00:00:00Z"}}
  {{- end }}
{{- range $namespace := $namespaces }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ . }}
  labels: {capsule.clastix.io/tenant: solar, department: energy, floor: "3", set-by: alice}
  # An older release wrote the reference of one of them.
  ownerReferences: [{ {{ if eq . "solar-web" }}{{ replace $tenant "v1beta2" "v1beta1" }}{{ else }}{{ $tenant }}{{ end }} }]
{{- range $.Bindings }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "capsule:managed:{{ .Hash }}"
  namespace: {{ $namespace }}
  labels: { {{ $managed }}, capsule.clastix.io/role-binding: "{{ .Hash }}" }
  {{ $owned }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Role }}}
subjects: [{apiGroup: "{{ .APIGroup }}", kind: {{ .Kind }}, namespace: "{{ .Namespace }}", name: {{ .Name }}}]
{{- end }}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: capsule-solar-0
  namespace: {{ . }}
  labels: { {{ $managed }}, capsule.clastix.io/resource-quota: "0" }
  annotations: {quota.capsule.clastix.io/used-pods: "0", quota.capsule.clastix.io/hard-pods: "10"}
  {{ $owned }}
spec: {hard: {pods: "10"}}
---
apiVersion: v1
kind: LimitRange
metadata:
  name: capsule-solar-0
  namespace: {{ . }}
  labels: { {{ $managed }}, capsule.clastix.io/limit-range: "0" }
  {{ $owned }}
spec: {{ $limits }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: capsule-solar-0
  namespace: {{ . }}
  labels: { {{ $managed }}, capsule.clastix.io/network-policy: "0" }
  {{ $owned }}
spec: {{ $policy }}
---
apiVersion: capsule.clastix.io/v1beta2
kind: RuleStatus
metadata:
  name: capsule-managed-rules
  namespace: {{ . }}
  labels: { {{ $managed }}, projectcapsule.dev/name: capsule-managed-rules }
  {{ $owned }}
spec: [{{ $rule }}]
status: {observedGeneration: 1, rules: [{{ $rule }}], conditions: [{{ $ready }}]}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: capsule-global-quota-e381dd15cf5f3a7c24e3
  namespace: {{ . }}
  labels: { {{ $managed }}, projectcapsule.dev/global-resource-quota: solar-compute }
  ownerReferences: [{apiVersion: capsule.clastix.io/v1beta2, kind: GlobalResourceQuota, name: solar-compute,
    uid: "$(uid GlobalResourceQuota solar-compute)", controller: true, blockOwnerDeletion: true}]
spec: {hard: {requests.cpu: "8"}}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: capsule-pool-energy
  namespace: {{ . }}
  labels: { {{ $managed }}, projectcapsule.dev/pool: energy }
  ownerReferences: [{apiVersion: capsule.clastix.io/v1beta2, kind: ResourcePool, name: energy,
    uid: "$(uid ResourcePool energy)", controller: true, blockOwnerDeletion: true}]
spec: {hard: { {{ if eq . "solar-web" }}requests.memory: 6Gi{{ end }} }}
---
# manager: 32jvux6bbvgr0/{{ . }}/solar/0/raw-0/
{apiVersion: v1, kind: Secret, metadata: {name: pull, namespace: {{ . }}}, data: {user: cm9ib3Q=}}
---
# manager: projectcapsule.dev/resource/controller
apiVersion: v1
kind: Secret
metadata:
  name: pull
  namespace: {{ . }}
  labels: { {{ $inTenant }}, projectcapsule.dev/created-by: replications, projectcapsule.dev/managed-by: replications }
  ownerReferences: [{apiVersion: capsule.clastix.io/v1beta2, kind: GlobalTenantResource, name: pull-secrets,
    uid: "$(uid GlobalTenantResource pull-secrets)"}]
---
# manager: 3sqzjbetkw6tp/{{ . }}/solar/0/raw-0/
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: {{ . }}}, data: {place: {{ . }}}}
---
# manager: projectcapsule.dev/resource/controller
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: {{ . }}
  labels: { {{ $inTenant }}, projectcapsule.dev/created-by: replications, projectcapsule.dev/managed-by: replications }
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: robot, namespace: solar-system, labels: {owner.projectcapsule.dev/promote: "true"}}
---
apiVersion: capsule.clastix.io/v1beta2
kind: TenantResource
metadata: {name: settings, namespace: solar-system, finalizers: [controller.projectcapsule.dev/finalize]}
spec:
  resources: [{rawItems: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {place: "{{ "{{ namespace }}" }}"}}]}]
status:
  observedGeneration: 1
  conditions: [{{ $ready }}]
  serviceAccount: {namespace: capsule-system, name: capsule}
  size: 2
  processedItems:
  {{- range $namespaces }}
  - {version: v1, kind: ConfigMap, name: settings, namespace: {{ . }}, tenant: solar, origin: 0/raw-0,
    status: {type: Ready, status: "True", created: true, lastApply: "2020-01-01T00:00:00Z"}}
  {{- end }}
{{- range fields "waiting allocated" }}
---
# The allocated claim is the younger one, and would lose its share if the pool's status were not read.
apiVersion: capsule.clastix.io/v1beta2
kind: ResourcePoolClaim
metadata:
  name: {{ if eq . "waiting" }}a-{{ end }}{{ . }}
  namespace: solar-web
  ownerReferences: [{apiVersion: capsule.clastix.io/v1beta2, kind: ResourcePool, name: energy, uid: "$(uid ResourcePool energy)"}]
spec: {pool: energy, claim: {requests.memory: 6Gi}}
status: {observedGeneration: 1, pool: {name: energy, uid: "$(uid ResourcePool energy)"}, conditions: [{{ $ready }}]}
{{- end }}
---
# manager: manager
apiVersion: capsule.clastix.io/v1beta2
kind: ResourcePool
metadata: {name: energy}
status:
  observedGeneration: 1
  conditions: [{{ $ready }}]
  namespaces: [solar-system, solar-web]
  namespaceCount: 2
  claimCount: 1
  claims: {solar-web: [{name: allocated, namespace: solar-web, uid: "$(uid ResourcePoolClaim allocated)", claims: {requests.memory: 6Gi}}]}
  allocation: {hard: {requests.memory: 8Gi}, used: {requests.memory: 6Gi}, available: {requests.memory: 2Gi}}
---
apiVersion: capsule.clastix.io/v1beta2
kind: CustomQuota
metadata: {name: secrets, namespace: solar-web}
spec: {limit: "1", sources: [{apiVersion: v1, kind: Secret, op: count}]}
status: {observedGeneration: 1, usage: {used: "0", available: "1"}, conditions: [{{ $ready }}]}
---
apiVersion: capsule.clastix.io/v1beta2
kind: QuantityLedger
metadata:
  name: secrets
  namespace: solar-web
  labels: {capsule.clastix.io/managed-by: controller}
  ownerReferences: [{apiVersion: capsule.clastix.io/v1beta2, kind: CustomQuota, name: secrets, uid: "$(uid CustomQuota secrets)", controller: true}]
spec: {targetRef: {apiGroup: capsule.clastix.io, kind: CustomQuota, namespace: solar-web, name: secrets}}
