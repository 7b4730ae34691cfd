---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: customquotas.capsule.clastix.io
spec:
  group: capsule.clastix.io
  names:
    kind: CustomQuota
    listKind: CustomQuotaList
    plural: customquotas
    shortNames:
    - cq
    singular: customquota
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.limit
      name: Limit
      type: string
    - jsonPath: .status.usage.used
      name: Used
      type: string
    - jsonPath: .status.usage.available
      name: Available
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: CustomQuota limits a quantity that is computed from the objects
          of its namespace.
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
            description: The limit, and what counts towards it.
            properties:
              limit:
                anyOf:
                - type: integer
                - type: string
                description: The most that the sources may add up to. It must be above
                  zero.
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                x-kubernetes-int-or-string: true
              options:
                default:
                  emitMetricPerClaimUsage: false
                description: What is reported.
                properties:
                  emitMetricPerClaimUsage:
                    default: false
                    description: Publishes a metric series for each object in status.claims.
                    type: boolean
                type: object
              scopeSelectors:
                description: An object counts only if one of these matches its own
                  labels. Without any, every object counts.
                items:
                  description: |-
                    A label selector is a label query over a set of resources. The result of matchLabels and
                    matchExpressions are ANDed. An empty label selector matches all objects. A null
                    label selector matches no objects.
                  properties:
                    matchExpressions:
                      description: matchExpressions is a list of label selector requirements.
                        The requirements are ANDed.
                      items:
                        description: |-
                          A label selector requirement is a selector that contains values, a key, and an operator that
                          relates the key and values.
                        properties:
                          key:
                            description: key is the label key that the selector applies
                              to.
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
                type: array
              sources:
                description: What is added and subtracted, in this order. The total
                  never falls below zero on the way.
                items:
                  description: QuotaSource reads an amount from each object of one
                    kind.
                  properties:
                    apiVersion:
                      description: The group and version of the objects. Empty means
                        v1.
                      type: string
                    cel:
                      description: A CEL expression over the variable object that
                        yields a quantity, or a list of them to be summed.
                      type: string
                    kind:
                      description: The kind of the objects.
                      type: string
                    op:
                      default: add
                      description: With add and sub the amount comes from path or
                        cel. With count it is 1, and neither may be given.
                      enum:
                      - add
                      - sub
                      - count
                      type: string
                    path:
                      description: A JSONPath without braces, such as .spec.replicas.
                        It must yield at least one quantity; several are summed.
                      type: string
                    selectors:
                      description: An object counts if any of these holds for it.
                        Without any, every object counts.
                      items:
                        description: QuotaSelector holds for an object if all of its
                          parts do.
                        properties:
                          celExpressions:
                            description: Boolean CEL expressions over the variable
                              object; at most 64.
                            items:
                              type: string
                            type: array
                          fieldSelectors:
                            description: Each is path=value, path!=value, or a bare
                              path whose value must not be empty, 0 or false.
                            items:
                              type: string
                            type: array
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
                      type: array
                  required:
                  - kind
                  type: object
                type: array
            required:
            - limit
            - sources
            type: object
          status:
            description: Which object uses how much.
            properties:
              claims:
                description: The objects that count, sorted by namespace, kind and
                  name; at most 500.
                items:
                  description: QuotaClaim is one object's part of a custom quota.
                  properties:
                    group:
                      description: The API group, which is empty for the core group.
                      type: string
                    kind:
                      description: The kind.
                      type: string
                    name:
                      description: The object's name.
                      type: string
                    namespace:
                      description: The object's namespace, if it has one.
                      type: string
                    uid:
                      description: The object's UID.
                      type: string
                    usage:
                      anyOf:
                      - type: integer
                      - type: string
                      description: What the sources add up to over this object alone.
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    version:
                      description: The API version.
                      type: string
                  required:
                  - group
                  - kind
                  - name
                  - uid
                  - usage
                  - version
                  type: object
                type: array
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
              targets:
                description: The sources, as the cluster serves them.
                items:
                  description: QuotaTarget is a source whose kind has been looked
                    up.
                  properties:
                    cel:
                      description: A CEL expression over the variable object that
                        yields a quantity, or a list of them to be summed.
                      type: string
                    group:
                      description: The API group, which is empty for the core group.
                      type: string
                    kind:
                      description: The kind.
                      type: string
                    op:
                      default: add
                      description: With add and sub the amount comes from path or
                        cel. With count it is 1, and neither may be given.
                      enum:
                      - add
                      - sub
                      - count
                      type: string
                    path:
                      description: A JSONPath without braces, such as .spec.replicas.
                        It must yield at least one quantity; several are summed.
                      type: string
                    scope:
                      description: 'Where its objects live: namespace or root.'
                      type: string
                    selectors:
                      description: An object counts if any of these holds for it.
                        Without any, every object counts.
                      items:
                        description: QuotaSelector holds for an object if all of its
                          parts do.
                        properties:
                          celExpressions:
                            description: Boolean CEL expressions over the variable
                              object; at most 64.
                            items:
                              type: string
                            type: array
                          fieldSelectors:
                            description: Each is path=value, path!=value, or a bare
                              path whose value must not be empty, 0 or false.
                            items:
                              type: string
                            type: array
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
                      type: array
                    version:
                      description: The API version.
                      type: string
                  required:
                  - group
                  - kind
                  - version
                  type: object
                type: array
              usage:
                description: The totals, which are exact even if claims is cut short.
                properties:
                  available:
                    anyOf:
                    - type: integer
                    - type: string
                    description: What is left, and zero if the limit has been passed.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                  used:
                    anyOf:
                    - type: integer
                    - type: string
                    description: What the sources add up to.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
