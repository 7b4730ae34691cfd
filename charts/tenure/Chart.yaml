apiVersion: v2
name: tenure
description: Lets many teams share one Kubernetes cluster, each as if it had its own
type: application
# A release replaces both with its tag.
version: 0.0.0-dev
appVersion: dev
# The webhooks need match conditions.
kubeVersion: ">=1.30.0-0"
home: https://github.com/tenure-project/tenure
annotations:
  artifacthub.io/license: Apache-2.0
