---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusterproxies.netbird.io
spec:
  group: netbird.io
  names:
    kind: ClusterProxy
    listKind: ClusterProxyList
    plural: clusterproxies
    singular: clusterproxy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Reachable")].status
      name: Reachable
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ClusterProxy runs the tenant-aware API proxy on a NetBird network, where callers are known by their peer.
          It makes no group and no policy: a Policy says who may connect, and the Reachable condition whether one does.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: The proxy to run.
            properties:
              apiServer:
                default: https://kubernetes.default.svc.cluster.local/
                description: Where the proxy finds this cluster's API server. It is
                  sent the ServiceAccount's token.
                maxLength: 2048
                type: string
                x-kubernetes-validations:
                - message: apiServer must be an https URL
                  rule: self.startsWith('https://') && isURL(self) && url(self).getHostname()
                    != ''
              clusterName:
                description: The name under which NetBird clients list the cluster.
                  No other ClusterProxy may have it.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: clusterName must be one lower-case DNS label
                  rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                - message: clusterName is immutable
                  rule: self == oldSelf
              groups:
                description: The groups that the proxy's peers join, besides All.
                  A change restarts the pods.
                items:
                  description: GroupReference names a NetBird group in one of three
                    ways. It never creates one.
                  properties:
                    id:
                      description: The group's id in NetBird.
                      minLength: 1
                      type: string
                    localRef:
                      description: A Group in the same namespace.
                      properties:
                        name:
                          default: ""
                          description: |-
                            Name of the referent.
                            This field is effectively required, but due to backwards compatibility is
                            allowed to be empty. Instances of this type with an empty value here are
                            almost certainly wrong.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-validations:
                      - message: localRef needs a name
                        rule: self.name != ''
                    name:
                      description: The group's name in NetBird, which no other group
                        may have.
                      minLength: 1
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: give exactly one of id, name and localRef
                    rule: '[has(self.id), has(self.name), has(self.localRef)].exists_one(given,
                      given)'
                maxItems: 256
                type: array
              identity:
                description: How a peer becomes a Kubernetes user with groups.
                properties:
                  allowedOrigins:
                    description: The web origins, such as https://console.example.com,
                      whose pages may call the proxy. All others are refused.
                    items:
                      pattern: ^[a-z][-+.a-z0-9]*://[^/,"\s]+$
                      type: string
                    type: array
                  groups:
                    description: If given, only these of a caller's groups are passed
                      on.
                    items:
                      description: GroupReference names a NetBird group in one of
                        three ways. It never creates one.
                      properties:
                        id:
                          description: The group's id in NetBird.
                          minLength: 1
                          type: string
                        localRef:
                          description: A Group in the same namespace.
                          properties:
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                          x-kubernetes-validations:
                          - message: localRef needs a name
                            rule: self.name != ''
                        name:
                          description: The group's name in NetBird, which no other
                            group may have.
                          minLength: 1
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: give exactly one of id, name and localRef
                        rule: '[has(self.id), has(self.name), has(self.localRef)].exists_one(given,
                          given)'
                    maxItems: 256
                    type: array
                  includeAllGroup:
                    description: Passes on the group All, which every caller is in.
                    type: boolean
                  prefix:
                    description: 'Put before each user and group name: "netbird:"
                      unless given. It may be empty.'
                    maxLength: 63
                    pattern: ^[!-~]*$
                    type: string
                    x-kubernetes-validations:
                    - message: 'no NetBird name may become a system: name'
                      rule: '!self.startsWith(''system:'')'
                  refresh:
                    description: 'How often each replica rereads the peers, from 5s
                      to 1m: 40s unless given.'
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: refresh must be from 5s to 1m
                      rule: duration(self) >= duration('5s') && duration(self) <=
                        duration('1m')
                  setupKeyGroups:
                    description: A peer that was enrolled by a setup key is refused
                      unless it is in one of these groups.
                    items:
                      description: GroupReference names a NetBird group in one of
                        three ways. It never creates one.
                      properties:
                        id:
                          description: The group's id in NetBird.
                          minLength: 1
                          type: string
                        localRef:
                          description: A Group in the same namespace.
                          properties:
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                          x-kubernetes-validations:
                          - message: localRef needs a name
                            rule: self.name != ''
                        name:
                          description: The group's name in NetBird, which no other
                            group may have.
                          minLength: 1
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: give exactly one of id, name and localRef
                        rule: '[has(self.id), has(self.name), has(self.localRef)].exists_one(given,
                          given)'
                    maxItems: 256
                    type: array
                  username:
                    description: 'What names a user: their NetBird id unless given,
                      or their e-mail address.'
                    enum:
                    - id
                    - email
                    type: string
                type: object
              privileged:
                description: Runs the NetBird client fully privileged, for nodes on
                  which NET_ADMIN and NET_RAW do not suffice.
                type: boolean
              replicas:
                default: 3
                description: The number of pods, each a peer of its own.
                format: int32
                minimum: 0
                type: integer
              serviceAccountName:
                description: The ServiceAccount that the proxy runs as. It needs the
                  ClusterRole tenure-proxy.
                maxLength: 253
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
            required:
            - clusterName
            - serviceAccountName
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the manager last observed.
            properties:
              conditions:
                description: Ready is False, with the cause, whenever the object is
                  not in force.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              dnsLabel:
                description: The name that the proxy holds within the account's DNS
                  domain.
                type: string
              observedGeneration:
                description: The generation that the conditions describe, or -1 before
                  the first look.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name becomes a label value, so it may have at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
