# A cluster takes one release of this chart, so its objects have fixed names. The guide is docs/install.md.

image:
  # Required: where you pushed the image with `make image`. A released chart has that of its own release.
  repository: ""
  # Empty means the chart's appVersion.
  tag: ""
  # A digest, sha256:..., takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace.
  pullSecrets: []

crds:
  # The CRDs are upgraded with the release, and stay when it is removed. Those of netbird.io come with netbird.enabled.
  install: true

uninstall:
  # helm uninstall stops while Tenants have namespaces, since their owners would keep their roles with no policy.
  # To let it go on, set this by helm upgrade beforehand.
  allowWithTenants: false

configuration:
  # The active CapsuleConfiguration.
  name: default
  # False leaves the configuration to you, or as Capsule left it.
  manage: true
  # The manager keeps these fields in the configuration's spec. docs/configuration.md lists them.
  spec:
    users:
    - {kind: Group, name: projectcapsule.dev}

certificates:
  # By default the manager issues and renews the certificates of the webhooks and of the proxy.
  certManager:
    enabled: false
    # The issuer of the proxy's certificate, such as {kind: ClusterIssuer, name: letsencrypt}. It is asked
    # only for proxy.hosts. Empty means a private authority, as for the webhooks.
    proxyIssuerRef: {}
  # A TLS Secret of your own for the proxy, in the release's namespace.
  proxySecret: ""

manager:
  replicas: 2
  # A firewall between the control plane and the nodes must let this port through.
  webhookPort: 9443
  # In a deleted tenant namespace, remove the finalizers that still hold an object 5 minutes after its deletion.
  forceNamespaceCleanup: false
  # Keep the namespaces of a deleted Tenant, unless its spec.deletionPolicy says otherwise.
  retainNamespaces: true
  # Label every object in a tenant namespace with its Tenant, at the cost of a webhook call for each write.
  # The manager does so by itself beside capsule-proxy.
  labelObjects: false
  # Count custom quotas, but let them refuse nothing.
  customQuotasReportOnly: false

  # From here on, the manager and the proxy have the same values.
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []
  # Memory grows with the cluster: see docs/performance.md. GOMEMLIMIT follows the limit, unless extraEnv sets it.
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 2Gi}
  # How long a replica keeps serving after it was told to stop, while its Service notices.
  shutdownDelaySeconds: 5
  disruptionBudget: true
  podLabels: {}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # Empty spreads the replicas over nodes and zones where it can.
  topologySpreadConstraints: []

proxy:
  enabled: true
  replicas: 2
  # The DNS names and IP addresses by which users reach the proxy, for its certificate.
  # The Service's own names, localhost and 127.0.0.1 are added.
  hosts: []
  # The address that `tenure kubeconfig` gives to users. Empty means the first of the hosts at the Service's port,
  # or the Service's own name if there are none.
  url: ""
  service:
    type: ClusterIP
    port: 443
    # Zero lets Kubernetes choose.
    nodePort: 0
    annotations: {}
    loadBalancerSourceRanges: []
  # Show a namespace to the subjects of the RoleBindings in it.
  reflector: false
  # Such as {ProxyClusterScoped: true}.
  featureGates: {}

  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  shutdownDelaySeconds: 5
  disruptionBudget: true
  podLabels: {}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []

# Of every Pod. Both meet the Pod Security level restricted. The image's own user is 65532.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

rbac:
  # Replaces the rules of the ClusterRole tenure-replicator, which may otherwise write anything.
  replicatorRules: []
  # Each makes the ClusterRole tenure-<name>. Name it among an owner's clusterRoles, or give it to all
  # owners with the label rbac.authorization.k8s.io/aggregate-to-admin: "true".
  resourcepoolclaims:
    create: false
    labels: {}
  customquotas:
    create: false
    labels: {}

netbird:
  enabled: false
  managementURL: ""
  # Where netbird.io objects are honoured. They must exist.
  namespaces: []
  # A Secret in the release's namespace, with the keys "token", which may write, and "proxy-token", which may not.
  tokenSecret: ""
  # Empty means the version that this release was written for.
  clientImage: ""
  # Further flags for each ClusterProxy.
  proxyArgs: []

monitoring:
  # These two need the Prometheus operator's CRDs. The ServiceMonitor comes with a token that may read metrics.
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
