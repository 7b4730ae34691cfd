# A Prometheus rule file. The jobs are named after the chart's two metrics Services.
groups:
- name: tenure
  rules:
  - alert: TenureManagerDown
    expr: absent(up{job="tenure-manager-metrics"} == 1)
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: No manager runs, so writes to namespaces and tenants' workloads are refused. Run tenure doctor.
  - alert: TenureNoLeader
    expr: sum(leader_election_master_status{job="tenure-manager-metrics"}) < 1
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: No manager leads, so new namespaces get no bindings. Run tenure doctor.
  - alert: TenureManagerStalled
    expr: tenure_manager_stalled{job="tenure-manager-metrics"} == 1
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: A reconciler of {{ $labels.pod }} has stalled. Its /healthz/reconcilers and its log name it.
  - alert: TenureViewStale
    expr: tenure_view_stale{job=~"tenure-(manager|proxy)-metrics"} == 1
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: The replica {{ $labels.pod }} cannot follow the API server, and refuses to decide.
  - alert: TenureConfigurationNotReady
    expr: capsule_config_condition{job="tenure-manager-metrics", condition="Ready"} == 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: The CapsuleConfiguration {{ $labels.name }} is not in force, or a certificate is not being renewed. Run tenure doctor.
  - alert: TenureTenantNotReady
    expr: capsule_tenant_condition{job="tenure-manager-metrics", condition="Ready"} == 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The Tenant {{ $labels.tenant }} is not Ready. Its status says why.
  - alert: TenureUnreadableObjects
    expr: max by (kind) (tenure_unreadable_objects{job=~"tenure-(manager|proxy)-metrics"}) > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: A stored {{ $labels.kind }} cannot be read. The log names it.
  - alert: TenureModelPanics
    expr: increase(tenure_model_panics_total{job=~"tenure-(manager|proxy)-metrics"}[15m]) > 0
    labels: {severity: warning}
    annotations:
      summary: The replica {{ $labels.pod }} could not take in an object. Its log names it.
  - alert: TenureWebhooksSlow
    expr: >-
      histogram_quantile(0.99, sum by (le) (rate(controller_runtime_webhook_latency_seconds_bucket{job="tenure-manager-metrics"}[5m]))) > 2
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: One webhook call in a hundred takes more than 2 seconds.
- name: tenure-proxy
  rules:
  - alert: TenureProxyDown
    expr: absent(up{job="tenure-proxy-metrics"} == 1)
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: No proxy runs, so its users cannot reach the cluster. Run tenure doctor.
  - alert: TenureProxyErrors
    expr: >-
      sum(rate(capsule_proxy_requests_total{job="tenure-proxy-metrics", status=~"5.."}[5m]))
      / sum(rate(capsule_proxy_requests_total{job="tenure-proxy-metrics"}[5m])) > 0.05
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The proxy answers more than 5% of requests with a server error.
