---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: setupkeys.netbird.io
spec:
  group: netbird.io
  names:
    kind: SetupKey
    listKind: SetupKeyList
    plural: setupkeys
    singular: setupkey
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
        description: |-
          SetupKey makes a reusable NetBird setup key, and keeps it in the Secret setup-key-NAME under setup-key.
          A key that is about to expire, is revoked or loses its Secret is replaced.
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
            description: The key to make.
            properties:
              allowExtraDnsLabels:
                default: false
                description: Whether the key's peers may claim further DNS names,
                  a cluster proxy's included.
                type: boolean
                x-kubernetes-validations:
                - message: allowExtraDnsLabels is immutable
                  rule: self == oldSelf
              autoGroups:
                description: The groups that a peer joins when it enrols. Peers that
                  are already enrolled stay as they are.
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
              duration:
                description: How long each key lasts, in hours and minutes, such as
                  1h30m. Without it, or at zero, the key never expires.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: duration must be in hours and minutes, such as 1h30m
                  rule: self.matches('^([0-9]{1,6}([.][0-9]+)?[mh]){1,2}$')
                - message: duration is immutable
                  rule: self == oldSelf
              ephemeral:
                description: Whether NetBird removes the key's peers soon after they
                  go offline.
                type: boolean
                x-kubernetes-validations:
                - message: ephemeral is immutable
                  rule: self == oldSelf
              name:
                description: The start of the key's name in NetBird. A change shows
                  when the key is next replaced.
                minLength: 1
                type: string
            required:
            - ephemeral
            - name
            type: object
            x-kubernetes-validations:
            - message: duration is immutable
              rule: has(self.duration) == has(oldSelf.duration)
          status:
            default:
              observedGeneration: -1
            description: What the manager last observed.
            properties:
              autoGroupIDs:
                description: The ids of the groups that the key has in NetBird, sorted.
                items:
                  type: string
                type: array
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
              expiresAt:
                description: When the present key expires, if ever.
                format: date-time
                type: string
              observedGeneration:
                description: The generation that the conditions describe, or -1 before
                  the first look.
                format: int64
                type: integer
              setupKeyID:
                description: The present key's id in NetBird.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
