# Keeps Tenure from labelling one namespace, as a large cluster would for a while.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: obstacle}
spec:
  matchConstraints:
    resourceRules: [{operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [namespaces], resourceNames: [solar-web]}]
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: obstacle}
spec: {policyName: obstacle, validationActions: [Deny]}
