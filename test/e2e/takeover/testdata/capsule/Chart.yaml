apiVersion: v2
name: capsule
version: 0.14.0
description: A reconstruction of what Capsule's release holds. None of its Pods ever runs.
