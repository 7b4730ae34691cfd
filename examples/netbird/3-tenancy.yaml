# What they may do. The NetBird group developers arrives as netbird:developers.
# This replaces the list of users, so add any that your configuration has.
apiVersion: capsule.clastix.io/v1beta2
kind: CapsuleConfiguration
metadata:
  name: default
spec:
  users:
  - {kind: Group, name: projectcapsule.dev}
  - {kind: Group, name: "netbird:developers"}
---
apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata:
  name: wind
spec:
  owners:
  - {kind: Group, name: "netbird:developers"}
