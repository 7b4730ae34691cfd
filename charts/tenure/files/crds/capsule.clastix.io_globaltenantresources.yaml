---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: globaltenantresources.capsule.clastix.io
spec:
  group: capsule.clastix.io
  names:
    kind: GlobalTenantResource
    listKind: GlobalTenantResourceList
    plural: globaltenantresources
    shortNames:
    - gtr
    singular: globaltenantresource
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.size
      name: Items
      type: integer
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
        description: |-
          GlobalTenantResource keeps objects for many Tenants, or for the cluster. Whoever can write one
          is as powerful as a cluster administrator.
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
            description: What to keep, and for whom.
            properties:
              cordoned:
                default: false
                description: Pauses applying and pruning. The objects stay protected.
                type: boolean
              dependsOn:
                description: Replications of the same kind and namespace that must
                  be Ready before this one does anything.
                items:
                  description: LocalReference names an object beside the one that
                    refers to it.
                  properties:
                    name:
                      description: The object's name.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              pruningOnDelete:
                default: true
                description: Deletes the objects that are no longer wanted, for whatever
                  reason. If false, they are left behind.
                type: boolean
              resources:
                description: The objects to keep, in groups that each have their own
                  namespaces and metadata.
                items:
                  description: ReplicationEntry is a group of objects with the same
                    targets.
                  properties:
                    additionalMetadata:
                      description: Labels and annotations for every object of this
                        entry. They win over the object's own.
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          description: Annotations to set on the target objects.
                          type: object
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels to set on the target objects.
                          type: object
                      type: object
                    context:
                      description: Objects that the generators can read.
                      properties:
                        resources:
                          description: Each is loaded as a list, for every target
                            anew.
                          items:
                            description: ContextReference loads objects for generators.
                            properties:
                              apiVersion:
                                description: The group and version of the kind.
                                type: string
                              index:
                                description: The key under which templates find the
                                  list. The default is the reference's position, from
                                  0.
                                type: string
                              kind:
                                description: The kind.
                                type: string
                              name:
                                description: One object's name. Without it, all that
                                  the selector matches are taken.
                                type: string
                              namespace:
                                description: Where to look. A TenantResource can look
                                  only within its Tenant.
                                type: string
                              optional:
                                default: true
                                description: If false, it is an error that the named
                                  object is missing.
                                type: boolean
                              selector:
                                description: The labels to look for. Its keys are
                                  left off the copies.
                                properties:
                                  matchExpressions:
                                    description: matchExpressions is a list of label
                                      selector requirements. The requirements are
                                      ANDed.
                                    items:
                                      description: |-
                                        A label selector requirement is a selector that contains values, a key, and an operator that
                                        relates the key and values.
                                      properties:
                                        key:
                                          description: key is the label key that the
                                            selector applies to.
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
                            - kind
                            type: object
                          type: array
                      type: object
                    generators:
                      description: Templates that print manifests.
                      items:
                        description: Generator prints manifests.
                        properties:
                          missingKey:
                            default: zero
                            description: What reading an absent key does, as in the
                              option missingkey of Go templates.
                            enum:
                            - invalid
                            - zero
                            - error
                            type: string
                          template:
                            description: A Go template whose output is a stream of
                              YAML documents or JSON objects.
                            type: string
                        type: object
                      type: array
                    namespaceSelector:
                      description: The namespaces of the Tenant that get the objects.
                        Absent or empty selects all.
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
                    namespacedItems:
                      description: Existing objects to copy.
                      items:
                        description: SourceReference finds existing objects of one
                          kind.
                        properties:
                          apiVersion:
                            description: The group and version of the kind.
                            type: string
                          kind:
                            description: The kind.
                            type: string
                          name:
                            description: One object's name. Without it, all that the
                              selector matches are taken.
                            type: string
                          namespace:
                            description: Where to look. A TenantResource can look
                              only within its Tenant.
                            type: string
                          optional:
                            default: true
                            description: If false, it is an error that the named object
                              is missing.
                            type: boolean
                          selector:
                            description: The labels to look for. Its keys are left
                              off the copies.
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
                        - kind
                        type: object
                      type: array
                    rawItems:
                      description: Manifests, in which the placeholders tenant.name
                        and namespace, in double braces, are replaced.
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                  type: object
                type: array
              resyncPeriod:
                default: 60s
                description: How often the objects are checked for drift; at most
                  once a second. Zero means never.
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 60s
                  rule: duration(self) == duration(self)
              scope:
                default: Namespace
                description: Whether each entry is evaluated for every namespace of
                  those Tenants, for every Tenant, or just once.
                enum:
                - Namespace
                - Tenant
                - None
                type: string
              serviceAccount:
                description: The ServiceAccount to act as.
                properties:
                  name:
                    description: The account's name.
                    type: string
                  namespace:
                    description: The account's namespace.
                    type: string
                required:
                - name
                - namespace
                type: object
              settings:
                default: {}
                description: How to treat what others have written.
                properties:
                  adopt:
                    default: false
                    description: Allows writing to an object that exists already.
                      Such an object is never deleted.
                    type: boolean
                  force:
                    default: false
                    description: Overwrites fields that another manager has set to
                      a different value.
                    type: boolean
                type: object
              tenantSelector:
                description: The Tenants to serve. Empty selects all.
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
            required:
            - resources
            type: object
          status:
            description: What the manager last did.
            properties:
              actingAs:
                description: The user whose rights the reads and writes have.
                type: string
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
              processedItems:
                description: The inventory from which objects are pruned and protected.
                  An item is listed before it is first written.
                items:
                  description: ProcessedItem reports on one wanted object.
                  properties:
                    group:
                      description: The object's API group.
                      type: string
                    kind:
                      description: Its kind.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace or, if it is cluster-scoped, the
                        namespace for which it was made.
                      type: string
                    origin:
                      description: The place in the spec that yields it.
                      type: string
                    status:
                      description: How the last attempt went.
                      properties:
                        clusterScoped:
                          description: Whether the object lives outside namespaces.
                          type: boolean
                        created:
                          description: Whether a replication made the object, as opposed
                            to adopting it.
                          type: boolean
                        lastApply:
                          description: When the item last changed the object.
                          format: date-time
                          type: string
                        message:
                          description: The cause of a failure.
                          type: string
                        status:
                          description: True if the item is applied, False if applying
                            or pruning it failed, and Unknown before the first attempt.
                          enum:
                          - "True"
                          - "False"
                          - Unknown
                          type: string
                        type:
                          description: Always Ready.
                          type: string
                      required:
                      - status
                      - type
                      type: object
                    tenant:
                      description: The Tenant for which it was made.
                      type: string
                    version:
                      description: The version in which it is written.
                      type: string
                  type: object
                type: array
              selectedTenants:
                description: The Tenants that the selector matches and that are not
                  being deleted, sorted.
                items:
                  type: string
                type: array
              serviceAccount:
                description: The ServiceAccount that is impersonated, or else the
                  manager's own.
                properties:
                  name:
                    description: The account's name.
                    type: string
                  namespace:
                    description: The account's namespace.
                    type: string
                required:
                - name
                - namespace
                type: object
              size:
                default: 0
                description: The number of items, failed ones included.
                format: int32
                type: integer
            required:
            - size
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
