# The rights of the manager and of the proxy. Each is as sensitive as a cluster administrator:
# the manager can bind any role, and the proxy can read everything and impersonate anyone.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "{{ .ServiceAccount }}"
  namespace: "{{ .Namespace }}"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-manager
rules:
# The declarations that it follows, and their status.
- apiGroups: [capsule.clastix.io]
  resources: [tenants, tenantowners, capsuleconfigurations]
  verbs: [get, list, watch]
- apiGroups: [capsule.clastix.io]
  resources: [tenants/status, tenantowners/status, capsuleconfigurations/status]
  verbs: [patch]
- apiGroups: [tenure-project.github.io]
  resources: [tenantclasses]
  verbs: [get, list, watch]
- apiGroups: [tenure-project.github.io]
  resources: [tenantclasses/status]
  verbs: [patch]
# It completes the record of a request, and deletes one that has been kept long enough.
- apiGroups: [tenure-project.github.io]
  resources: [accessrequests]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [tenure-project.github.io]
  resources: [accesspolicies]
  verbs: [get, list, watch]
# The Tenant's finalizer and published counts, and owner references that block its deletion.
- apiGroups: [capsule.clastix.io]
  resources: [tenants]
  verbs: [patch]
- apiGroups: [capsule.clastix.io]
  resources: [tenants/finalizers]
  verbs: [update]
# Pools with their finalizer, and claims with their owner reference and release annotation.
- apiGroups: [capsule.clastix.io]
  resources: [resourcepools, resourcepoolclaims]
  verbs: [get, list, watch, patch]
- apiGroups: [capsule.clastix.io]
  resources: [resourcepools/status, resourcepoolclaims/status]
  verbs: [patch]
# Where owner references are enforced, only who may delete a claim may change its owners.
- apiGroups: [capsule.clastix.io]
  resources: [resourcepoolclaims]
  verbs: [delete]
# The RuleStatus of each tenant namespace.
- apiGroups: [capsule.clastix.io]
  resources: [rulestatuses]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [capsule.clastix.io]
  resources: [rulestatuses/status]
  verbs: [patch]
# Shared budgets, their status, and the annotation that asks for a recount.
- apiGroups: [capsule.clastix.io]
  resources: [globalresourcequotas, customquotas, globalcustomquotas]
  verbs: [get, list, watch, patch]
- apiGroups: [capsule.clastix.io]
  resources: [globalresourcequotas/status, customquotas/status, globalcustomquotas/status]
  verbs: [patch]
# A Tenant's rules generate these.
- apiGroups: [capsule.clastix.io]
  resources: [globalresourcequotas]
  verbs: [create, delete]
# Their ResourceQuotas have owner references that block their deletion.
- apiGroups: [capsule.clastix.io]
  resources: [globalresourcequotas/finalizers]
  verbs: [update]
# A missing configuration is created, and --configuration-spec is applied to it.
- apiGroups: [capsule.clastix.io]
  resources: [capsuleconfigurations]
  verbs: [create, patch]
# The address and CA of the webhook that converts Tenants.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [tenants.capsule.clastix.io]
  verbs: [patch]
# It keeps namespace metadata and deletes a Tenant's namespaces. It must also hold
# create, patch and delete to hand them out in the provisioner, editor and deleter roles.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch, create, patch, delete]
# Only as a dry run, which shows the API server's default Pod Security level.
- apiGroups: [""]
  resources: [pods]
  verbs: [create]
# Whether a Pod's nodeName is within its Tenant's nodeSelector.
- apiGroups: [""]
  resources: [nodes]
  verbs: [get]
# Promotion.
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [list, watch]
# Volumes are labelled with their Tenant, and the free ones reserved for it.
- apiGroups: [""]
  resources: [persistentvolumes]
  verbs: [get, list, watch, patch]
# The limits that it generates in each tenant namespace. One whose scopes change is deleted and made anew.
- apiGroups: [""]
  resources: [resourcequotas, limitranges]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [get, list, watch, create, update, delete]
# A Tenant's additional metadata is kept on these.
- apiGroups: [""]
  resources: [pods, services]
  verbs: [list, watch, patch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch, patch]
# Owners' bindings, and the provisioner, editor and deleter roles.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings, clusterroles, clusterrolebindings]
  verbs: [get, list, watch, create, update, delete]
# A Tenant may name any ClusterRole.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  verbs: [bind]
# It publishes its own webhook rules.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [get, list, watch, create, update, delete]
# And the admission policies that hold while it is down.
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
  verbs: [get, list, watch, create, update]
# Class policies, status.classes, and noticing kinds that are installed later.
- apiGroups: [storage.k8s.io, networking.k8s.io, scheduling.k8s.io, node.k8s.io, gateway.networking.k8s.io, resource.k8s.io, apiextensions.k8s.io]
  resources: [storageclasses, ingressclasses, priorityclasses, runtimeclasses, gatewayclasses, deviceclasses, customresourcedefinitions]
  verbs: [get, list, watch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
# Replications, with their finalizers and status.
- apiGroups: [capsule.clastix.io]
  resources: [tenantresources, globaltenantresources]
  verbs: [get, list, watch, patch]
- apiGroups: [capsule.clastix.io]
  resources: [tenantresources/status, globaltenantresources/status]
  verbs: [patch]
# A replication acts as its author, a ServiceAccount or the replicator, and never as the manager.
- apiGroups: [""]
  resources: [users, groups, serviceaccounts]
  verbs: [impersonate]
# An author's UID and extras. RBAC has no narrower way to cover every key of userextras.
- apiGroups: [authentication.k8s.io]
  resources: ["*"]
  verbs: [impersonate]
# Who asks for metrics.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
# What a caller's rights are, where admission or the metrics depend on them.
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
# The CA of the configuration's impersonation, which may be in any namespace.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get]
# Tenants may name any kind, and their namespaces may hold any.
#   list, watch: counts and budgets, hostnames, who refers to a namespace, what runs in an adopted one, and what holds a deleted one.
#   patch:       a rule's managed labels and annotations, the record on a TenantOwner, and the finalizers that hold a deleted namespace.
- apiGroups: ["*"]
  resources: ["*"]
  verbs: [list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenure-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenure-manager}
subjects:
- {kind: ServiceAccount, name: "{{ .ServiceAccount }}", namespace: "{{ .Namespace }}"}
---
# The rights of a replication that has neither a ServiceAccount nor an author, and so is an
# administrator's. Only the manager becomes this user. Narrow the role to the kinds that you replicate.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-replicator
rules:
# Sources and items can be of any kind.
- apiGroups: ["*"]
  resources: ["*"]
  verbs: [get, list, create, patch, delete]
# Items can be roles and bindings.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, clusterroles]
  verbs: [bind, escalate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenure-replicator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenure-replicator}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: User, name: "system:tenure:replicator"}
