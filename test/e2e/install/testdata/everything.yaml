# Every option that adds an object or a flag.
image: {repository: registry.example.com/tenure, tag: v9.9.9, pullSecrets: [registry]}
configuration:
  spec:
    forceTenantPrefix: true
    administrators:
    - {kind: User, name: administrator}
certificates:
  certManager: {enabled: true}
manager:
  webhookPort: 10250
  shutdownDelaySeconds: 1
  labelObjects: true
  customQuotasReportOnly: true
  forceNamespaceCleanup: true
  extraArgs: [--workers=3]
  extraEnv: [{name: GOMAXPROCS, value: "2"}]
  podLabels: {team: platform}
  podAnnotations: {example.com/note: kept}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
  priorityClassName: system-cluster-critical
proxy:
  replicas: 1
  shutdownDelaySeconds: 1
  reflector: true
  featureGates: {ProxyClusterScoped: true}
  service: {type: NodePort, nodePort: 30443, annotations: {example.com/note: kept}}
rbac:
  replicatorRules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, create, patch, delete]}
  resourcepoolclaims:
    create: true
    labels: {rbac.authorization.k8s.io/aggregate-to-admin: "true"}
  customquotas: {create: true}
netbird:
  enabled: true
  managementURL: https://netbird.example.com
  namespaces: [netbird]
  tokenSecret: netbird
  clientImage: registry.example.com/netbird:1
  proxyArgs: [--enable-reflector]
monitoring:
  serviceMonitor: {enabled: true, labels: {release: prometheus}}
  alerts: {enabled: true}
  dashboard: {enabled: true}
