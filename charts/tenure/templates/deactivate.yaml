{{- /*
The manager makes the provisioner binding and the webhook configurations, so Helm would leave them behind.
This Job removes them, in that order, once the release is gone. Until then the webhooks fail closed.
*/}}
{{- $component := list . "deactivate" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tenure.metadata" (append $component "tenure-deactivate") | nindent 2 }}
  {{- include "tenure.hook" (list "post-delete" 0) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-deactivate
  labels:
    {{- include "tenure.labels" $component | nindent 4 }}
  {{- include "tenure.hook" (list "post-delete" 0) | nindent 2 }}
rules:
# Whether the manager could still put them back.
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
# They are found by label, since the configuration chooses their names.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterrolebindings]
  verbs: [list, deletecollection]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [list, deletecollection]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
  resourceNames: [tenure-system-priority-classes, tenure-owner-references]
  verbs: [delete]
# The manager's leader election, so that the next one need not wait.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [42c733ea.clastix.capsule.io]
  verbs: [delete]
# These must stop saying Ready.
- apiGroups: [capsule.clastix.io]
  resources: [capsuleconfigurations, tenants]
  verbs: [get, list]
- apiGroups: [capsule.clastix.io]
  resources: [capsuleconfigurations/status, tenants/status]
  verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenure-deactivate
  labels:
    {{- include "tenure.labels" $component | nindent 4 }}
  {{- include "tenure.hook" (list "post-delete" 1) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenure-deactivate}
subjects:
- {kind: ServiceAccount, name: tenure-deactivate, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "tenure.metadata" (append $component "tenure-deactivate") | nindent 2 }}
  {{- include "tenure.hook" (list "post-delete" 2) | nindent 2 }}
spec:
  backoffLimit: 2
  {{- include "tenure.job" (append $component "tenure-deactivate") | nindent 2 }}
        args: [deactivate, --namespace=$(NAMESPACE), --service-account=tenure, --wait=1m]
