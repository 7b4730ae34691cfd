kind: Tenant
metadata: {name: oil}
spec: {namespaceOptions: {quota: 3}}
status:
  size: 1
  namespaces: [web]
  spaces: [{name: web, conditions: [{type: Cordoned, status: "True"}]}]
  conditions: [{type: Ready, status: "True"}, {type: Cordoned, status: "False"}]
---
kind: CapsuleConfiguration
metadata: {name: default}
status: {conditions: [{type: Ready, status: "True"}]}
---
kind: TenantOwner
metadata: {name: alice}
---
kind: RuleStatus
metadata: {name: rules, namespace: web}
status: {conditions: [{type: Ready, status: "True"}]}
---
kind: TenantResource
metadata: {name: local, namespace: web}
status: {conditions: [{type: Ready, status: "True"}]}
---
kind: GlobalTenantResource
metadata: {name: global}
status: {conditions: [{type: Cordoned, status: "True"}]}
---
kind: GlobalResourceQuota
metadata: {name: shared}
status:
  total: {hard: {cpu: 2}, used: {cpu: 500m}, available: {cpu: 1500m}}
  namespaceUsage: {web: {used: {cpu: 100m}}}
  conditions: [{type: Ready, status: "True"}]
---
kind: CustomQuota
metadata: {name: disks, namespace: web}
spec: {limit: 10, options: {emitMetricPerClaimUsage: true}}
status:
  usage: {used: 4, available: 6}
  claims: [{name: data, namespace: web, kind: Disk, group: example.com, usage: 4}]
---
kind: GlobalCustomQuota
metadata: {name: disks}
spec: {limit: 20, options: {emitMetricPerClaimUsage: true}}
status:
  usage: {used: 4, available: 16}
  claims: [{name: data, namespace: web, kind: Disk, group: example.com, usage: 4}]
---
# It has a limit of zero, and does not ask for a series for each object.
kind: GlobalCustomQuota
metadata: {name: none}
spec: {limit: 0}
status:
  usage: {used: 4, available: 0}
  claims: [{name: data, namespace: web, kind: Disk, group: example.com, usage: 4}]
---
kind: ResourcePool
metadata: {name: main}
status:
  allocation: {hard: {pods: 10}, used: {pods: 6}, available: {pods: 4}}
  exhaustions: {pods: {requesting: 5, available: 4}, secrets: {requesting: 1, available: 0}}
  claims: {web: [{name: a, claims: {pods: 1}}, {name: b, claims: {pods: 2}}]}
  conditions: [{type: Exhausted, status: "True"}]
---
kind: ResourcePoolClaim
metadata: {name: a, namespace: web}
spec: {claim: {pods: 1}}
status: {pool: {name: main}, conditions: [{type: Bound, status: "True"}]}
---
kind: ResourcePoolClaim
metadata: {name: invalid, namespace: web}
spec: {claim: {pods: -1}}
