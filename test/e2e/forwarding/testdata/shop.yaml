apiVersion: tenure-project.github.io/v1alpha1
kind: TenantClass
metadata: {name: shops}
spec:
  template:
    owners:
    - kind: Group
      name: "{{ tenant.name }}-owners"
      proxySettings: [{kind: StorageClasses, operations: [List]}]
    storageClasses: {allowed: ["{{ tenant.name }}-disk"]}
    namespaceOptions: {quota: 4}
    namespaces:
    - {name: "{{ tenant.name }}-dev", labels: {env: dev}}
    - {name: "{{ tenant.name }}-prod", labels: {env: prod}}
    containerRegistries: {allowed: [registry.example]}
    additionalRoleBindings:
    - clusterRoleName: view
      subjects: [{kind: Group, name: "{{ tenant.name }}-developers"}]
    rules:
    - quota: [{name: everywhere, hard: {pods: "10"}}]
    - namespaceSelector: {matchLabels: {env: dev}}
      permissions:
        bindings:
        - clusterRoleName: edit
          subjects: [{kind: Group, name: "{{ tenant.name }}-developers"}]
        - clusterRoleName: view
          subjects: [{kind: Group, name: "{{ tenant.name }}-testers"}]
    - namespaceSelector: {matchLabels: {env: prod}}
      quota: [{name: production, hard: {services: "2"}}]
      enforce:
        action: deny
        workloads: {registries: [{exact: [prod.example/banned]}]}
      permissions:
        bindings:
        - clusterRoleName: view
          subjects: [{kind: ServiceAccount, namespace: "{{ tenant.name }}-dev", name: deployer}]
---
apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata: {name: shop}
spec:
  className: shops
  additionalRoleBindings:
  - clusterRoleName: view
    subjects: [{kind: User, name: audrey}]
