---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: globalproxysettings.capsule.clastix.io
spec:
  group: capsule.clastix.io
  names:
    kind: GlobalProxySettings
    listKind: GlobalProxySettingsList
    plural: globalproxysettings
    singular: globalproxysettings
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: GlobalProxySettings opens cluster-scoped objects, through the
          proxy, to subjects of any Tenant or none.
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
            description: Who gets what.
            properties:
              rules:
                description: Each rule gives all of its entries to all of its subjects.
                items:
                  description: GlobalRule gives entries to subjects.
                  properties:
                    clusterResources:
                      description: What they may read. An object is visible when any
                        one entry opens it.
                      items:
                        description: ClusterResource opens the cluster-scoped objects
                          that match its groups, resources and selector.
                        properties:
                          apiGroups:
                            description: API groups, as "group" or "group/version".
                              "" is the core group, and "*" stands for any run of
                              characters.
                            items:
                              type: string
                            type: array
                          expiresAt:
                            description: When it ends. Unset, it lasts until it is
                              removed.
                            format: date-time
                            type: string
                          operations:
                            default:
                            - List
                            - Get
                            description: List opens list, watch and get. Get opens
                              only get by name. Empty means both.
                            items:
                              description: ClusterResourceOperation is a way of reading
                                that a ClusterResource opens.
                              enum:
                              - List
                              - Get
                              type: string
                            type: array
                          resources:
                            description: Lower-case plural resource names, or "*"
                              for all.
                            items:
                              type: string
                            type: array
                          selector:
                            description: Labels that an object must carry. An empty
                              selector opens nothing; to open everything, use DoesNotExist
                              on an unused key.
                            properties:
                              matchExpressions:
                                description: matchExpressions is a list of label selector
                                  requirements. The requirements are ANDed.
                                items:
                                  description: |-
                                    A label selector requirement is a selector that contains values, a key, and an operator that
                                    relates the key and values.
                                  properties:
                                    key:
                                      description: key is the label key that the selector
                                        applies to.
                                      type: string
                                    operator:
                                      description: |-
                                        operator represents a key's relationship to a set of values.
                                        Valid operators are In, NotIn, Exists and DoesNotExist.
                                      type: string
                                    values:
                                      description: |-
                                        values is an array of string values. If the operator is In or NotIn,
                                        the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                        the values array must be empty. This array is replaced during a strategic
                                        merge patch.
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  required:
                                  - key
                                  - operator
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              matchLabels:
                                additionalProperties:
                                  type: string
                                description: |-
                                  matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                  map is equivalent to an element of matchExpressions, whose key field is "key", the
                                  operator is "In", and the values array contains only "value". The requirements are ANDed.
                                type: object
                            type: object
                            x-kubernetes-map-type: atomic
                        required:
                        - apiGroups
                        - resources
                        - selector
                        type: object
                      type: array
                    expiresAt:
                      description: When it ends. Unset, it lasts until it is removed.
                      format: date-time
                      type: string
                    subjects:
                      description: Who may read.
                      items:
                        description: Subject names a user, a group or a ServiceAccount.
                        properties:
                          kind:
                            description: Whether the name is that of a User, a Group
                              or a ServiceAccount.
                            enum:
                            - User
                            - Group
                            - ServiceAccount
                            type: string
                          name:
                            description: The exact, case-sensitive name. Write a ServiceAccount
                              as system:serviceaccount:<namespace>:<name>.
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      type: array
                  required:
                  - subjects
                  type: object
                minItems: 1
                type: array
            required:
            - rules
            type: object
          status:
            description: What the proxy last observed. The GrantsEffective condition
              names entries that open less than they appear to.
            properties:
              conditions:
                description: Ready is True once that generation is in force.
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
                description: The generation that was last processed.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