---
# Only the proxy asserts this group, for a caller who makes a request or is a party to one. Admission decides on the write.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-access-requests
rules:
- apiGroups: [tenure-project.github.io]
  resources: [accessrequests]
  verbs: [create, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenure-access-requests
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenure-access-requests}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:tenure:access-requests"}
---
# Lets a scraper read the metrics of the manager and of the proxy.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-metrics-reader
rules:
- nonResourceURLs: [/metrics]
  verbs: [get]
---
# Bound to nobody. Name it among an owner's clusterRoles to let them write TenantResources.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-tenantresources
rules:
- apiGroups: [capsule.clastix.io]
  resources: [tenantresources]
  verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tenure-manager
  namespace: "{{ .Namespace }}"
rules:
# Leader election, each replica's report of what it has seen, and the names of deleted namespaces.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create, update, delete]
# Reservation ledgers. That of a CustomQuota cannot be owned by it, and is deleted after it.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, create, update, delete]
# The certificates of the webhooks and of the proxy.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tenure-manager
  namespace: "{{ .Namespace }}"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenure-manager}
subjects:
- {kind: ServiceAccount, name: "{{ .ServiceAccount }}", namespace: "{{ .Namespace }}"}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "{{ .ServiceAccount }}-proxy"
  namespace: "{{ .Namespace }}"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-proxy
rules:
# Filtered reads, and the declarations that decide them.
- apiGroups: ["*"]
  resources: ["*"]
  verbs: [get, list, watch]
# Who is calling, and what they may do.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews, selfsubjectrulesreviews]
  verbs: [create]
# Forwarding for callers who have no token of their own.
- apiGroups: [""]
  resources: [users, groups, serviceaccounts]
  verbs: [impersonate]
# Their UIDs and extras. RBAC has no narrower way to cover every key of userextras.
- apiGroups: [authentication.k8s.io]
  resources: ["*"]
  verbs: [impersonate]
# Reporting on grants, and recording the flags that change answers.
- apiGroups: [capsule.clastix.io]
  resources: [proxysettings/status, globalproxysettings/status, tenants/status, capsuleconfigurations/status]
  verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenure-proxy
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenure-proxy}
subjects:
- {kind: ServiceAccount, name: "{{ .ServiceAccount }}-proxy", namespace: "{{ .Namespace }}"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tenure-proxy
  namespace: "{{ .Namespace }}"
rules:
# The key that seals continue tokens, made by the first replica and shared by all.
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tenure-proxy
  namespace: "{{ .Namespace }}"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenure-proxy}
subjects:
- {kind: ServiceAccount, name: "{{ .ServiceAccount }}-proxy", namespace: "{{ .Namespace }}"}
---
# Where `tenure kubeconfig` finds the proxy. The proxy fills it in, and so needs no right to create one.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tenure-proxy
  namespace: kube-public
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tenure-proxy-address-writer
  namespace: kube-public
rules:
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [tenure-proxy]
  verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tenure-proxy-address-writer
  namespace: kube-public
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenure-proxy-address-writer}
subjects:
- {kind: ServiceAccount, name: "{{ .ServiceAccount }}-proxy", namespace: "{{ .Namespace }}"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tenure-proxy-address-reader
  namespace: kube-public
rules:
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [tenure-proxy]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tenure-proxy-address-reader
  namespace: kube-public
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenure-proxy-address-reader}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
# The next two are bound only when the manager is given the --netbird-* flags. Neither is aggregated
# into a tenant's roles: whoever writes an honoured netbird.io object controls the NetBird account.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-manager-netbird
rules:
# In every namespace, so that an object can say that it is not honoured there.
- apiGroups: [netbird.io]
  resources: [groups, setupkeys, policies, clusterproxies]
  verbs: [get, list, watch]
- apiGroups: [netbird.io]
  resources: [groups/status, setupkeys/status, policies/status, clusterproxies/status]
  verbs: [patch]
# Finalizers, which must come off even where the namespace is no longer listed.
- apiGroups: [netbird.io]
  resources: [groups, setupkeys, policies]
  verbs: [patch]
# Whether a ClusterProxy's ServiceAccount has the proxy's rights.
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
---
# Bound in each of --netbird-namespaces, and nowhere else.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-manager-netbird-namespace
rules:
# A ClusterProxy's SetupKey, pods and read-only token, and each SetupKey's value. Ownership deletes them.
- apiGroups: [netbird.io]
  resources: [setupkeys]
  verbs: [create]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get, list, watch, create, patch]
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch, create, patch]
# Whether a ClusterProxy's ServiceAccount exists.
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [get, list, watch]
