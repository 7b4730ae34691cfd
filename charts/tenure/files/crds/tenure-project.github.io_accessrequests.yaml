---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: accessrequests.tenure-project.github.io
spec:
  group: tenure-project.github.io
  names:
    kind: AccessRequest
    listKind: AccessRequestList
    plural: accessrequests
    singular: accessrequest
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.requested.by
      name: Requester
      type: string
    - jsonPath: .spec.namespace
      name: Namespace
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.expiresAt
      name: Expires
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: AccessRequest asks for the roles of an AccessPolicy in one namespace,
          for a while. They hold only through the proxy.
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
            description: What is asked for, which cannot change, and the decision.
            properties:
              approvedDuration:
                description: A shorter duration, set along with Approved.
                pattern: ^([0-9]{1,6}(\.[0-9]+)?[smh]){1,3}$
                type: string
              decision:
                description: An approver sets Approved, Denied or Revoked. The requester
                  sets Revoked to withdraw.
                enum:
                - Approved
                - Denied
                - Revoked
                type: string
              duration:
                description: For how long from the approval, such as 1h.
                pattern: ^([0-9]{1,6}(\.[0-9]+)?[smh]){1,3}$
                type: string
              namespace:
                description: Where the roles are wanted.
                type: string
              policy:
                description: The AccessPolicy.
                type: string
              reason:
                description: Why.
                maxLength: 2000
                type: string
            required:
            - duration
            - namespace
            - policy
            - reason
            type: object
          status:
            description: The record. Admission writes it along with the spec, so it
              is no subresource.
            properties:
              approved:
                description: Who approved, which is nobody if the policy waives that.
                properties:
                  as:
                    description: The policy's subjects that named that user.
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
                  at:
                    description: When.
                    format: date-time
                    type: string
                  by:
                    description: The username.
                    type: string
                type: object
              clusterRoles:
                description: The policy's roles then.
                items:
                  type: string
                type: array
              ended:
                description: Who ended it, which is nobody if time or its policy did.
                properties:
                  as:
                    description: The policy's subjects that named that user.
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
                  at:
                    description: When.
                    format: date-time
                    type: string
                  by:
                    description: The username.
                    type: string
                type: object
              expiresAt:
                description: When the access ends.
                format: date-time
                type: string
              lapsesAt:
                description: When it lapses unless it is answered.
                format: date-time
                type: string
              message:
                description: Why it was voided.
                type: string
              namespaceUID:
                description: The UID of the namespace then.
                type: string
              requested:
                description: Who asked.
                properties:
                  as:
                    description: The policy's subjects that named that user.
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
                  at:
                    description: When.
                    format: date-time
                    type: string
                  by:
                    description: The username.
                    type: string
                type: object
              rules:
                description: What those roles allowed then.
                items:
                  description: |-
                    PolicyRule holds information that describes a policy rule, but does not contain information
                    about who the rule applies to or which namespace the rule applies to.
                  properties:
                    apiGroups:
                      description: |-
                        apiGroups is the name of the APIGroup that contains the resources.  If multiple API groups are specified, any action requested against one of
                        the enumerated resources in any API group will be allowed. "" represents the core API group and "*" represents all API groups.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    nonResourceURLs:
                      description: |-
                        nonResourceURLs is a set of partial urls that a user should have access to.  *s are allowed, but only as the full, final step in the path
                        Since non-resource URLs are not namespaced, this field is only applicable for ClusterRoles referenced from a ClusterRoleBinding.
                        Rules can either apply to API resources (such as "pods" or "secrets") or non-resource URL paths (such as "/api"),  but not both.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    resourceNames:
                      description: resourceNames is an optional white list of names
                        that the rule applies to.  An empty set means that everything
                        is allowed.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    resources:
                      description: resources is a list of resources this rule applies
                        to. '*' represents all resources.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    verbs:
                      description: verbs is a list of Verbs that apply to ALL the
                        ResourceKinds contained in this rule. '*' represents all verbs.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - verbs
                  type: object
                type: array
              state:
                description: Pending, Approved, Active, Denied, Revoked, Withdrawn,
                  Lapsed, Expired or Voided. The proxy goes by the times, whatever
                  this says.
                type: string
              tenant:
                description: The Tenant of the namespace when the request was made.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
