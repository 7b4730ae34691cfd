image: {repository: registry.invalid/tenure}
manager:
  shutdownDelaySeconds: 0
  # What Capsule's chart passes, where Tenure's does not.
  extraArgs:
  - --zap-log-level=4
  - --zap-encoder=json
  - --workers=1
  - --client-connection-qps=200.0
  - --client-connection-burst=300
  - --cache-sync-timeout=4m
proxy:
  replicas: 1
  shutdownDelaySeconds: 0
uninstall: {allowWithTenants: true}
