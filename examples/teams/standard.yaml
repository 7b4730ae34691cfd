# What every team gets. docs/classes.md says how a Tenant adds to it.
apiVersion: tenure-project.github.io/v1alpha1
kind: TenantClass
metadata:
  name: standard
spec:
  template:
    # A team overrides these in its own spec.data.
    data: {cpu: 8, memory: 16Gi}
    owners:
    - {kind: Group, name: "{{ tenant.name }}-owners", clusterRoles: [admin]}
    namespaces:
    - {name: "{{ tenant.name }}-prod", labels: {env: prod}}
    - {name: "{{ tenant.name }}-dev", labels: {env: dev}}
    forceTenantPrefix: true
    namespaceOptions:
      quota: 5
      # A rule selects by this label, so only the platform sets it.
      forbiddenLabels: {denied: [env]}
    isolation: {network: Tenant}
    rules:
    # Developers and viewers read everywhere.
    - permissions:
        bindings:
        - clusterRoleName: view
          subjects:
          - {kind: Group, name: "{{ tenant.name }}-developers"}
          - {kind: Group, name: "{{ tenant.name }}-viewers"}
    # Developers write in dev.
    - namespaceSelector: {matchLabels: {env: dev}}
      permissions:
        bindings:
        - clusterRoleName: edit
          subjects:
          - {kind: Group, name: "{{ tenant.name }}-developers"}
    # The team's own images and hostnames.
    - enforce:
        action: allow
        workloads:
          registries:
          - exp: '^registry\.example\.com/{{ tenant.name }}/'
        ingress:
          types: [Ingress, HTTPRoute]
          hostnames:
          - exp: '^([a-z0-9-]+\.)*{{ tenant.name }}\.example\.com$'
    # One budget for all its namespaces. Kubernetes then refuses a Pod without requests, so those have defaults.
    - quota:
      - name: budget
        hard:
          requests.cpu: "{{ tenant.data.cpu }}"
          requests.memory: "{{ tenant.data.memory }}"
      enforce:
        workloads:
          targets: [pod/containers, pod/initcontainers]
          resources:
            requests:
              cpu: {policy: Default, value: 100m}
              memory: {policy: Default, value: 128Mi}
