configuration:
  spec:
    administrators:
    - {kind: User, name: administrator}
manager: {replicas: 1, shutdownDelaySeconds: 0}
proxy: {enabled: false}
