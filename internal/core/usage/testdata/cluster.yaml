apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata:
  name: oil
  annotations:
    quota.resources.capsule.clastix.io/deployments.apps_v1: "100"
    used.resources.capsule.clastix.io/deployments.apps_v1: "29"
spec:
  namespaceOptions: {quota: 4}
  resourceQuotas: {items: [{hard: {pods: 10}}]}
status: {state: Active, size: 2, namespaces: [oil-a, oil-b]}
---
apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata: {name: gas}
spec: {}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: capsule-oil-0, namespace: oil-a, annotations: {quota.capsule.clastix.io/hard-pods: "10"}}
status: {used: {pods: 3}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: capsule-oil-0, namespace: oil-b, annotations: {quota.capsule.clastix.io/hard-pods: "10"}}
status: {used: {pods: 9}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: own, namespace: oil-b}
spec: {hard: {services: 0}}
---
apiVersion: capsule.clastix.io/v1beta2
kind: GlobalResourceQuota
metadata: {name: compute}
spec: {quota: {hard: {cpu: 2}}}
status: {namespaces: [oil-a, coal-a], total: {used: {cpu: 1500m}}}
---
apiVersion: capsule.clastix.io/v1beta2
kind: GlobalResourceQuota
metadata: {name: elsewhere}
spec: {quota: {hard: {cpu: 2}}}
status: {namespaces: [coal-a]}
---
apiVersion: capsule.clastix.io/v1beta2
kind: ResourcePool
metadata: {name: memory}
spec: {quota: {hard: {memory: 8Gi}}}
status: {namespaces: [oil-a], allocation: {used: {memory: 2Gi}}}
---
apiVersion: capsule.clastix.io/v1beta2
kind: CustomQuota
metadata: {name: jobs, namespace: oil-a}
spec: {limit: 5, sources: [{apiVersion: batch/v1, kind: Job, op: count}]}
status: {usage: {used: 1}}
---
apiVersion: capsule.clastix.io/v1beta2
kind: GlobalCustomQuota
metadata: {name: volumes}
spec: {limit: 50, sources: [{kind: PersistentVolume, op: count}]}
status: {namespaces: ["*"], usage: {used: 50}}
