---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: capsuleconfigurations.capsule.clastix.io
spec:
  group: capsule.clastix.io
  names:
    kind: CapsuleConfiguration
    listKind: CapsuleConfigurationList
    plural: capsuleconfigurations
    singular: capsuleconfiguration
  scope: Cluster
  versions:
  - additionalPrinterColumns:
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
          CapsuleConfiguration holds the cluster-wide settings. Only the one that the manager was told to
          use is active, and edits to it apply without a restart.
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
            description: The settings.
            properties:
              administrators:
                description: Subjects that own every Tenant, may move namespaces between
                  them, and may edit generated objects.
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
              admission:
                description: The names and the address of the webhook configurations.
                  The manager derives their rules.
                properties:
                  mutating:
                    description: The MutatingWebhookConfiguration.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to set on the target objects.
                        type: object
                      client:
                        description: 'The manager''s address: exactly one of url and
                          service.'
                        properties:
                          caBundle:
                            description: |-
                              caBundle is a PEM encoded CA bundle which will be used to validate the webhook's server certificate.
                              If unspecified, system trust roots on the apiserver are used.
                            format: byte
                            type: string
                          service:
                            description: |-
                              service is a reference to the service for this webhook. Either
                              `service` or `url` must be specified.

                              If the webhook is running within the cluster, then you should use `service`.
                            properties:
                              name:
                                description: |-
                                  name is the name of the service.
                                  Required
                                type: string
                              namespace:
                                description: |-
                                  namespace is the namespace of the service.
                                  Required
                                type: string
                              path:
                                description: |-
                                  path is an optional URL path which will be sent in any request to
                                  this service.
                                type: string
                              port:
                                description: |-
                                  port is the port on the service that hosts the webhook.
                                  Default to 443 for backward compatibility.
                                  `port` should be a valid port number (1-65535, inclusive).
                                format: int32
                                type: integer
                            required:
                            - name
                            - namespace
                            type: object
                          url:
                            description: |-
                              url gives the location of the webhook, in standard URL form
                              (`scheme://host:port/path`). Exactly one of `url` or `service`
                              must be specified.

                              The `host` should not refer to a service running in the cluster; use
                              the `service` field instead. The host might be resolved via external
                              DNS in some apiservers (e.g., `kube-apiserver` cannot resolve
                              in-cluster DNS as that would be a layering violation). `host` may
                              also be an IP address.

                              Please note that using `localhost` or `127.0.0.1` as a `host` is
                              risky unless you take great care to run this webhook on all hosts
                              which run an apiserver which might need to make calls to this
                              webhook. Such installs are likely to be non-portable, i.e., not easy
                              to turn up in a new cluster.

                              The scheme must be "https"; the URL must begin with "https://".

                              A path is optional, and if present may be any string permissible in
                              a URL. You may use the path to pass an arbitrary string to the
                              webhook, for example, a cluster identifier.

                              Attempting to use a user or basic auth e.g. "user:password@" is not
                              allowed. Fragments ("#...") and query parameters ("?...") are not
                              allowed, either.
                            type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to set on the target objects.
                        type: object
                      name:
                        description: The object's name. Empty means capsule-dynamic-webhook.
                        type: string
                      webhooks:
                        description: 'Accepted and without effect: the manager derives
                          the entries that it needs.'
                        items:
                          description: MutatingWebhook is a hand-written mutating
                            webhook entry.
                          properties:
                            admissionReviewVersions:
                              description: The AdmissionReview versions that the entry
                                accepts.
                              items:
                                type: string
                              type: array
                            failurePolicy:
                              description: What happens when the call fails.
                              type: string
                            matchConditions:
                              description: CEL conditions on the request.
                              items:
                                description: MatchCondition represents a condition
                                  which must by fulfilled for a request to be sent
                                  to a webhook.
                                properties:
                                  expression:
                                    description: |-
                                      expression represents the expression which will be evaluated by CEL. Must evaluate to bool.
                                      CEL expressions have access to the contents of the AdmissionRequest and Authorizer, organized into CEL variables:

                                      'object' - The object from the incoming request. The value is null for DELETE requests.
                                      'oldObject' - The existing object. The value is null for CREATE requests.
                                      'request' - Attributes of the admission request(/pkg/apis/admission/types.go#AdmissionRequest).
                                      'authorizer' - A CEL Authorizer. May be used to perform authorization checks for the principal (user or service account) of the request.
                                        See https://pkg.go.dev/k8s.io/apiserver/pkg/cel/library#Authz
                                      'authorizer.requestResource' - A CEL ResourceCheck constructed from the 'authorizer' and configured with the
                                        request resource.
                                      Documentation on CEL: https://kubernetes.io/docs/reference/using-api/cel/

                                      Required.
                                    type: string
                                  name:
                                    description: |-
                                      name is an identifier for this match condition, used for strategic merging of MatchConditions,
                                      as well as providing an identifier for logging purposes. A good name should be descriptive of
                                      the associated expression.
                                      Name must be a qualified name consisting of alphanumeric characters, '-', '_' or '.', and
                                      must start and end with an alphanumeric character (e.g. 'MyName',  or 'my.name',  or
                                      '123-abc', regex used for validation is '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]') with an
                                      optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')

                                      Required.
                                    type: string
                                required:
                                - expression
                                - name
                                type: object
                              type: array
                            matchPolicy:
                              description: Whether other versions of a resource match
                                too.
                              type: string
                            name:
                              description: The entry's name.
                              type: string
                            namespaceSelector:
                              description: The namespaces that the entry is for.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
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
                            objectSelector:
                              description: The objects that the entry is for.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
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
                            opts:
                              description: Which callers the entry is for.
                              properties:
                                administrators:
                                  default: false
                                  description: Call it for administrators.
                                  type: boolean
                                capsuleUsers:
                                  default: false
                                  description: Call it for tenant users.
                                  type: boolean
                              required:
                              - administrators
                              - capsuleUsers
                              type: object
                            path:
                              description: The path appended to the client's address.
                              type: string
                            reinvocationPolicy:
                              description: Whether the entry is called again after
                                other mutations.
                              type: string
                            rules:
                              description: The operations and resources that the entry
                                is for.
                              items:
                                description: |-
                                  RuleWithOperations is a tuple of Operations and Resources. It is recommended to make
                                  sure that all the tuple expansions are valid.
                                properties:
                                  apiGroups:
                                    description: |-
                                      apiGroups is the API groups the resources belong to. '*' is all groups.
                                      If '*' is present, the length of the slice must be one.
                                      Required.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  apiVersions:
                                    description: |-
                                      apiVersions is the API versions the resources belong to. '*' is all versions.
                                      If '*' is present, the length of the slice must be one.
                                      Required.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  operations:
                                    description: |-
                                      operations is the operations the admission hook cares about - CREATE, UPDATE, DELETE, CONNECT or *
                                      for all of those operations and any future admission operations that are added.
                                      If '*' is present, the length of the slice must be one.
                                      Required.
                                    items:
                                      description: OperationType specifies an operation
                                        for a request.
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  resources:
                                    description: |-
                                      resources is a list of resources this rule applies to.

                                      For example:
                                      'pods' means pods.
                                      'pods/log' means the log subresource of pods.
                                      '*' means all resources, but not subresources.
                                      'pods/*' means all subresources of pods.
                                      '*/scale' means all scale subresources.
                                      '*/*' means all resources and their subresources.

                                      If wildcard is present, the validation rule will ensure resources do not
                                      overlap with each other.

                                      Depending on the enclosing object, subresources might not be allowed.
                                      Required.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  scope:
                                    description: |-
                                      scope specifies the scope of this rule.
                                      Valid values are "Cluster", "Namespaced", and "*"
                                      "Cluster" means that only cluster-scoped resources will match this rule.
                                      Namespace API objects are cluster-scoped.
                                      "Namespaced" means that only namespaced resources will match this rule.
                                      "*" means that there are no scope restrictions.
                                      Subresources match the scope of their parent resource.
                                      Default is "*".
                                    type: string
                                type: object
                              type: array
                            sideEffects:
                              description: Whether a call has side effects.
                              type: string
                            timeoutSeconds:
                              description: How long a call may take.
                              format: int32
                              type: integer
                          required:
                          - admissionReviewVersions
                          - name
                          - path
                          - sideEffects
                          type: object
                        type: array
                    required:
                    - client
                    type: object
                  serviceName:
                    default: capsule-webhook-service
                    description: The Service, in the manager's namespace, that is
                      called when no client is given.
                    type: string
                  validating:
                    description: The ValidatingWebhookConfiguration.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to set on the target objects.
                        type: object
                      client:
                        description: 'The manager''s address: exactly one of url and
                          service.'
                        properties:
                          caBundle:
                            description: |-
                              caBundle is a PEM encoded CA bundle which will be used to validate the webhook's server certificate.
                              If unspecified, system trust roots on the apiserver are used.
                            format: byte
                            type: string
                          service:
                            description: |-
                              service is a reference to the service for this webhook. Either
                              `service` or `url` must be specified.

                              If the webhook is running within the cluster, then you should use `service`.
                            properties:
                              name:
                                description: |-
                                  name is the name of the service.
                                  Required
                                type: string
                              namespace:
                                description: |-
                                  namespace is the namespace of the service.
                                  Required
                                type: string
                              path:
                                description: |-
                                  path is an optional URL path which will be sent in any request to
                                  this service.
                                type: string
                              port:
                                description: |-
                                  port is the port on the service that hosts the webhook.
                                  Default to 443 for backward compatibility.
                                  `port` should be a valid port number (1-65535, inclusive).
                                format: int32
                                type: integer
                            required:
                            - name
                            - namespace
                            type: object
                          url:
                            description: |-
                              url gives the location of the webhook, in standard URL form
                              (`scheme://host:port/path`). Exactly one of `url` or `service`
                              must be specified.

                              The `host` should not refer to a service running in the cluster; use
                              the `service` field instead. The host might be resolved via external
                              DNS in some apiservers (e.g., `kube-apiserver` cannot resolve
                              in-cluster DNS as that would be a layering violation). `host` may
                              also be an IP address.

                              Please note that using `localhost` or `127.0.0.1` as a `host` is
                              risky unless you take great care to run this webhook on all hosts
                              which run an apiserver which might need to make calls to this
                              webhook. Such installs are likely to be non-portable, i.e., not easy
                              to turn up in a new cluster.

                              The scheme must be "https"; the URL must begin with "https://".

                              A path is optional, and if present may be any string permissible in
                              a URL. You may use the path to pass an arbitrary string to the
                              webhook, for example, a cluster identifier.

                              Attempting to use a user or basic auth e.g. "user:password@" is not
                              allowed. Fragments ("#...") and query parameters ("?...") are not
                              allowed, either.
                            type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to set on the target objects.
                        type: object
                      name:
                        description: The object's name. Empty means capsule-dynamic-webhook.
                        type: string
                      webhooks:
                        description: 'Accepted and without effect: the manager derives
                          the entries that it needs.'
                        items:
                          description: Webhook is a hand-written webhook entry.
                          properties:
                            admissionReviewVersions:
                              description: The AdmissionReview versions that the entry
                                accepts.
                              items:
                                type: string
                              type: array
                            failurePolicy:
                              description: What happens when the call fails.
                              type: string
                            matchConditions:
                              description: CEL conditions on the request.
                              items:
                                description: MatchCondition represents a condition
                                  which must by fulfilled for a request to be sent
                                  to a webhook.
                                properties:
                                  expression:
                                    description: |-
                                      expression represents the expression which will be evaluated by CEL. Must evaluate to bool.
                                      CEL expressions have access to the contents of the AdmissionRequest and Authorizer, organized into CEL variables:

                                      'object' - The object from the incoming request. The value is null for DELETE requests.
                                      'oldObject' - The existing object. The value is null for CREATE requests.
                                      'request' - Attributes of the admission request(/pkg/apis/admission/types.go#AdmissionRequest).
                                      'authorizer' - A CEL Authorizer. May be used to perform authorization checks for the principal (user or service account) of the request.
                                        See https://pkg.go.dev/k8s.io/apiserver/pkg/cel/library#Authz
                                      'authorizer.requestResource' - A CEL ResourceCheck constructed from the 'authorizer' and configured with the
                                        request resource.
                                      Documentation on CEL: https://kubernetes.io/docs/reference/using-api/cel/

                                      Required.
                                    type: string
                                  name:
                                    description: |-
                                      name is an identifier for this match condition, used for strategic merging of MatchConditions,
                                      as well as providing an identifier for logging purposes. A good name should be descriptive of
                                      the associated expression.
                                      Name must be a qualified name consisting of alphanumeric characters, '-', '_' or '.', and
                                      must start and end with an alphanumeric character (e.g. 'MyName',  or 'my.name',  or
                                      '123-abc', regex used for validation is '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]') with an
                                      optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')

                                      Required.
                                    type: string
                                required:
                                - expression
                                - name
                                type: object
                              type: array
                            matchPolicy:
                              description: Whether other versions of a resource match
                                too.
                              type: string
                            name:
                              description: The entry's name.
                              type: string
                            namespaceSelector:
                              description: The namespaces that the entry is for.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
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
                            objectSelector:
                              description: The objects that the entry is for.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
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
                            opts:
                              description: Which callers the entry is for.
                              properties:
                                administrators:
                                  default: false
                                  description: Call it for administrators.
                                  type: boolean
                                capsuleUsers:
                                  default: false
                                  description: Call it for tenant users.
                                  type: boolean
                              required:
                              - administrators
                              - capsuleUsers
                              type: object
                            path:
                              description: The path appended to the client's address.
                              type: string
                            rules:
                              description: The operations and resources that the entry
                                is for.
                              items:
                                description: |-
                                  RuleWithOperations is a tuple of Operations and Resources. It is recommended to make
                                  sure that all the tuple expansions are valid.
                                properties:
                                  apiGroups:
                                    description: |-
                                      apiGroups is the API groups the resources belong to. '*' is all groups.
                                      If '*' is present, the length of the slice must be one.
                                      Required.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  apiVersions:
                                    description: |-
                                      apiVersions is the API versions the resources belong to. '*' is all versions.
                                      If '*' is present, the length of the slice must be one.
                                      Required.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  operations:
                                    description: |-
                                      operations is the operations the admission hook cares about - CREATE, UPDATE, DELETE, CONNECT or *
                                      for all of those operations and any future admission operations that are added.
                                      If '*' is present, the length of the slice must be one.
                                      Required.
                                    items:
                                      description: OperationType specifies an operation
                                        for a request.
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  resources:
                                    description: |-
                                      resources is a list of resources this rule applies to.

                                      For example:
                                      'pods' means pods.
                                      'pods/log' means the log subresource of pods.
                                      '*' means all resources, but not subresources.
                                      'pods/*' means all subresources of pods.
                                      '*/scale' means all scale subresources.
                                      '*/*' means all resources and their subresources.

                                      If wildcard is present, the validation rule will ensure resources do not
                                      overlap with each other.

                                      Depending on the enclosing object, subresources might not be allowed.
                                      Required.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  scope:
                                    description: |-
                                      scope specifies the scope of this rule.
                                      Valid values are "Cluster", "Namespaced", and "*"
                                      "Cluster" means that only cluster-scoped resources will match this rule.
                                      Namespace API objects are cluster-scoped.
                                      "Namespaced" means that only namespaced resources will match this rule.
                                      "*" means that there are no scope restrictions.
                                      Subresources match the scope of their parent resource.
                                      Default is "*".
                                    type: string
                                type: object
                              type: array
                            sideEffects:
                              description: Whether a call has side effects.
                              type: string
                            timeoutSeconds:
                              description: How long a call may take.
                              format: int32
                              type: integer
                          required:
                          - admissionReviewVersions
                          - name
                          - path
                          - sideEffects
                          type: object
                        type: array
                    required:
                    - client
                    type: object
                type: object
              allowServiceAccountPromotion:
                default: false
                description: Lets owners promote ServiceAccounts, in the Tenants that
                  allow it too.
                type: boolean
              cacheInvalidation:
                default: 24h
                description: 'Accepted and without effect: caches follow watches and
                  need no flushing.'
                type: string
              enableTLSReconciler:
                default: false
                description: Makes the manager issue and renew its own webhook certificate.
                type: boolean
              events:
                default:
                  namespace: default
                description: Where events go.
                properties:
                  namespace:
                    default: default
                    description: The namespace for events about cluster-scoped objects.
                    type: string
                type: object
              forceTenantPrefix:
                default: false
                description: Whether namespace names must start with "<tenant>-".
                  A Tenant can override it.
                type: boolean
              ignoreUserWithGroups:
                description: A caller in any of these groups is neither a tenant user
                  nor an administrator.
                items:
                  type: string
                type: array
              impersonation:
                description: How replication acts on behalf of ServiceAccounts.
                properties:
                  caSecretKey:
                    default: ca.crt
                    description: The key of the CA in that Secret.
                    type: string
                  caSecretName:
                    description: The Secret that holds that server's CA.
                    type: string
                  caSecretNamespace:
                    description: The namespace of that Secret.
                    type: string
                  endpoint:
                    description: The API server's address. Empty means the manager's
                      own.
                    type: string
                  globalDefaultServiceAccount:
                    description: The ServiceAccount for cluster-wide replications
                      that name none. Set it together with its namespace.
                    type: string
                  globalDefaultServiceAccountNamespace:
                    description: The namespace of that ServiceAccount.
                    type: string
                  skipTlsVerify:
                    default: false
                    description: Skips the check of that server's certificate.
                    type: boolean
                  tenantDefaultServiceAccount:
                    description: The ServiceAccount for a tenant's replications that
                      name none.
                    type: string
                type: object
              namespaceAppliers:
                description: |-
                  Tenant users that create namespaces by server-side apply directly at the API server. That takes the right to patch every
                  namespace, which lets them read any Namespace object. Clients of the proxy do not need it.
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
              nodeMetadata:
                description: Node metadata that tenant users may not change.
                properties:
                  forbiddenAnnotations:
                    description: Annotation keys that tenant users may not add, change
                      or remove.
                    properties:
                      denied:
                        description: Keys that are forbidden, compared exactly.
                        items:
                          type: string
                        type: array
                      deniedRegex:
                        description: A regular expression (RE2) for further keys.
                          It matches anywhere unless anchored with ^ and $.
                        type: string
                    type: object
                  forbiddenLabels:
                    description: Label keys that tenant users may not add, change
                      or remove.
                    properties:
                      denied:
                        description: Keys that are forbidden, compared exactly.
                        items:
                          type: string
                        type: array
                      deniedRegex:
                        description: A regular expression (RE2) for further keys.
                          It matches anywhere unless anchored with ^ and $.
                        type: string
                    type: object
                type: object
              overrides:
                default:
                  TLSSecretName: capsule-tls
                  mutatingWebhookConfigurationName: capsule-mutating-webhook-configuration
                  validatingWebhookConfigurationName: capsule-validating-webhook-configuration
                description: Names of the manager's own objects.
                properties:
                  TLSSecretName:
                    default: capsule-tls
                    description: The Secret, in the manager's namespace, that holds
                      the webhook certificate.
                    type: string
                  mutatingWebhookConfigurationName:
                    default: capsule-mutating-webhook-configuration
                    description: 'Deprecated and without effect: use admission.mutating.name.'
                    type: string
                  validatingWebhookConfigurationName:
                    default: capsule-validating-webhook-configuration
                    description: 'Deprecated and without effect: use admission.validating.name.'
                    type: string
                required:
                - TLSSecretName
                - mutatingWebhookConfigurationName
                - validatingWebhookConfigurationName
                type: object
              protectedNamespaceRegex:
                description: A regular expression (RE2, unanchored) for names that
                  no Tenant's new namespace may have.
                type: string
              rbac:
                default: {}
                description: The ClusterRoles that the manager maintains and hands
                  out.
                properties:
                  administrationClusterRoles:
                    default:
                    - capsule-namespace-deleter
                    description: ClusterRoles bound to administrators in every Tenant.
                    items:
                      type: string
                    type: array
                  deleter:
                    default: capsule-namespace-deleter
                    description: The ClusterRole that lets its holder delete the namespace
                      in which it is bound.
                    type: string
                  promotionClusterRoles:
                    default:
                    - capsule-namespace-provisioner
                    - capsule-namespace-deleter
                    description: ClusterRoles bound to promoted ServiceAccounts in
                      their Tenant.
                    items:
                      type: string
                    type: array
                  provisioner:
                    default: capsule-namespace-provisioner
                    description: The ClusterRole, and its binding, that lets tenant
                      users create namespaces.
                    type: string
                type: object
              rules:
                description: Stricter readings of the rules of every Tenant.
                properties:
                  judgeEmptyValues:
                    description: 'Accepted and without effect: an empty label or annotation
                      is always validated.'
                    type: boolean
                  reserveSelectorLabels:
                    description: Lets only administrators set the namespace labels
                      that a rule's namespaceSelector reads, even on a new namespace.
                    type: boolean
                type: object
              userGroups:
                description: Group names added to users. Deprecated in favour of users.
                items:
                  type: string
                type: array
              userNames:
                description: User names added to users. Deprecated in favour of users.
                items:
                  type: string
                type: array
              users:
                description: 'Tenant users: they may create namespaces in the Tenants
                  that they own, and are bound by those Tenants'' rules.'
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
            required:
            - cacheInvalidation
            - enableTLSReconciler
            - rbac
            type: object
          status:
            description: What the manager last observed.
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
              defaultPodSecurity:
                description: The Pod Security level that the API server enforces in
                  a namespace without a label. Tenure never sets a lower one by itself.
                enum:
                - privileged
                - baseline
                - restricted
                type: string
              manager:
                description: The flags of the leading manager that change answers.
                  The commands read them.
                properties:
                  customQuotasReportOnly:
                    description: Custom quotas deny nothing.
                    type: boolean
                  labelObjects:
                    description: Every object that is written in a Tenant's namespace
                      gets the Tenant's name as a label.
                    type: boolean
                  namespace:
                    description: The namespace of the manager's ServiceAccount.
                    type: string
                  netBirdNamespaces:
                    description: The namespaces in which NetBird objects are honoured.
                      No tenant user may create one of them.
                    items:
                      type: string
                    type: array
                  retainNamespaces:
                    description: A Tenant's namespaces outlive it.
                    type: boolean
                  serviceAccount:
                    description: Its name.
                    type: string
                type: object
              observedGeneration:
                description: The generation that was last processed.
                format: int64
                type: integer
              proxies:
                description: The same for the running proxies, with one item if they
                  agree. That of the one that started last comes first.
                items:
                  description: ProxyFlags are flags of the proxy.
                  properties:
                    ignoredGroups:
                      description: The groups whose requests are all forwarded.
                      items:
                        type: string
                      type: array
                    ignoredUsers:
                      description: The users whose requests are all forwarded.
                      items:
                        type: string
                      type: array
                    mode:
                      description: GrantMode names the only spelling of a grant that
                        counts, ProxySettings or ClusterResources, or is empty for
                        both.
                      type: string
                    reflection:
                      description: Namespaces are shown to the subjects of their RoleBindings.
                      type: boolean
                    unconfined:
                      description: A ProxySetting may open more than its Tenant has.
                      type: boolean
                  type: object
                type: array
              tenants:
                description: The names of all Tenants, sorted.
                items:
                  type: string
                type: array
              users:
                description: 'Every tenant user: those listed here and every aggregating
                  TenantOwner, sorted.'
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
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
