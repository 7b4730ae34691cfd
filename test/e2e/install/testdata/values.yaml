configuration:
  spec:
    administrators:
    - {kind: User, name: administrator}
    # Kubernetes would read these dollar signs in a container's arguments.
    protectedNamespaceRegex: ^reserved$$|$(NAMESPACE)
manager: {shutdownDelaySeconds: 1}
proxy:
  shutdownDelaySeconds: 1
  hosts: [tenure.example.com, 192.0.2.7]
