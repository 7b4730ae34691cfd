---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: accesspolicies.tenure-project.github.io
spec:
  group: tenure-project.github.io
  names:
    kind: AccessPolicy
    listKind: AccessPolicyList
    plural: accesspolicies
    singular: accesspolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterRoles
      name: Roles
      type: string
    - jsonPath: .spec.maxDuration
      name: Max duration
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: AccessPolicy says who may ask for temporary access to tenant
          namespaces, and who approves it.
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
            description: What may be asked for.
            properties:
              approvers:
                description: Who may approve, deny and revoke. A name may contain
                  {{ tenant.name }}.
                items:
                  description: Subject names a user, a group or a ServiceAccount.
                  properties:
                    kind:
                      description: Whether the name is that of a User, a Group or
                        a ServiceAccount.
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
              clusterRoles:
                description: The roles that a request gets in its namespace.
                items:
                  type: string
                minItems: 1
                type: array
              lapseAfter:
                description: How long a request waits for an answer. The default is
                  24h.
                pattern: ^([0-9]{1,6}(\.[0-9]+)?[smh]){1,3}$
                type: string
              maxDuration:
                description: The longest that may be asked for, such as 4h.
                pattern: ^([0-9]{1,6}(\.[0-9]+)?[smh]){1,3}$
                type: string
              namespaceSelector:
                description: Narrows it to some of their namespaces.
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
              requesters:
                description: Who may ask. A name may contain {{ tenant.name }}.
                items:
                  description: Subject names a user, a group or a ServiceAccount.
                  properties:
                    kind:
                      description: Whether the name is that of a User, a Group or
                        a ServiceAccount.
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
                minItems: 1
                type: array
              retention:
                description: How long a finished request is kept. The default is 720h,
                  which is 30 days.
                pattern: ^([0-9]{1,6}(\.[0-9]+)?[smh]){1,3}$
                type: string
              tenantSelector:
                description: The Tenants that it covers. {} covers all.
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
              waiveApproval:
                description: Lets a request begin at once, for emergencies.
                type: boolean
            required:
            - clusterRoles
            - maxDuration
            - requesters
            - tenantSelector
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
