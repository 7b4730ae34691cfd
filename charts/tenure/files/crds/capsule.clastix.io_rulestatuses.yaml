---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: rulestatuses.capsule.clastix.io
spec:
  group: capsule.clastix.io
  names:
    kind: RuleStatus
    listKind: RuleStatusList
    plural: rulestatuses
    singular: rulestatus
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: |-
          RuleStatus reports the rules that are in force in its namespace. Rules are enforced from the
          Tenant; those of capsule-managed-rules stand in only while the Tenant's cannot be rendered.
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
            description: The rules that select the namespace, in order, with their
              templates rendered.
            items:
              description: RuleBody is a rule as one namespace sees it.
              properties:
                audience:
                  description: Whose requests the enforce block binds. Empty means
                    everyone's.
                  items:
                    description: Audience names the requesters that a rule binds.
                    properties:
                      kind:
                        description: The kind of subject, or Custom for a class of
                          callers.
                        enum:
                        - User
                        - Group
                        - ServiceAccount
                        - Custom
                        type: string
                      name:
                        description: 'The subject''s name. For Custom: CapsuleUser,
                          Administrator, TenantOwner or Controller.'
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                  type: array
                enforce:
                  description: What is checked, and set, at admission.
                  properties:
                    action:
                      default: deny
                      description: What a match means. The last allow or deny rule
                        to match a value decides; audit only records an event.
                      enum:
                      - allow
                      - deny
                      - audit
                      type: string
                    ingress:
                      description: Checks on the hostnames of routing objects.
                      properties:
                        hostnames:
                          description: Matchers for each hostname.
                          items:
                            description: Matcher matches a string by list or by pattern.
                            properties:
                              exact:
                                description: Values that match, compared exactly.
                                items:
                                  type: string
                                type: array
                              exp:
                                description: A regular expression (RE2). It matches
                                  anywhere unless anchored with ^ and $.
                                type: string
                              negate:
                                default: false
                                description: Inverts the result.
                                type: boolean
                            type: object
                          type: array
                        types:
                          description: The kinds whose hostnames are checked.
                          items:
                            enum:
                            - Ingress
                            - Route
                            - ListenerSet
                            - HTTPRoute
                            - Gateway
                            - TLSRoute
                            - GRPCRoute
                            type: string
                          type: array
                      type: object
                    metadata:
                      description: Checks on, and values for, labels and annotations.
                      items:
                        description: MetadataRule governs the labels and annotations
                          of some kinds.
                        properties:
                          annotations:
                            additionalProperties:
                              description: MetadataValueRule governs one metadata
                                key.
                              properties:
                                default:
                                  description: A value written when the key is absent.
                                  type: string
                                managed:
                                  description: A value that is always written.
                                  type: string
                                required:
                                  default: false
                                  description: In an allow rule, whether the key must
                                    be present.
                                  type: boolean
                                values:
                                  description: Matchers for the value.
                                  items:
                                    description: Matcher matches a string by list
                                      or by pattern.
                                    properties:
                                      exact:
                                        description: Values that match, compared exactly.
                                        items:
                                          type: string
                                        type: array
                                      exp:
                                        description: A regular expression (RE2). It
                                          matches anywhere unless anchored with ^
                                          and $.
                                        type: string
                                      negate:
                                        default: false
                                        description: Inverts the result.
                                        type: boolean
                                    type: object
                                  type: array
                              type: object
                            description: The rule for each annotation key or key pattern.
                            type: object
                          apiGroups:
                            description: API groups, as "group" or "group/version",
                              with "*" as a wildcard. Empty means the core group.
                            items:
                              type: string
                            type: array
                          kinds:
                            description: Kinds, with "*" as a wildcard. Namespace
                              is covered only when named.
                            items:
                              type: string
                            type: array
                          labels:
                            additionalProperties:
                              description: MetadataValueRule governs one metadata
                                key.
                              properties:
                                default:
                                  description: A value written when the key is absent.
                                  type: string
                                managed:
                                  description: A value that is always written.
                                  type: string
                                required:
                                  default: false
                                  description: In an allow rule, whether the key must
                                    be present.
                                  type: boolean
                                values:
                                  description: Matchers for the value.
                                  items:
                                    description: Matcher matches a string by list
                                      or by pattern.
                                    properties:
                                      exact:
                                        description: Values that match, compared exactly.
                                        items:
                                          type: string
                                        type: array
                                      exp:
                                        description: A regular expression (RE2). It
                                          matches anywhere unless anchored with ^
                                          and $.
                                        type: string
                                      negate:
                                        default: false
                                        description: Inverts the result.
                                        type: boolean
                                    type: object
                                  type: array
                              type: object
                            description: The rule for each label key or key pattern.
                            type: object
                        required:
                        - kinds
                        type: object
                      type: array
                    services:
                      description: Checks on Services.
                      properties:
                        externalIPs:
                          description: Checks on the external IPs of Services of any
                            type.
                          properties:
                            cidrs:
                              description: Networks that each address is matched against.
                                A deny rule with none refuses every address.
                              items:
                                type: string
                              type: array
                          type: object
                        externalNames:
                          description: Checks on ExternalName Services.
                          properties:
                            hostnames:
                              description: Matchers for spec.externalName.
                              items:
                                description: Matcher matches a string by list or by
                                  pattern.
                                properties:
                                  exact:
                                    description: Values that match, compared exactly.
                                    items:
                                      type: string
                                    type: array
                                  exp:
                                    description: A regular expression (RE2). It matches
                                      anywhere unless anchored with ^ and $.
                                    type: string
                                  negate:
                                    default: false
                                    description: Inverts the result.
                                    type: boolean
                                type: object
                              type: array
                          type: object
                        loadBalancers:
                          description: Checks on LoadBalancer Services.
                          properties:
                            cidrs:
                              description: Networks that the load balancer's address
                                and source ranges are matched against.
                              items:
                                type: string
                              type: array
                          type: object
                        nodePorts:
                          description: Checks on node ports.
                          properties:
                            ports:
                              description: Port ranges that match.
                              items:
                                description: PortRange is an inclusive range of ports.
                                properties:
                                  from:
                                    description: The first port.
                                    format: int32
                                    type: integer
                                  to:
                                    description: The last port.
                                    format: int32
                                    type: integer
                                required:
                                - from
                                - to
                                type: object
                              type: array
                          type: object
                        types:
                          description: Service types that match.
                          items:
                            description: Service Type string describes ingress methods
                              for a service
                            enum:
                            - ClusterIP
                            - NodePort
                            - LoadBalancer
                            - ExternalName
                            type: string
                          type: array
                      type: object
                    workloads:
                      description: Checks on Pods.
                      properties:
                        qosClasses:
                          description: Quality-of-service classes that match.
                          items:
                            description: PodQOSClass defines the supported qos classes
                              of Pods.
                            type: string
                          type: array
                        registries:
                          description: Matchers for whole image references, as written.
                          items:
                            description: RegistryMatcher matches an image reference.
                            properties:
                              exact:
                                description: Values that match, compared exactly.
                                items:
                                  type: string
                                type: array
                              exp:
                                description: A regular expression (RE2). It matches
                                  anywhere unless anchored with ^ and $.
                                type: string
                              negate:
                                default: false
                                description: Inverts the result.
                                type: boolean
                              policy:
                                description: Pull policies that an allowed image must
                                  use. Empty allows all.
                                items:
                                  description: PullPolicy describes a policy for if/when
                                    to pull a container image
                                  type: string
                                type: array
                            type: object
                          type: array
                        resources:
                          description: How requests and limits are set and checked.
                          properties:
                            limits:
                              additionalProperties:
                                description: LimitPolicy governs one resource limit.
                                properties:
                                  policy:
                                    description: Preserve, Default and Remove work
                                      as for requests. MatchRequest copies the request;
                                      Ratio caps the limit at a multiple of it.
                                    enum:
                                    - Preserve
                                    - Default
                                    - Remove
                                    - MatchRequest
                                    - Ratio
                                    type: string
                                  value:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: The quantity for Default, or the
                                      factor for Ratio.
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                required:
                                - policy
                                type: object
                              description: The policy for each resource's limit.
                              type: object
                            requests:
                              additionalProperties:
                                description: RequestPolicy governs one resource request.
                                properties:
                                  policy:
                                    description: Preserve leaves the request alone,
                                      Default sets it when absent, Remove deletes
                                      it.
                                    enum:
                                    - Preserve
                                    - Default
                                    - Remove
                                    type: string
                                  value:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: The quantity for Default.
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                required:
                                - policy
                                type: object
                              description: The policy for each resource's request.
                              type: object
                          type: object
                        schedulers:
                          description: Matchers for the scheduler's name.
                          items:
                            description: Matcher matches a string by list or by pattern.
                            properties:
                              exact:
                                description: Values that match, compared exactly.
                                items:
                                  type: string
                                type: array
                              exp:
                                description: A regular expression (RE2). It matches
                                  anywhere unless anchored with ^ and $.
                                type: string
                              negate:
                                default: false
                                description: Inverts the result.
                                type: boolean
                            type: object
                          type: array
                        targets:
                          description: The parts of a Pod that registries and resources
                            apply to. Empty means all.
                          items:
                            description: WorkloadTarget is a part of a Pod.
                            enum:
                            - pod
                            - pod/initcontainers
                            - pod/ephemeralcontainers
                            - pod/containers
                            - pod/volumes
                            type: string
                          type: array
                      type: object
                  type: object
                quota:
                  description: Unused; kept so that stored objects load.
                  items:
                    description: RuleQuota is a budget that the namespaces of a rule
                      share.
                    properties:
                      hard:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          hard is the set of desired hard limits for each named resource.
                          More info: https://kubernetes.io/docs/concepts/policy/resource-quotas/
                        type: object
                      name:
                        description: A name that is unique within the Tenant.
                        type: string
                      scopeSelector:
                        description: |-
                          scopeSelector is also a collection of filters like scopes that must match each object tracked by a quota
                          but expressed using ScopeSelectorOperator in combination with possible values.
                          For a resource to match, both scopes AND scopeSelector (if specified in spec), must be matched.
                        properties:
                          matchExpressions:
                            description: A list of scope selector requirements by
                              scope of the resources.
                            items:
                              description: |-
                                A scoped-resource selector requirement is a selector that contains values, a scope name, and an operator
                                that relates the scope name and values.
                              properties:
                                operator:
                                  description: |-
                                    Represents a scope's relationship to a set of values.
                                    Valid operators are In, NotIn, Exists, DoesNotExist.
                                  type: string
                                scopeName:
                                  description: The name of the scope that the selector
                                    applies to.
                                  type: string
                                values:
                                  description: |-
                                    An array of string values. If the operator is In or NotIn,
                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                    the values array must be empty.
                                    This array is replaced during a strategic merge patch.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - operator
                              - scopeName
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                        x-kubernetes-map-type: atomic
                      scopes:
                        description: |-
                          A collection of filters that must match each object tracked by a quota.
                          If not specified, the quota matches all objects.
                        items:
                          description: A ResourceQuotaScope defines a filter that
                            must match each object tracked by a quota
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - name
                    type: object
                  type: array
              type: object
            type: array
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
              observedGeneration:
                description: The generation that was last processed.
                format: int64
                type: integer
              rule:
                description: 'Deprecated and always empty: use rules.'
                properties:
                  audience:
                    description: Whose requests the enforce block binds. Empty means
                      everyone's.
                    items:
                      description: Audience names the requesters that a rule binds.
                      properties:
                        kind:
                          description: The kind of subject, or Custom for a class
                            of callers.
                          enum:
                          - User
                          - Group
                          - ServiceAccount
                          - Custom
                          type: string
                        name:
                          description: 'The subject''s name. For Custom: CapsuleUser,
                            Administrator, TenantOwner or Controller.'
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    type: array
                  enforce:
                    description: What is checked, and set, at admission.
                    properties:
                      action:
                        default: deny
                        description: What a match means. The last allow or deny rule
                          to match a value decides; audit only records an event.
                        enum:
                        - allow
                        - deny
                        - audit
                        type: string
                      ingress:
                        description: Checks on the hostnames of routing objects.
                        properties:
                          hostnames:
                            description: Matchers for each hostname.
                            items:
                              description: Matcher matches a string by list or by
                                pattern.
                              properties:
                                exact:
                                  description: Values that match, compared exactly.
                                  items:
                                    type: string
                                  type: array
                                exp:
                                  description: A regular expression (RE2). It matches
                                    anywhere unless anchored with ^ and $.
                                  type: string
                                negate:
                                  default: false
                                  description: Inverts the result.
                                  type: boolean
                              type: object
                            type: array
                          types:
                            description: The kinds whose hostnames are checked.
                            items:
                              enum:
                              - Ingress
                              - Route
                              - ListenerSet
                              - HTTPRoute
                              - Gateway
                              - TLSRoute
                              - GRPCRoute
                              type: string
                            type: array
                        type: object
                      metadata:
                        description: Checks on, and values for, labels and annotations.
                        items:
                          description: MetadataRule governs the labels and annotations
                            of some kinds.
                          properties:
                            annotations:
                              additionalProperties:
                                description: MetadataValueRule governs one metadata
                                  key.
                                properties:
                                  default:
                                    description: A value written when the key is absent.
                                    type: string
                                  managed:
                                    description: A value that is always written.
                                    type: string
                                  required:
                                    default: false
                                    description: In an allow rule, whether the key
                                      must be present.
                                    type: boolean
                                  values:
                                    description: Matchers for the value.
                                    items:
                                      description: Matcher matches a string by list
                                        or by pattern.
                                      properties:
                                        exact:
                                          description: Values that match, compared
                                            exactly.
                                          items:
                                            type: string
                                          type: array
                                        exp:
                                          description: A regular expression (RE2).
                                            It matches anywhere unless anchored with
                                            ^ and $.
                                          type: string
                                        negate:
                                          default: false
                                          description: Inverts the result.
                                          type: boolean
                                      type: object
                                    type: array
                                type: object
                              description: The rule for each annotation key or key
                                pattern.
                              type: object
                            apiGroups:
                              description: API groups, as "group" or "group/version",
                                with "*" as a wildcard. Empty means the core group.
                              items:
                                type: string
                              type: array
                            kinds:
                              description: Kinds, with "*" as a wildcard. Namespace
                                is covered only when named.
                              items:
                                type: string
                              type: array
                            labels:
                              additionalProperties:
                                description: MetadataValueRule governs one metadata
                                  key.
                                properties:
                                  default:
                                    description: A value written when the key is absent.
                                    type: string
                                  managed:
                                    description: A value that is always written.
                                    type: string
                                  required:
                                    default: false
                                    description: In an allow rule, whether the key
                                      must be present.
                                    type: boolean
                                  values:
                                    description: Matchers for the value.
                                    items:
                                      description: Matcher matches a string by list
                                        or by pattern.
                                      properties:
                                        exact:
                                          description: Values that match, compared
                                            exactly.
                                          items:
                                            type: string
                                          type: array
                                        exp:
                                          description: A regular expression (RE2).
                                            It matches anywhere unless anchored with
                                            ^ and $.
                                          type: string
                                        negate:
                                          default: false
                                          description: Inverts the result.
                                          type: boolean
                                      type: object
                                    type: array
                                type: object
                              description: The rule for each label key or key pattern.
                              type: object
                          required:
                          - kinds
                          type: object
                        type: array
                      services:
                        description: Checks on Services.
                        properties:
                          externalIPs:
                            description: Checks on the external IPs of Services of
                              any type.
                            properties:
                              cidrs:
                                description: Networks that each address is matched
                                  against. A deny rule with none refuses every address.
                                items:
                                  type: string
                                type: array
                            type: object
                          externalNames:
                            description: Checks on ExternalName Services.
                            properties:
                              hostnames:
                                description: Matchers for spec.externalName.
                                items:
                                  description: Matcher matches a string by list or
                                    by pattern.
                                  properties:
                                    exact:
                                      description: Values that match, compared exactly.
                                      items:
                                        type: string
                                      type: array
                                    exp:
                                      description: A regular expression (RE2). It
                                        matches anywhere unless anchored with ^ and
                                        $.
                                      type: string
                                    negate:
                                      default: false
                                      description: Inverts the result.
                                      type: boolean
                                  type: object
                                type: array
                            type: object
                          loadBalancers:
                            description: Checks on LoadBalancer Services.
                            properties:
                              cidrs:
                                description: Networks that the load balancer's address
                                  and source ranges are matched against.
                                items:
                                  type: string
                                type: array
                            type: object
                          nodePorts:
                            description: Checks on node ports.
                            properties:
                              ports:
                                description: Port ranges that match.
                                items:
                                  description: PortRange is an inclusive range of
                                    ports.
                                  properties:
                                    from:
                                      description: The first port.
                                      format: int32
                                      type: integer
                                    to:
                                      description: The last port.
                                      format: int32
                                      type: integer
                                  required:
                                  - from
                                  - to
                                  type: object
                                type: array
                            type: object
                          types:
                            description: Service types that match.
                            items:
                              description: Service Type string describes ingress methods
                                for a service
                              enum:
                              - ClusterIP
                              - NodePort
                              - LoadBalancer
                              - ExternalName
                              type: string
                            type: array
                        type: object
                      workloads:
                        description: Checks on Pods.
                        properties:
                          qosClasses:
                            description: Quality-of-service classes that match.
                            items:
                              description: PodQOSClass defines the supported qos classes
                                of Pods.
                              type: string
                            type: array
                          registries:
                            description: Matchers for whole image references, as written.
                            items:
                              description: RegistryMatcher matches an image reference.
                              properties:
                                exact:
                                  description: Values that match, compared exactly.
                                  items:
                                    type: string
                                  type: array
                                exp:
                                  description: A regular expression (RE2). It matches
                                    anywhere unless anchored with ^ and $.
                                  type: string
                                negate:
                                  default: false
                                  description: Inverts the result.
                                  type: boolean
                                policy:
                                  description: Pull policies that an allowed image
                                    must use. Empty allows all.
                                  items:
                                    description: PullPolicy describes a policy for
                                      if/when to pull a container image
                                    type: string
                                  type: array
                              type: object
                            type: array
                          resources:
                            description: How requests and limits are set and checked.
                            properties:
                              limits:
                                additionalProperties:
                                  description: LimitPolicy governs one resource limit.
                                  properties:
                                    policy:
                                      description: Preserve, Default and Remove work
                                        as for requests. MatchRequest copies the request;
                                        Ratio caps the limit at a multiple of it.
                                      enum:
                                      - Preserve
                                      - Default
                                      - Remove
                                      - MatchRequest
                                      - Ratio
                                      type: string
                                    value:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: The quantity for Default, or the
                                        factor for Ratio.
                                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - policy
                                  type: object
                                description: The policy for each resource's limit.
                                type: object
                              requests:
                                additionalProperties:
                                  description: RequestPolicy governs one resource
                                    request.
                                  properties:
                                    policy:
                                      description: Preserve leaves the request alone,
                                        Default sets it when absent, Remove deletes
                                        it.
                                      enum:
                                      - Preserve
                                      - Default
                                      - Remove
                                      type: string
                                    value:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: The quantity for Default.
                                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - policy
                                  type: object
                                description: The policy for each resource's request.
                                type: object
                            type: object
                          schedulers:
                            description: Matchers for the scheduler's name.
                            items:
                              description: Matcher matches a string by list or by
                                pattern.
                              properties:
                                exact:
                                  description: Values that match, compared exactly.
                                  items:
                                    type: string
                                  type: array
                                exp:
                                  description: A regular expression (RE2). It matches
                                    anywhere unless anchored with ^ and $.
                                  type: string
                                negate:
                                  default: false
                                  description: Inverts the result.
                                  type: boolean
                              type: object
                            type: array
                          targets:
                            description: The parts of a Pod that registries and resources
                              apply to. Empty means all.
                            items:
                              description: WorkloadTarget is a part of a Pod.
                              enum:
                              - pod
                              - pod/initcontainers
                              - pod/ephemeralcontainers
                              - pod/containers
                              - pod/volumes
                              type: string
                            type: array
                        type: object
                    type: object
                  quota:
                    description: Unused; kept so that stored objects load.
                    items:
                      description: RuleQuota is a budget that the namespaces of a
                        rule share.
                      properties:
                        hard:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: |-
                            hard is the set of desired hard limits for each named resource.
                            More info: https://kubernetes.io/docs/concepts/policy/resource-quotas/
                          type: object
                        name:
                          description: A name that is unique within the Tenant.
                          type: string
                        scopeSelector:
                          description: |-
                            scopeSelector is also a collection of filters like scopes that must match each object tracked by a quota
                            but expressed using ScopeSelectorOperator in combination with possible values.
                            For a resource to match, both scopes AND scopeSelector (if specified in spec), must be matched.
                          properties:
                            matchExpressions:
                              description: A list of scope selector requirements by
                                scope of the resources.
                              items:
                                description: |-
                                  A scoped-resource selector requirement is a selector that contains values, a scope name, and an operator
                                  that relates the scope name and values.
                                properties:
                                  operator:
                                    description: |-
                                      Represents a scope's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists, DoesNotExist.
                                    type: string
                                  scopeName:
                                    description: The name of the scope that the selector
                                      applies to.
                                    type: string
                                  values:
                                    description: |-
                                      An array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty.
                                      This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - operator
                                - scopeName
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                          x-kubernetes-map-type: atomic
                        scopes:
                          description: |-
                            A collection of filters that must match each object tracked by a quota.
                            If not specified, the quota matches all objects.
                          items:
                            description: A ResourceQuotaScope defines a filter that
                              must match each object tracked by a quota
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - name
                      type: object
                    type: array
                type: object
              rules:
                description: The entries of the spec that have an enforce block, with
                  their API groups spelled out.
                items:
                  description: RuleBody is a rule as one namespace sees it.
                  properties:
                    audience:
                      description: Whose requests the enforce block binds. Empty means
                        everyone's.
                      items:
                        description: Audience names the requesters that a rule binds.
                        properties:
                          kind:
                            description: The kind of subject, or Custom for a class
                              of callers.
                            enum:
                            - User
                            - Group
                            - ServiceAccount
                            - Custom
                            type: string
                          name:
                            description: 'The subject''s name. For Custom: CapsuleUser,
                              Administrator, TenantOwner or Controller.'
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      type: array
                    enforce:
                      description: What is checked, and set, at admission.
                      properties:
                        action:
                          default: deny
                          description: What a match means. The last allow or deny
                            rule to match a value decides; audit only records an event.
                          enum:
                          - allow
                          - deny
                          - audit
                          type: string
                        ingress:
                          description: Checks on the hostnames of routing objects.
                          properties:
                            hostnames:
                              description: Matchers for each hostname.
                              items:
                                description: Matcher matches a string by list or by
                                  pattern.
                                properties:
                                  exact:
                                    description: Values that match, compared exactly.
                                    items:
                                      type: string
                                    type: array
                                  exp:
                                    description: A regular expression (RE2). It matches
                                      anywhere unless anchored with ^ and $.
                                    type: string
                                  negate:
                                    default: false
                                    description: Inverts the result.
                                    type: boolean
                                type: object
                              type: array
                            types:
                              description: The kinds whose hostnames are checked.
                              items:
                                enum:
                                - Ingress
                                - Route
                                - ListenerSet
                                - HTTPRoute
                                - Gateway
                                - TLSRoute
                                - GRPCRoute
                                type: string
                              type: array
                          type: object
                        metadata:
                          description: Checks on, and values for, labels and annotations.
                          items:
                            description: MetadataRule governs the labels and annotations
                              of some kinds.
                            properties:
                              annotations:
                                additionalProperties:
                                  description: MetadataValueRule governs one metadata
                                    key.
                                  properties:
                                    default:
                                      description: A value written when the key is
                                        absent.
                                      type: string
                                    managed:
                                      description: A value that is always written.
                                      type: string
                                    required:
                                      default: false
                                      description: In an allow rule, whether the key
                                        must be present.
                                      type: boolean
                                    values:
                                      description: Matchers for the value.
                                      items:
                                        description: Matcher matches a string by list
                                          or by pattern.
                                        properties:
                                          exact:
                                            description: Values that match, compared
                                              exactly.
                                            items:
                                              type: string
                                            type: array
                                          exp:
                                            description: A regular expression (RE2).
                                              It matches anywhere unless anchored
                                              with ^ and $.
                                            type: string
                                          negate:
                                            default: false
                                            description: Inverts the result.
                                            type: boolean
                                        type: object
                                      type: array
                                  type: object
                                description: The rule for each annotation key or key
                                  pattern.
                                type: object
                              apiGroups:
                                description: API groups, as "group" or "group/version",
                                  with "*" as a wildcard. Empty means the core group.
                                items:
                                  type: string
                                type: array
                              kinds:
                                description: Kinds, with "*" as a wildcard. Namespace
                                  is covered only when named.
                                items:
                                  type: string
                                type: array
                              labels:
                                additionalProperties:
                                  description: MetadataValueRule governs one metadata
                                    key.
                                  properties:
                                    default:
                                      description: A value written when the key is
                                        absent.
                                      type: string
                                    managed:
                                      description: A value that is always written.
                                      type: string
                                    required:
                                      default: false
                                      description: In an allow rule, whether the key
                                        must be present.
                                      type: boolean
                                    values:
                                      description: Matchers for the value.
                                      items:
                                        description: Matcher matches a string by list
                                          or by pattern.
                                        properties:
                                          exact:
                                            description: Values that match, compared
                                              exactly.
                                            items:
                                              type: string
                                            type: array
                                          exp:
                                            description: A regular expression (RE2).
                                              It matches anywhere unless anchored
                                              with ^ and $.
                                            type: string
                                          negate:
                                            default: false
                                            description: Inverts the result.
                                            type: boolean
                                        type: object
                                      type: array
                                  type: object
                                description: The rule for each label key or key pattern.
                                type: object
                            required:
                            - kinds
                            type: object
                          type: array
                        services:
                          description: Checks on Services.
                          properties:
                            externalIPs:
                              description: Checks on the external IPs of Services
                                of any type.
                              properties:
                                cidrs:
                                  description: Networks that each address is matched
                                    against. A deny rule with none refuses every address.
                                  items:
                                    type: string
                                  type: array
                              type: object
                            externalNames:
                              description: Checks on ExternalName Services.
                              properties:
                                hostnames:
                                  description: Matchers for spec.externalName.
                                  items:
                                    description: Matcher matches a string by list
                                      or by pattern.
                                    properties:
                                      exact:
                                        description: Values that match, compared exactly.
                                        items:
                                          type: string
                                        type: array
                                      exp:
                                        description: A regular expression (RE2). It
                                          matches anywhere unless anchored with ^
                                          and $.
                                        type: string
                                      negate:
                                        default: false
                                        description: Inverts the result.
                                        type: boolean
                                    type: object
                                  type: array
                              type: object
                            loadBalancers:
                              description: Checks on LoadBalancer Services.
                              properties:
                                cidrs:
                                  description: Networks that the load balancer's address
                                    and source ranges are matched against.
                                  items:
                                    type: string
                                  type: array
                              type: object
                            nodePorts:
                              description: Checks on node ports.
                              properties:
                                ports:
                                  description: Port ranges that match.
                                  items:
                                    description: PortRange is an inclusive range of
                                      ports.
                                    properties:
                                      from:
                                        description: The first port.
                                        format: int32
                                        type: integer
                                      to:
                                        description: The last port.
                                        format: int32
                                        type: integer
                                    required:
                                    - from
                                    - to
                                    type: object
                                  type: array
                              type: object
                            types:
                              description: Service types that match.
                              items:
                                description: Service Type string describes ingress
                                  methods for a service
                                enum:
                                - ClusterIP
                                - NodePort
                                - LoadBalancer
                                - ExternalName
                                type: string
                              type: array
                          type: object
                        workloads:
                          description: Checks on Pods.
                          properties:
                            qosClasses:
                              description: Quality-of-service classes that match.
                              items:
                                description: PodQOSClass defines the supported qos
                                  classes of Pods.
                                type: string
                              type: array
                            registries:
                              description: Matchers for whole image references, as
                                written.
                              items:
                                description: RegistryMatcher matches an image reference.
                                properties:
                                  exact:
                                    description: Values that match, compared exactly.
                                    items:
                                      type: string
                                    type: array
                                  exp:
                                    description: A regular expression (RE2). It matches
                                      anywhere unless anchored with ^ and $.
                                    type: string
                                  negate:
                                    default: false
                                    description: Inverts the result.
                                    type: boolean
                                  policy:
                                    description: Pull policies that an allowed image
                                      must use. Empty allows all.
                                    items:
                                      description: PullPolicy describes a policy for
                                        if/when to pull a container image
                                      type: string
                                    type: array
                                type: object
                              type: array
                            resources:
                              description: How requests and limits are set and checked.
                              properties:
                                limits:
                                  additionalProperties:
                                    description: LimitPolicy governs one resource
                                      limit.
                                    properties:
                                      policy:
                                        description: Preserve, Default and Remove
                                          work as for requests. MatchRequest copies
                                          the request; Ratio caps the limit at a multiple
                                          of it.
                                        enum:
                                        - Preserve
                                        - Default
                                        - Remove
                                        - MatchRequest
                                        - Ratio
                                        type: string
                                      value:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        description: The quantity for Default, or
                                          the factor for Ratio.
                                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                        x-kubernetes-int-or-string: true
                                    required:
                                    - policy
                                    type: object
                                  description: The policy for each resource's limit.
                                  type: object
                                requests:
                                  additionalProperties:
                                    description: RequestPolicy governs one resource
                                      request.
                                    properties:
                                      policy:
                                        description: Preserve leaves the request alone,
                                          Default sets it when absent, Remove deletes
                                          it.
                                        enum:
                                        - Preserve
                                        - Default
                                        - Remove
                                        type: string
                                      value:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        description: The quantity for Default.
                                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                        x-kubernetes-int-or-string: true
                                    required:
                                    - policy
                                    type: object
                                  description: The policy for each resource's request.
                                  type: object
                              type: object
                            schedulers:
                              description: Matchers for the scheduler's name.
                              items:
                                description: Matcher matches a string by list or by
                                  pattern.
                                properties:
                                  exact:
                                    description: Values that match, compared exactly.
                                    items:
                                      type: string
                                    type: array
                                  exp:
                                    description: A regular expression (RE2). It matches
                                      anywhere unless anchored with ^ and $.
                                    type: string
                                  negate:
                                    default: false
                                    description: Inverts the result.
                                    type: boolean
                                type: object
                              type: array
                            targets:
                              description: The parts of a Pod that registries and
                                resources apply to. Empty means all.
                              items:
                                description: WorkloadTarget is a part of a Pod.
                                enum:
                                - pod
                                - pod/initcontainers
                                - pod/ephemeralcontainers
                                - pod/containers
                                - pod/volumes
                                type: string
                              type: array
                          type: object
                      type: object
                    quota:
                      description: Unused; kept so that stored objects load.
                      items:
                        description: RuleQuota is a budget that the namespaces of
                          a rule share.
                        properties:
                          hard:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            description: |-
                              hard is the set of desired hard limits for each named resource.
                              More info: https://kubernetes.io/docs/concepts/policy/resource-quotas/
                            type: object
                          name:
                            description: A name that is unique within the Tenant.
                            type: string
                          scopeSelector:
                            description: |-
                              scopeSelector is also a collection of filters like scopes that must match each object tracked by a quota
                              but expressed using ScopeSelectorOperator in combination with possible values.
                              For a resource to match, both scopes AND scopeSelector (if specified in spec), must be matched.
                            properties:
                              matchExpressions:
                                description: A list of scope selector requirements
                                  by scope of the resources.
                                items:
                                  description: |-
                                    A scoped-resource selector requirement is a selector that contains values, a scope name, and an operator
                                    that relates the scope name and values.
                                  properties:
                                    operator:
                                      description: |-
                                        Represents a scope's relationship to a set of values.
                                        Valid operators are In, NotIn, Exists, DoesNotExist.
                                      type: string
                                    scopeName:
                                      description: The name of the scope that the
                                        selector applies to.
                                      type: string
                                    values:
                                      description: |-
                                        An array of string values. If the operator is In or NotIn,
                                        the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                        the values array must be empty.
                                        This array is replaced during a strategic merge patch.
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  required:
                                  - operator
                                  - scopeName
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                            type: object
                            x-kubernetes-map-type: atomic
                          scopes:
                            description: |-
                              A collection of filters that must match each object tracked by a quota.
                              If not specified, the quota matches all objects.
                            items:
                              description: A ResourceQuotaScope defines a filter that
                                must match each object tracked by a quota
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - name
                        type: object
                      type: array
                  type: object
                type: array
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
