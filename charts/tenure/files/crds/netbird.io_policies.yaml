---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: policies.netbird.io
spec:
  group: netbird.io
  names:
    kind: Policy
    listKind: PolicyList
    plural: policies
    singular: policy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Policy makes a NetBird policy of one rule, which says who may
          connect to whom. Edits made in NetBird are undone.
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
            description: The policy to make.
            properties:
              action:
                default: accept
                description: What happens to matching traffic. A drop wins over any
                  accept.
                enum:
                - accept
                - drop
                type: string
              bidirectional:
                default: false
                description: Whether the destinations may open connections to the
                  sources too.
                type: boolean
              description:
                description: Shown in NetBird, followed by a marker that ties the
                  policy to this object.
                type: string
              destinationGroups:
                description: The groups whose peers receive them.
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
                minItems: 1
                type: array
              enabled:
                default: true
                description: Whether the policy is in force. Switching it off works
                  even while a group cannot be found.
                type: boolean
              name:
                description: The name of the policy and of its rule in NetBird.
                minLength: 1
                type: string
              portRanges:
                description: Ranges of ports, in place of ports.
                items:
                  description: PortRange includes both ends.
                  properties:
                    end:
                      description: The last port.
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    start:
                      description: The first port.
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                  required:
                  - end
                  - start
                  type: object
                  x-kubernetes-validations:
                  - message: start must not be above end
                    rule: self.start <= self.end
                maxItems: 256
                type: array
              ports:
                description: Single ports. With neither ports nor portRanges, the
                  policy covers every port.
                items:
                  format: int32
                  maximum: 65535
                  minimum: 1
                  type: integer
                type: array
              protocol:
                default: all
                description: The protocol that the policy covers.
                enum:
                - all
                - tcp
                - udp
                - icmp
                type: string
              sourceGroups:
                description: The groups whose peers open connections.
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
                minItems: 1
                type: array
            required:
            - destinationGroups
            - name
            - sourceGroups
            type: object
            x-kubernetes-validations:
            - message: give ports or portRanges, not both
              rule: '!(has(self.ports) && size(self.ports) > 0 && has(self.portRanges)
                && size(self.portRanges) > 0)'
            - message: ports and portRanges need the protocol tcp or udp
              rule: self.protocol in ['tcp', 'udp'] || !(has(self.ports) && size(self.ports)
                > 0 || has(self.portRanges) && size(self.portRanges) > 0)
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
              observedGeneration:
                description: The generation that the conditions describe, or -1 before
                  the first look.
                format: int64
                type: integer
              policyID:
                description: The policy's id in NetBird.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
