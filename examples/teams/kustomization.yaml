apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- standard.yaml
- pull-secret.yaml
- search.yaml
- shop.yaml
