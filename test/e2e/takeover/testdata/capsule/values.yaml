# The webhook entries, which the test reads too.
mutating:
- {name: namespaces.projectcapsule.dev, path: /namespaces/mutating, sideEffects: None, admissionReviewVersions: [v1],
  rules: [{operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [namespaces]}]}
- {name: tenants.projectcapsule.dev, path: /tenants/mutating, sideEffects: None, admissionReviewVersions: [v1],
  rules: [{operations: [CREATE, UPDATE], apiGroups: [capsule.clastix.io], apiVersions: [v1beta2], resources: [tenants]}]}
validating:
- {name: namespaces.projectcapsule.dev, path: /namespaces/validating, sideEffects: None, admissionReviewVersions: [v1],
  rules: [{operations: [CREATE, UPDATE, DELETE], apiGroups: [""], apiVersions: [v1], resources: [namespaces]}]}
- {name: tenants.projectcapsule.dev, path: /tenants/validating, sideEffects: None, admissionReviewVersions: [v1],
  rules: [{operations: [CREATE, UPDATE, DELETE], apiGroups: [capsule.clastix.io], apiVersions: [v1beta2], resources: [tenants]}]}
- {name: managed.projectcapsule.dev, path: /generic/managed, sideEffects: None, admissionReviewVersions: [v1],
  objectSelector: {matchLabels: {projectcapsule.dev/managed-by: controller}},
  rules: [{operations: [CREATE, UPDATE, DELETE], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], scope: Namespaced}]}
- {name: rules.projectcapsule.dev, path: /generic/rules, sideEffects: None, admissionReviewVersions: [v1],
  namespaceSelector: {matchExpressions: [{key: capsule.clastix.io/tenant, operator: Exists}]},
  rules: [{operations: [CREATE, UPDATE], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], scope: Namespaced}]}
