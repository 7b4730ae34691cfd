---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: tenants.capsule.clastix.io
spec:
  group: capsule.clastix.io
  names:
    kind: Tenant
    listKind: TenantList
    plural: tenants
    shortNames:
    - tnt
    singular: tenant
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .spec.namespaceOptions.quota
      name: Namespace quota
      type: integer
    - jsonPath: .status.size
      name: Namespace count
      type: integer
    - jsonPath: .spec.nodeSelector
      name: Node selector
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Tenant is the older form of a Tenant. It has fewer fields than
          v1beta2, and spells some as annotations.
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
          preserved:
            description: What this version cannot express. The manager fills it in,
              and an update cannot change it.
            properties:
              displaced:
                additionalProperties:
                  type: string
                description: The Tenant's own annotations whose keys have a meaning
                  in this version.
                type: object
              spec:
                description: The v1beta2 spec, less the fields that this version has.
                  Admission holds it to the schema of v1beta2.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              unreadable:
                description: Why the stored Tenant could not be decoded. Only its
                  metadata is shown then, and it must be mended through v1beta2.
                type: string
              unsaved:
                description: Set while the Tenant is being created, to show that it
                  has passed through conversion.
                type: boolean
              written:
                additionalProperties:
                  type: string
                description: The annotations that conversion wrote, by which an edit
                  of them is recognised.
                type: object
            type: object
          spec:
            description: What the administrator declares.
            properties:
              additionalRoleBindings:
                description: RoleBindings kept in every namespace. Their subjects
                  do not become owners.
                items:
                  description: AdditionalRoleBinding describes one RoleBinding to
                    a ClusterRole.
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: Annotations to set on the target objects.
                      type: object
                    clusterRoleName:
                      description: The ClusterRole to bind.
                      type: string
                    expiresAt:
                      description: When it ends. Unset, it lasts until it is removed.
                      format: date-time
                      type: string
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels to set on the target objects.
                      type: object
                    subjects:
                      description: Who gets the role. A ServiceAccount without a namespace
                        is the one in the binding's own namespace.
                      items:
                        description: |-
                          Subject contains a reference to the object or user identities a role binding applies to.  This can either hold a direct API object reference,
                          or a value for non-objects such as user and group names.
                        properties:
                          apiGroup:
                            description: |-
                              apiGroup holds the API group of the referenced subject.
                              Defaults to "" for ServiceAccount subjects.
                              Defaults to "rbac.authorization.k8s.io" for User and Group subjects.
                            type: string
                          kind:
                            description: |-
                              kind of object being referenced. Values defined by this API group are "User", "Group", and "ServiceAccount".
                              If the Authorizer does not recognized the kind value, the Authorizer should report an error.
                            type: string
                          name:
                            description: name of the object being referenced.
                            type: string
                          namespace:
                            description: |-
                              namespace of the referenced object.  If the object kind is non-namespace, such as "User" or "Group", and this value is not empty
                              the Authorizer should report an error.
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                        x-kubernetes-map-type: atomic
                      minItems: 1
                      type: array
                  required:
                  - clusterRoleName
                  - subjects
                  type: object
                type: array
              containerRegistries:
                description: Registries that images may come from. Absent allows all.
                properties:
                  allowed:
                    description: Values that are accepted, compared exactly.
                    items:
                      type: string
                    type: array
                  allowedRegex:
                    description: A regular expression (RE2) for further values. It
                      matches anywhere unless anchored with ^ and $.
                    type: string
                type: object
              imagePullPolicies:
                description: Pull policies that containers may use. Empty allows all.
                items:
                  description: ImagePullPolicy is a container's pull policy.
                  enum:
                  - Always
                  - Never
                  - IfNotPresent
                  type: string
                type: array
              ingressOptions:
                description: Limits on Ingresses.
                properties:
                  allowedClasses:
                    description: IngressClasses that may be used. Absent allows all.
                    properties:
                      allowed:
                        description: Values that are accepted, compared exactly.
                        items:
                          type: string
                        type: array
                      allowedRegex:
                        description: A regular expression (RE2) for further values.
                          It matches anywhere unless anchored with ^ and $.
                        type: string
                    type: object
                  allowedHostnames:
                    description: Hosts that rules may name. Absent allows all.
                    properties:
                      allowed:
                        description: Values that are accepted, compared exactly.
                        items:
                          type: string
                        type: array
                      allowedRegex:
                        description: A regular expression (RE2) for further values.
                          It matches anywhere unless anchored with ^ and $.
                        type: string
                    type: object
                  hostnameCollisionScope:
                    default: Disabled
                    description: Within what two Ingresses may not share a host and
                      path.
                    enum:
                    - Cluster
                    - Tenant
                    - Namespace
                    - Disabled
                    type: string
                type: object
              limitRanges:
                description: LimitRanges kept in every namespace.
                properties:
                  items:
                    description: One LimitRange spec each.
                    items:
                      description: LimitRangeSpec defines a min/max usage limit for
                        resources that match on kind.
                      properties:
                        limits:
                          description: Limits is the list of LimitRangeItem objects
                            that are enforced.
                          items:
                            description: LimitRangeItem defines a min/max usage limit
                              for any resource that matches on kind.
                            properties:
                              default:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                description: Default resource requirement limit value
                                  by resource name if resource limit is omitted.
                                type: object
                              defaultRequest:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                description: DefaultRequest is the default resource
                                  requirement request value by resource name if resource
                                  request is omitted.
                                type: object
                              max:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                description: Max usage constraints on this kind by
                                  resource name.
                                type: object
                              maxLimitRequestRatio:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                description: MaxLimitRequestRatio if specified, the
                                  named resource must have a request and limit that
                                  are both non-zero where limit divided by request
                                  is less than or equal to the enumerated value; this
                                  represents the max burst for the named resource.
                                type: object
                              min:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                description: Min usage constraints on this kind by
                                  resource name.
                                type: object
                              type:
                                description: Type of resource that this limit applies
                                  to.
                                type: string
                            required:
                            - type
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - limits
                      type: object
                    type: array
                type: object
              namespaceOptions:
                description: How many namespaces the Tenant may have, and what metadata
                  they carry.
                properties:
                  additionalMetadata:
                    description: Metadata kept on every namespace.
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
                  quota:
                    description: The most namespaces that the Tenant may have, terminating
                      ones included.
                    format: int32
                    minimum: 1
                    type: integer
                type: object
              networkPolicies:
                description: NetworkPolicies kept in every namespace.
                properties:
                  items:
                    description: One NetworkPolicy spec each.
                    items:
                      description: NetworkPolicySpec provides the specification of
                        a NetworkPolicy
                      properties:
                        egress:
                          description: |-
                            egress is a list of egress rules to be applied to the selected pods. Outgoing traffic
                            is allowed if there are no NetworkPolicies selecting the pod (and cluster policy
                            otherwise allows the traffic), OR if the traffic matches at least one egress rule
                            across all of the NetworkPolicy objects whose podSelector matches the pod. If
                            this field is empty then this NetworkPolicy limits all outgoing traffic (and serves
                            solely to ensure that the pods it selects are isolated by default).
                            This field is beta-level in 1.8
                          items:
                            description: |-
                              NetworkPolicyEgressRule describes a particular set of traffic that is allowed out of pods
                              matched by a NetworkPolicySpec's podSelector. The traffic must match both ports and to.
                              This type is beta-level in 1.8
                            properties:
                              ports:
                                description: |-
                                  ports is a list of destination ports for outgoing traffic.
                                  Each item in this list is combined using a logical OR. If this field is
                                  empty or missing, this rule matches all ports (traffic not restricted by port).
                                  If this field is present and contains at least one item, then this rule allows
                                  traffic only if the traffic matches at least one port in the list.
                                items:
                                  description: NetworkPolicyPort describes a port
                                    to allow traffic on
                                  properties:
                                    endPort:
                                      description: |-
                                        endPort indicates that the range of ports from port to endPort if set, inclusive,
                                        should be allowed by the policy. This field cannot be defined if the port field
                                        is not defined or if the port field is defined as a named (string) port.
                                        The endPort must be equal or greater than port.
                                      format: int32
                                      type: integer
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: |-
                                        port represents the port on the given protocol. This can either be a numerical or named
                                        port on a pod. If this field is not provided, this matches all port names and
                                        numbers.
                                        If present, only traffic on the specified protocol AND port will be matched.
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      description: |-
                                        protocol represents the protocol (TCP, UDP, or SCTP) which traffic must match.
                                        If not specified, this field defaults to TCP.
                                      type: string
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              to:
                                description: |-
                                  to is a list of destinations for outgoing traffic of pods selected for this rule.
                                  Items in this list are combined using a logical OR operation. If this field is
                                  empty or missing, this rule matches all destinations (traffic not restricted by
                                  destination). If this field is present and contains at least one item, this rule
                                  allows traffic only if the traffic matches at least one item in the to list.
                                items:
                                  description: |-
                                    NetworkPolicyPeer describes a peer to allow traffic to/from. Only certain combinations of
                                    fields are allowed
                                  properties:
                                    ipBlock:
                                      description: |-
                                        ipBlock defines policy on a particular IPBlock. If this field is set then
                                        neither of the other fields can be.
                                      properties:
                                        cidr:
                                          description: |-
                                            cidr is a string representing the IPBlock
                                            Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                          type: string
                                        except:
                                          description: |-
                                            except is a slice of CIDRs that should not be included within an IPBlock
                                            Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                            Except values will be rejected if they are outside the cidr range
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      required:
                                      - cidr
                                      type: object
                                    namespaceSelector:
                                      description: |-
                                        namespaceSelector selects namespaces using cluster-scoped labels. This field follows
                                        standard label selector semantics; if present but empty, it selects all namespaces.

                                        If podSelector is also set, then the NetworkPolicyPeer as a whole selects
                                        the pods matching podSelector in the namespaces selected by namespaceSelector.
                                        Otherwise it selects all pods in the namespaces selected by namespaceSelector.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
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
                                    podSelector:
                                      description: |-
                                        podSelector is a label selector which selects pods. This field follows standard label
                                        selector semantics; if present but empty, it selects all pods.

                                        If namespaceSelector is also set, then the NetworkPolicyPeer as a whole selects
                                        the pods matching podSelector in the Namespaces selected by NamespaceSelector.
                                        Otherwise it selects the pods matching podSelector in the policy's own namespace.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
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
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        ingress:
                          description: |-
                            ingress is a list of ingress rules to be applied to the selected pods.
                            Traffic is allowed to a pod if there are no NetworkPolicies selecting the pod
                            (and cluster policy otherwise allows the traffic), OR if the traffic source is
                            the pod's local node, OR if the traffic matches at least one ingress rule
                            across all of the NetworkPolicy objects whose podSelector matches the pod. If
                            this field is empty then this NetworkPolicy does not allow any traffic (and serves
                            solely to ensure that the pods it selects are isolated by default)
                          items:
                            description: |-
                              NetworkPolicyIngressRule describes a particular set of traffic that is allowed to the pods
                              matched by a NetworkPolicySpec's podSelector. The traffic must match both ports and from.
                            properties:
                              from:
                                description: |-
                                  from is a list of sources which should be able to access the pods selected for this rule.
                                  Items in this list are combined using a logical OR operation. If this field is
                                  empty or missing, this rule matches all sources (traffic not restricted by
                                  source). If this field is present and contains at least one item, this rule
                                  allows traffic only if the traffic matches at least one item in the from list.
                                items:
                                  description: |-
                                    NetworkPolicyPeer describes a peer to allow traffic to/from. Only certain combinations of
                                    fields are allowed
                                  properties:
                                    ipBlock:
                                      description: |-
                                        ipBlock defines policy on a particular IPBlock. If this field is set then
                                        neither of the other fields can be.
                                      properties:
                                        cidr:
                                          description: |-
                                            cidr is a string representing the IPBlock
                                            Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                          type: string
                                        except:
                                          description: |-
                                            except is a slice of CIDRs that should not be included within an IPBlock
                                            Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                            Except values will be rejected if they are outside the cidr range
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      required:
                                      - cidr
                                      type: object
                                    namespaceSelector:
                                      description: |-
                                        namespaceSelector selects namespaces using cluster-scoped labels. This field follows
                                        standard label selector semantics; if present but empty, it selects all namespaces.

                                        If podSelector is also set, then the NetworkPolicyPeer as a whole selects
                                        the pods matching podSelector in the namespaces selected by namespaceSelector.
                                        Otherwise it selects all pods in the namespaces selected by namespaceSelector.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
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
                                    podSelector:
                                      description: |-
                                        podSelector is a label selector which selects pods. This field follows standard label
                                        selector semantics; if present but empty, it selects all pods.

                                        If namespaceSelector is also set, then the NetworkPolicyPeer as a whole selects
                                        the pods matching podSelector in the Namespaces selected by NamespaceSelector.
                                        Otherwise it selects the pods matching podSelector in the policy's own namespace.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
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
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              ports:
                                description: |-
                                  ports is a list of ports which should be made accessible on the pods selected for
                                  this rule. Each item in this list is combined using a logical OR. If this field is
                                  empty or missing, this rule matches all ports (traffic not restricted by port).
                                  If this field is present and contains at least one item, then this rule allows
                                  traffic only if the traffic matches at least one port in the list.
                                items:
                                  description: NetworkPolicyPort describes a port
                                    to allow traffic on
                                  properties:
                                    endPort:
                                      description: |-
                                        endPort indicates that the range of ports from port to endPort if set, inclusive,
                                        should be allowed by the policy. This field cannot be defined if the port field
                                        is not defined or if the port field is defined as a named (string) port.
                                        The endPort must be equal or greater than port.
                                      format: int32
                                      type: integer
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: |-
                                        port represents the port on the given protocol. This can either be a numerical or named
                                        port on a pod. If this field is not provided, this matches all port names and
                                        numbers.
                                        If present, only traffic on the specified protocol AND port will be matched.
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      description: |-
                                        protocol represents the protocol (TCP, UDP, or SCTP) which traffic must match.
                                        If not specified, this field defaults to TCP.
                                      type: string
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        podSelector:
                          description: |-
                            podSelector selects the pods to which this NetworkPolicy object applies.
                            The array of rules is applied to any pods selected by this field. An empty
                            selector matches all pods in the policy's namespace.
                            Multiple network policies can select the same set of pods. In this case,
                            the ingress rules for each are combined additively.
                            This field is optional. If it is not specified, it defaults to an empty selector.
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
                        policyTypes:
                          description: |-
                            policyTypes is a list of rule types that the NetworkPolicy relates to.
                            Valid options are ["Ingress"], ["Egress"], or ["Ingress", "Egress"].
                            If this field is not specified, it will default based on the existence of ingress or egress rules;
                            policies that contain an egress section are assumed to affect egress, and all policies
                            (whether or not they contain an ingress section) are assumed to affect ingress.
                            If you want to write an egress-only policy, you must explicitly specify policyTypes [ "Egress" ].
                            Likewise, if you want to write a policy that specifies that no egress is allowed,
                            you must specify a policyTypes value that include "Egress" (since such a policy would not include
                            an egress section and would otherwise default to just [ "Ingress" ]).
                            This field is beta-level in 1.8
                          items:
                            description: |-
                              PolicyType string describes the NetworkPolicy type
                              This type is beta-level in 1.8
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                    type: array
                type: object
              nodeSelector:
                additionalProperties:
                  type: string
                description: Labels of the nodes that the Tenant's Pods run on and
                  its owners see.
                type: object
              owners:
                description: Who may create namespaces in the Tenant and holds roles
                  in all of them. A new Tenant needs one.
                items:
                  description: OwnerSpec is an owner. Its roles are in an annotation.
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
                    proxySettings:
                      description: Kinds of which the owner sees, through the proxy,
                        what the Tenant may use.
                      items:
                        description: ProxyKindGrant opens the objects of one kind
                          that a Tenant may use.
                        properties:
                          expiresAt:
                            description: When it ends. Unset, it lasts until it is
                              removed.
                            format: date-time
                            type: string
                          kind:
                            description: The kind to open.
                            enum:
                            - Nodes
                            - StorageClasses
                            - IngressClasses
                            - PriorityClasses
                            - RuntimeClasses
                            - PersistentVolumes
                            type: string
                          operations:
                            description: 'List opens get, list and watch. Update and
                              Delete have no effect: writes always run with the caller''s
                              own rights.'
                            items:
                              description: ProxyOperation is an operation of a ProxyKindGrant.
                              enum:
                              - List
                              - Update
                              - Delete
                              type: string
                            type: array
                        required:
                        - kind
                        - operations
                        type: object
                      type: array
                  required:
                  - kind
                  - name
                  type: object
                type: array
              priorityClasses:
                description: PriorityClasses that Pods may use. Absent allows all.
                properties:
                  allowed:
                    description: Values that are accepted, compared exactly.
                    items:
                      type: string
                    type: array
                  allowedRegex:
                    description: A regular expression (RE2) for further values. It
                      matches anywhere unless anchored with ^ and $.
                    type: string
                type: object
              resourceQuotas:
                description: ResourceQuotas kept in every namespace.
                properties:
                  items:
                    description: One ResourceQuota spec each.
                    items:
                      description: ResourceQuotaSpec defines the desired hard limits
                        to enforce for Quota.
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
                      type: object
                    type: array
                  scope:
                    default: Tenant
                    description: Tenant shares each limit among all namespaces. Namespace
                      gives each namespace the whole limit.
                    enum:
                    - Tenant
                    - Namespace
                    type: string
                type: object
              serviceOptions:
                description: Limits on Services, and metadata for them.
                properties:
                  additionalMetadata:
                    description: Metadata kept on every Service and EndpointSlice.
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
                  allowedServices:
                    description: Service types that may be used. ClusterIP always
                      may.
                    properties:
                      externalName:
                        default: true
                        description: Whether ExternalName Services are allowed.
                        type: boolean
                      loadBalancer:
                        default: true
                        description: Whether LoadBalancer Services are allowed.
                        type: boolean
                      nodePort:
                        default: true
                        description: Whether NodePort Services are allowed.
                        type: boolean
                    type: object
                  externalIPs:
                    description: Addresses that spec.externalIPs may hold. Absent
                      allows all.
                    properties:
                      allowed:
                        description: Addresses or CIDR ranges. An empty list allows
                          none.
                        items:
                          type: string
                        type: array
                    required:
                    - allowed
                    type: object
                  forbiddenAnnotations:
                    description: Annotation keys that a Service may not have.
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
                    description: Label keys that a Service may not have.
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
              storageClasses:
                description: StorageClasses that claims may use. Absent allows all.
                properties:
                  allowed:
                    description: Values that are accepted, compared exactly.
                    items:
                      type: string
                    type: array
                  allowedRegex:
                    description: A regular expression (RE2) for further values. It
                      matches anywhere unless anchored with ^ and $.
                    type: string
                type: object
            type: object
          status:
            description: What the manager last observed.
            properties:
              namespaces:
                description: The names of the namespaces, sorted.
                items:
                  type: string
                type: array
              preserved:
                description: The status in v1beta2, less the names of the namespaces.
                properties:
                  classes:
                    description: The existing classes that the Tenant may use.
                    properties:
                      device:
                        description: DeviceClasses.
                        items:
                          type: string
                        type: array
                      gateway:
                        description: GatewayClasses.
                        items:
                          type: string
                        type: array
                      priority:
                        description: PriorityClasses.
                        items:
                          type: string
                        type: array
                      runtime:
                        description: RuntimeClasses.
                        items:
                          type: string
                        type: array
                      storage:
                        description: StorageClasses.
                        items:
                          type: string
                        type: array
                    type: object
                  conditions:
                    description: Ready is True once the observed generation is in
                      force on every replica. Cordoned follows the spec. Isolated
                      is False while a namespace waits for spec.isolation. Inherited
                      is False while namespaces of an earlier Tenant of this name
                      are withheld.
                    items:
                      description: Condition contains details for one aspect of the
                        current state of this API Resource.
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
                          description: status of the condition, one of True, False,
                            Unknown.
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
                  expirations:
                    description: The rights in the Tenant that have yet to expire,
                      the soonest first, and at most 50.
                    items:
                      description: Expiration is a right that ends by itself.
                      properties:
                        expiresAt:
                          description: When it ends.
                          format: date-time
                          type: string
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
                        right:
                          description: What ends.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    type: array
                  namespaces:
                    description: The names of the namespaces, sorted.
                    items:
                      type: string
                    type: array
                  observedGeneration:
                    description: The generation that was last fully processed, successfully
                      or not.
                    format: int64
                    type: integer
                  owners:
                    description: 'Every owner, by any route: the spec, TenantOwners,
                      promotion and the configuration''s administrators.'
                    items:
                      description: Owner is a subject together with the roles that
                        it holds in a Tenant.
                      properties:
                        clusterRoles:
                          default:
                          - admin
                          - capsule-namespace-deleter
                          description: ClusterRoles bound to the subject in every
                            namespace of the Tenant. An empty list binds none.
                          items:
                            type: string
                          type: array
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
                  promotions:
                    description: ServiceAccounts promoted by rules.
                    items:
                      description: PromotionStatus reports a ServiceAccount that a
                        rule promoted.
                      properties:
                        clusterRoles:
                          default:
                          - admin
                          - capsule-namespace-deleter
                          description: ClusterRoles bound to the subject in every
                            namespace of the Tenant. An empty list binds none.
                          items:
                            type: string
                          type: array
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
                        targets:
                          description: The namespaces in which it holds the roles.
                          items:
                            type: string
                          type: array
                      required:
                      - kind
                      - name
                      type: object
                    type: array
                  size:
                    description: The number of namespaces, terminating ones included.
                    format: int32
                    type: integer
                  spaces:
                    description: The state of each namespace.
                    items:
                      description: SpaceStatus reports on one namespace of a Tenant.
                      properties:
                        conditions:
                          description: Ready, Cordoned and, during deletion, Terminating.
                          items:
                            description: Condition contains details for one aspect
                              of the current state of this API Resource.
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
                                description: status of the condition, one of True,
                                  False, Unknown.
                                enum:
                                - "True"
                                - "False"
                                - Unknown
                                type: string
                              type:
                                description: type of condition in CamelCase or in
                                  foo.example.com/CamelCase.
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
                        enforce:
                          description: Unused; kept so that stored objects load.
                          properties:
                            registry:
                              description: Unused.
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
                          type: object
                        metadata:
                          description: The metadata that the Tenant put on the namespace.
                            It is left out where the status would be large.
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
                        name:
                          description: The namespace's name.
                          type: string
                        uid:
                          description: The namespace's UID.
                          type: string
                      required:
                      - conditions
                      - name
                      type: object
                    type: array
                  state:
                    default: Active
                    description: Terminating while being deleted, otherwise Cordoned
                      or Active.
                    enum:
                    - Cordoned
                    - Active
                    - Terminating
                    type: string
                  truncated:
                    description: The fields of this status that were cut short, so
                      that the Tenant can be stored.
                    items:
                      type: string
                    type: array
                required:
                - conditions
                - size
                - state
                type: object
              size:
                description: The number of namespaces, terminating ones included.
                format: int32
                type: integer
              state:
                default: Active
                description: Cordoned or Active.
                enum:
                - Cordoned
                - Active
                type: string
            required:
            - size
            - state
            type: object
        type: object
        x-kubernetes-validations:
        - message: 'v1beta1 cannot be written until Tenure''s manager converts it,
            since fields would be lost: wait for the manager, or use v1beta2'
          optionalOldSelf: true
          rule: 'has(self.preserved) && (oldSelf.hasValue() ? has(oldSelf.value().preserved)
            : has(self.preserved.unsaved))'
        - fieldPath: .spec.owners
          message: a new Tenant of v1beta1 needs an owner
          optionalOldSelf: true
          reason: FieldValueRequired
          rule: oldSelf.hasValue() || has(self.spec) && has(self.spec.owners)
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Cordoned")].reason
      name: State
      type: string
    - jsonPath: .spec.namespaceOptions.quota
      name: Namespace quota
      type: integer
    - jsonPath: .status.size
      name: Namespace count
      type: integer
    - jsonPath: .spec.nodeSelector
      name: Node selector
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
        description: 'Tenant is one team''s share of the cluster: who owns it, and
          the guardrails on its namespaces.'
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
            description: What the administrator declares.
            properties:
              additionalRoleBindings:
                description: RoleBindings kept in every namespace. Their subjects
                  do not become owners.
                items:
                  description: AdditionalRoleBinding describes one RoleBinding to
                    a ClusterRole.
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: Annotations to set on the target objects.
                      type: object
                    clusterRoleName:
                      description: The ClusterRole to bind.
                      type: string
                    expiresAt:
                      description: When it ends. Unset, it lasts until it is removed.
                      format: date-time
                      type: string
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels to set on the target objects.
                      type: object
                    subjects:
                      description: Who gets the role. A ServiceAccount without a namespace
                        is the one in the binding's own namespace.
                      items:
                        description: |-
                          Subject contains a reference to the object or user identities a role binding applies to.  This can either hold a direct API object reference,
                          or a value for non-objects such as user and group names.
                        properties:
                          apiGroup:
                            description: |-
                              apiGroup holds the API group of the referenced subject.
                              Defaults to "" for ServiceAccount subjects.
                              Defaults to "rbac.authorization.k8s.io" for User and Group subjects.
                            type: string
                          kind:
                            description: |-
                              kind of object being referenced. Values defined by this API group are "User", "Group", and "ServiceAccount".
                              If the Authorizer does not recognized the kind value, the Authorizer should report an error.
                            type: string
                          name:
                            description: name of the object being referenced.
                            type: string
                          namespace:
                            description: |-
                              namespace of the referenced object.  If the object kind is non-namespace, such as "User" or "Group", and this value is not empty
                              the Authorizer should report an error.
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                        x-kubernetes-map-type: atomic
                      minItems: 1
                      type: array
                  required:
                  - clusterRoleName
                  - subjects
                  type: object
                type: array
              className:
                description: The TenantClass that this spec adds to. When unset, it
                  is the default class if there is one.
                type: string
              containerRegistries:
                description: Registries that images may come from. Absent allows all.
                properties:
                  allowed:
                    description: Values that are accepted, compared exactly.
                    items:
                      type: string
                    type: array
                  allowedRegex:
                    description: A regular expression (RE2) for further values. It
                      matches anywhere unless anchored with ^ and $.
                    type: string
                type: object
              cordoned:
                default: false
                description: 'Freezes the Tenant: its users can still read, but cannot
                  change its namespaces or anything in them.'
                type: boolean
              data:
                description: Free-form values for templates, kept as written.
                x-kubernetes-preserve-unknown-fields: true
              deletionPolicy:
                description: What becomes of the namespaces when the Tenant is deleted.
                  When unset they are retained, unless the manager has --retain-namespaces=false.
                enum:
                - Retain
                - Delete
                type: string
              deviceClasses:
                description: DeviceClasses that resource claims may use. Absent allows
                  all.
                properties:
                  allowed:
                    description: Values that are accepted, compared exactly.
                    items:
                      type: string
                    type: array
                  allowedRegex:
                    description: A regular expression (RE2) for further values. It
                      matches anywhere unless anchored with ^ and $.
                    type: string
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
              forceTenantPrefix:
                description: Whether namespace names must start with "<tenant>-".
                  When unset, the configuration decides.
                type: boolean
              gatewayOptions:
                description: Limits on Gateways.
                properties:
                  allowedClasses:
                    description: GatewayClasses that may be used. Absent allows all.
                    properties:
                      allowed:
                        description: Values that are accepted, compared exactly.
                        items:
                          type: string
                        type: array
                      allowedRegex:
                        description: A regular expression (RE2) for further values.
                          It matches anywhere unless anchored with ^ and $.
                        type: string
                      default:
                        description: The class given to objects that name none. It
                          is always accepted.
                        type: string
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
                type: object
              imagePullPolicies:
                description: Pull policies that containers may use. Empty allows all.
                items:
                  description: ImagePullPolicy is a container's pull policy.
                  enum:
                  - Always
                  - Never
                  - IfNotPresent
                  type: string
                type: array
              ingressOptions:
                description: Limits on Ingresses.
                properties:
                  allowWildcardHostnames:
                    description: Whether a host may start with "*".
                    type: boolean
                  allowedClasses:
                    description: IngressClasses that may be used. Absent allows all.
                    properties:
                      allowed:
                        description: Values that are accepted, compared exactly.
                        items:
                          type: string
                        type: array
                      allowedRegex:
                        description: A regular expression (RE2) for further values.
                          It matches anywhere unless anchored with ^ and $.
                        type: string
                      default:
                        description: The class given to objects that name none. It
                          is always accepted.
                        type: string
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
                  allowedHostnames:
                    description: Hosts that rules may name. Absent allows all.
                    properties:
                      allowed:
                        description: Values that are accepted, compared exactly.
                        items:
                          type: string
                        type: array
                      allowedRegex:
                        description: A regular expression (RE2) for further values.
                          It matches anywhere unless anchored with ^ and $.
                        type: string
                    type: object
                  hostnameCollisionScope:
                    default: Disabled
                    description: Within what two Ingresses may not share a host and
                      path.
                    enum:
                    - Cluster
                    - Tenant
                    - Namespace
                    - Disabled
                    type: string
                type: object
              isolation:
                description: Exceptions to the Tenant's isolation, which holds without
                  any setting.
                properties:
                  allow:
                    description: What is admitted although it can affect others.
                    items:
                      description: IsolationException lifts one default restriction.
                      enum:
                      - ExternalIPs
                      - SystemPriorityClasses
                      - SharedHostnames
                      - SelectorLabels
                      type: string
                    type: array
                    x-kubernetes-list-type: set
                  network:
                    description: |-
                      Which tenant namespaces may connect to the Tenant's Pods: any (None, the default), the Tenant's, or only the Pod's own.
                      Namespaces of no Tenant always may.
                    enum:
                    - None
                    - Tenant
                    - Namespace
                    type: string
                  podSecurity:
                    description: |-
                      The Pod Security level that every namespace enforces at least. The default is baseline. A stricter default of the cluster
                      still holds, and a level that the Tenant's metadata or rules set wins over both.
                    enum:
                    - privileged
                    - baseline
                    - restricted
                    type: string
                type: object
              limitRanges:
                description: LimitRanges kept in every namespace.
                properties:
                  items:
                    description: One LimitRange spec each.
                    items:
                      description: LimitRangeSpec defines a min/max usage limit for
                        resources that match on kind.
                      properties:
                        limits:
                          description: Limits is the list of LimitRangeItem objects
                            that are enforced.
                          items:
                            description: LimitRangeItem defines a min/max usage limit
                              for any resource that matches on kind.
                            properties:
                              default:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                description: Default resource requirement limit value
                                  by resource name if resource limit is omitted.
                                type: object
                              defaultRequest:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                description: DefaultRequest is the default resource
                                  requirement request value by resource name if resource
                                  request is omitted.
                                type: object
                              max:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                description: Max usage constraints on this kind by
                                  resource name.
                                type: object
                              maxLimitRequestRatio:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                description: MaxLimitRequestRatio if specified, the
                                  named resource must have a request and limit that
                                  are both non-zero where limit divided by request
                                  is less than or equal to the enumerated value; this
                                  represents the max burst for the named resource.
                                type: object
                              min:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                description: Min usage constraints on this kind by
                                  resource name.
                                type: object
                              type:
                                description: Type of resource that this limit applies
                                  to.
                                type: string
                            required:
                            - type
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - limits
                      type: object
                    type: array
                type: object
              namespaceOptions:
                description: How many namespaces the Tenant may have, and what metadata
                  they carry.
                properties:
                  additionalMetadata:
                    description: Metadata kept on every namespace. {{ tenant.name
                      }} and {{ namespace }} expand to those names.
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
                  additionalMetadataList:
                    description: Metadata kept on selected namespaces, with the same
                      placeholders. The first item to set a key wins.
                    items:
                      description: SelectedMetadata is metadata for the namespaces
                        that match a selector.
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
                        namespaceSelector:
                          description: The namespaces that get this metadata. Absent
                            or empty selects all.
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
                      type: object
                    type: array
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
                  managedMetadataOnly:
                    default: false
                    description: Removes every label and annotation that the Tenant
                      does not ask for.
                    type: boolean
                  quota:
                    description: The most namespaces that the Tenant may have, terminating
                      ones included. Lowering it removes none.
                    format: int32
                    minimum: 1
                    type: integer
                  requiredMetadata:
                    description: Keys that every namespace must have, whoever writes
                      it.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotation keys, each with an unanchored regular
                          expression for its value. An empty one accepts any value
                          that is not empty.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Label keys, each with an unanchored regular expression
                          for its value. An empty one accepts any value that is not
                          empty.
                        type: object
                    type: object
                type: object
              namespaces:
                description: Namespaces that the manager creates and labels. Dropping
                  an entry deletes none.
                items:
                  description: TenantNamespace is a namespace that a Tenant declares.
                  properties:
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels that are kept on it.
                      type: object
                    name:
                      description: Its name.
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              networkPolicies:
                description: NetworkPolicies kept in every namespace.
                properties:
                  items:
                    description: One NetworkPolicy spec each.
                    items:
                      description: NetworkPolicySpec provides the specification of
                        a NetworkPolicy
                      properties:
                        egress:
                          description: |-
                            egress is a list of egress rules to be applied to the selected pods. Outgoing traffic
                            is allowed if there are no NetworkPolicies selecting the pod (and cluster policy
                            otherwise allows the traffic), OR if the traffic matches at least one egress rule
                            across all of the NetworkPolicy objects whose podSelector matches the pod. If
                            this field is empty then this NetworkPolicy limits all outgoing traffic (and serves
                            solely to ensure that the pods it selects are isolated by default).
                            This field is beta-level in 1.8
                          items:
                            description: |-
                              NetworkPolicyEgressRule describes a particular set of traffic that is allowed out of pods
                              matched by a NetworkPolicySpec's podSelector. The traffic must match both ports and to.
                              This type is beta-level in 1.8
                            properties:
                              ports:
                                description: |-
                                  ports is a list of destination ports for outgoing traffic.
                                  Each item in this list is combined using a logical OR. If this field is
                                  empty or missing, this rule matches all ports (traffic not restricted by port).
                                  If this field is present and contains at least one item, then this rule allows
                                  traffic only if the traffic matches at least one port in the list.
                                items:
                                  description: NetworkPolicyPort describes a port
                                    to allow traffic on
                                  properties:
                                    endPort:
                                      description: |-
                                        endPort indicates that the range of ports from port to endPort if set, inclusive,
                                        should be allowed by the policy. This field cannot be defined if the port field
                                        is not defined or if the port field is defined as a named (string) port.
                                        The endPort must be equal or greater than port.
                                      format: int32
                                      type: integer
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: |-
                                        port represents the port on the given protocol. This can either be a numerical or named
                                        port on a pod. If this field is not provided, this matches all port names and
                                        numbers.
                                        If present, only traffic on the specified protocol AND port will be matched.
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      description: |-
                                        protocol represents the protocol (TCP, UDP, or SCTP) which traffic must match.
                                        If not specified, this field defaults to TCP.
                                      type: string
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              to:
                                description: |-
                                  to is a list of destinations for outgoing traffic of pods selected for this rule.
                                  Items in this list are combined using a logical OR operation. If this field is
                                  empty or missing, this rule matches all destinations (traffic not restricted by
                                  destination). If this field is present and contains at least one item, this rule
                                  allows traffic only if the traffic matches at least one item in the to list.
                                items:
                                  description: |-
                                    NetworkPolicyPeer describes a peer to allow traffic to/from. Only certain combinations of
                                    fields are allowed
                                  properties:
                                    ipBlock:
                                      description: |-
                                        ipBlock defines policy on a particular IPBlock. If this field is set then
                                        neither of the other fields can be.
                                      properties:
                                        cidr:
                                          description: |-
                                            cidr is a string representing the IPBlock
                                            Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                          type: string
                                        except:
                                          description: |-
                                            except is a slice of CIDRs that should not be included within an IPBlock
                                            Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                            Except values will be rejected if they are outside the cidr range
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      required:
                                      - cidr
                                      type: object
                                    namespaceSelector:
                                      description: |-
                                        namespaceSelector selects namespaces using cluster-scoped labels. This field follows
                                        standard label selector semantics; if present but empty, it selects all namespaces.

                                        If podSelector is also set, then the NetworkPolicyPeer as a whole selects
                                        the pods matching podSelector in the namespaces selected by namespaceSelector.
                                        Otherwise it selects all pods in the namespaces selected by namespaceSelector.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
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
                                    podSelector:
                                      description: |-
                                        podSelector is a label selector which selects pods. This field follows standard label
                                        selector semantics; if present but empty, it selects all pods.

                                        If namespaceSelector is also set, then the NetworkPolicyPeer as a whole selects
                                        the pods matching podSelector in the Namespaces selected by NamespaceSelector.
                                        Otherwise it selects the pods matching podSelector in the policy's own namespace.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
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
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        ingress:
                          description: |-
                            ingress is a list of ingress rules to be applied to the selected pods.
                            Traffic is allowed to a pod if there are no NetworkPolicies selecting the pod
                            (and cluster policy otherwise allows the traffic), OR if the traffic source is
                            the pod's local node, OR if the traffic matches at least one ingress rule
                            across all of the NetworkPolicy objects whose podSelector matches the pod. If
                            this field is empty then this NetworkPolicy does not allow any traffic (and serves
                            solely to ensure that the pods it selects are isolated by default)
                          items:
                            description: |-
                              NetworkPolicyIngressRule describes a particular set of traffic that is allowed to the pods
                              matched by a NetworkPolicySpec's podSelector. The traffic must match both ports and from.
                            properties:
                              from:
                                description: |-
                                  from is a list of sources which should be able to access the pods selected for this rule.
                                  Items in this list are combined using a logical OR operation. If this field is
                                  empty or missing, this rule matches all sources (traffic not restricted by
                                  source). If this field is present and contains at least one item, this rule
                                  allows traffic only if the traffic matches at least one item in the from list.
                                items:
                                  description: |-
                                    NetworkPolicyPeer describes a peer to allow traffic to/from. Only certain combinations of
                                    fields are allowed
                                  properties:
                                    ipBlock:
                                      description: |-
                                        ipBlock defines policy on a particular IPBlock. If this field is set then
                                        neither of the other fields can be.
                                      properties:
                                        cidr:
                                          description: |-
                                            cidr is a string representing the IPBlock
                                            Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                          type: string
                                        except:
                                          description: |-
                                            except is a slice of CIDRs that should not be included within an IPBlock
                                            Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                            Except values will be rejected if they are outside the cidr range
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      required:
                                      - cidr
                                      type: object
                                    namespaceSelector:
                                      description: |-
                                        namespaceSelector selects namespaces using cluster-scoped labels. This field follows
                                        standard label selector semantics; if present but empty, it selects all namespaces.

                                        If podSelector is also set, then the NetworkPolicyPeer as a whole selects
                                        the pods matching podSelector in the namespaces selected by namespaceSelector.
                                        Otherwise it selects all pods in the namespaces selected by namespaceSelector.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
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
                                    podSelector:
                                      description: |-
                                        podSelector is a label selector which selects pods. This field follows standard label
                                        selector semantics; if present but empty, it selects all pods.

                                        If namespaceSelector is also set, then the NetworkPolicyPeer as a whole selects
                                        the pods matching podSelector in the Namespaces selected by NamespaceSelector.
                                        Otherwise it selects the pods matching podSelector in the policy's own namespace.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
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
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              ports:
                                description: |-
                                  ports is a list of ports which should be made accessible on the pods selected for
                                  this rule. Each item in this list is combined using a logical OR. If this field is
                                  empty or missing, this rule matches all ports (traffic not restricted by port).
                                  If this field is present and contains at least one item, then this rule allows
                                  traffic only if the traffic matches at least one port in the list.
                                items:
                                  description: NetworkPolicyPort describes a port
                                    to allow traffic on
                                  properties:
                                    endPort:
                                      description: |-
                                        endPort indicates that the range of ports from port to endPort if set, inclusive,
                                        should be allowed by the policy. This field cannot be defined if the port field
                                        is not defined or if the port field is defined as a named (string) port.
                                        The endPort must be equal or greater than port.
                                      format: int32
                                      type: integer
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: |-
                                        port represents the port on the given protocol. This can either be a numerical or named
                                        port on a pod. If this field is not provided, this matches all port names and
                                        numbers.
                                        If present, only traffic on the specified protocol AND port will be matched.
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      description: |-
                                        protocol represents the protocol (TCP, UDP, or SCTP) which traffic must match.
                                        If not specified, this field defaults to TCP.
                                      type: string
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        podSelector:
                          description: |-
                            podSelector selects the pods to which this NetworkPolicy object applies.
                            The array of rules is applied to any pods selected by this field. An empty
                            selector matches all pods in the policy's namespace.
                            Multiple network policies can select the same set of pods. In this case,
                            the ingress rules for each are combined additively.
                            This field is optional. If it is not specified, it defaults to an empty selector.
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
                        policyTypes:
                          description: |-
                            policyTypes is a list of rule types that the NetworkPolicy relates to.
                            Valid options are ["Ingress"], ["Egress"], or ["Ingress", "Egress"].
                            If this field is not specified, it will default based on the existence of ingress or egress rules;
                            policies that contain an egress section are assumed to affect egress, and all policies
                            (whether or not they contain an ingress section) are assumed to affect ingress.
                            If you want to write an egress-only policy, you must explicitly specify policyTypes [ "Egress" ].
                            Likewise, if you want to write a policy that specifies that no egress is allowed,
                            you must specify a policyTypes value that include "Egress" (since such a policy would not include
                            an egress section and would otherwise default to just [ "Ingress" ]).
                            This field is beta-level in 1.8
                          items:
                            description: |-
                              PolicyType string describes the NetworkPolicy type
                              This type is beta-level in 1.8
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                    type: array
                type: object
              nodeSelector:
                additionalProperties:
                  type: string
                description: Labels of the nodes that the Tenant's Pods run on and
                  its owners see. They are merged into each Pod's nodeSelector.
                type: object
              owners:
                description: Who may create namespaces in the Tenant and holds roles
                  in all of them. To create namespaces, an owner must also be among
                  the configuration's users.
                items:
                  description: OwnerSpec is an owner as a Tenant declares it.
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: Annotations to set on the target objects.
                      type: object
                    clusterResources:
                      description: Cluster-scoped objects that the subject may read
                        through the proxy. An object is visible when any one entry
                        opens it.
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
                    clusterRoles:
                      default:
                      - admin
                      - capsule-namespace-deleter
                      description: ClusterRoles bound to the subject in every namespace
                        of the Tenant. An empty list binds none.
                      items:
                        type: string
                      type: array
                    expiresAt:
                      description: When it ends. Unset, it lasts until it is removed.
                      format: date-time
                      type: string
                    kind:
                      description: Whether the name is that of a User, a Group or
                        a ServiceAccount.
                      enum:
                      - User
                      - Group
                      - ServiceAccount
                      type: string
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels to set on the target objects.
                      type: object
                    name:
                      description: The exact, case-sensitive name. Write a ServiceAccount
                        as system:serviceaccount:<namespace>:<name>.
                      type: string
                    proxySettings:
                      description: Kinds of which the subject sees what the Tenant
                        may use. Prefer clusterResources.
                      items:
                        description: ProxyKindGrant opens the objects of one kind
                          that a Tenant may use.
                        properties:
                          expiresAt:
                            description: When it ends. Unset, it lasts until it is
                              removed.
                            format: date-time
                            type: string
                          kind:
                            description: The kind to open.
                            enum:
                            - Nodes
                            - StorageClasses
                            - IngressClasses
                            - PriorityClasses
                            - RuntimeClasses
                            - PersistentVolumes
                            type: string
                          operations:
                            description: 'List opens get, list and watch. Update and
                              Delete have no effect: writes always run with the caller''s
                              own rights.'
                            items:
                              description: ProxyOperation is an operation of a ProxyKindGrant.
                              enum:
                              - List
                              - Update
                              - Delete
                              type: string
                            type: array
                        required:
                        - kind
                        - operations
                        type: object
                      type: array
                  required:
                  - kind
                  - name
                  type: object
                type: array
              permissions:
                description: Further ways of becoming an owner.
                properties:
                  allowOwnerPromotion:
                    default: true
                    description: Lets owners promote ServiceAccounts to owners, if
                      the configuration allows it too. Without a permissions block
                      it is off.
                    type: boolean
                  matchOwners:
                    description: A TenantOwner whose labels match any one of these
                      selectors becomes an owner.
                    items:
                      description: |-
                        A label selector is a label query over a set of resources. The result of matchLabels and
                        matchExpressions are ANDed. An empty label selector matches all objects. A null
                        label selector matches no objects.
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
                    type: array
                type: object
              podOptions:
                description: Metadata for Pods.
                properties:
                  additionalMetadata:
                    description: Metadata kept on every Pod.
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
                type: object
              preventDeletion:
                default: false
                description: Refuses the deletion of the Tenant, whoever asks.
                type: boolean
              priorityClasses:
                description: PriorityClasses that Pods may use. Absent allows all
                  but system-*.
                properties:
                  allowed:
                    description: Values that are accepted, compared exactly.
                    items:
                      type: string
                    type: array
                  allowedRegex:
                    description: A regular expression (RE2) for further values. It
                      matches anywhere unless anchored with ^ and $.
                    type: string
                  default:
                    description: The class given to objects that name none. It is
                      always accepted.
                    type: string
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
              resourceQuotas:
                description: ResourceQuotas kept in every namespace.
                properties:
                  items:
                    description: One ResourceQuota spec each.
                    items:
                      description: ResourceQuotaSpec defines the desired hard limits
                        to enforce for Quota.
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
                      type: object
                    type: array
                  scope:
                    default: Tenant
                    description: Tenant shares each limit among all namespaces. Namespace
                      gives each namespace the whole limit.
                    enum:
                    - Tenant
                    - Namespace
                    type: string
                type: object
              rules:
                description: Ordered rules for selected namespaces. They apply on
                  top of the fields above.
                items:
                  description: Rule applies checks, permissions and quotas to some
                    of a Tenant's namespaces.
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
                    namespaceSelector:
                      description: The namespaces that the rule applies to. Absent
                        or empty selects all of the Tenant's.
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
                    permissions:
                      description: RoleBindings kept in the selected namespaces.
                      properties:
                        bindings:
                          description: RoleBindings to keep.
                          items:
                            description: AdditionalRoleBinding describes one RoleBinding
                              to a ClusterRole.
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                description: Annotations to set on the target objects.
                                type: object
                              clusterRoleName:
                                description: The ClusterRole to bind.
                                type: string
                              expiresAt:
                                description: When it ends. Unset, it lasts until it
                                  is removed.
                                format: date-time
                                type: string
                              labels:
                                additionalProperties:
                                  type: string
                                description: Labels to set on the target objects.
                                type: object
                              subjects:
                                description: Who gets the role. A ServiceAccount without
                                  a namespace is the one in the binding's own namespace.
                                items:
                                  description: |-
                                    Subject contains a reference to the object or user identities a role binding applies to.  This can either hold a direct API object reference,
                                    or a value for non-objects such as user and group names.
                                  properties:
                                    apiGroup:
                                      description: |-
                                        apiGroup holds the API group of the referenced subject.
                                        Defaults to "" for ServiceAccount subjects.
                                        Defaults to "rbac.authorization.k8s.io" for User and Group subjects.
                                      type: string
                                    kind:
                                      description: |-
                                        kind of object being referenced. Values defined by this API group are "User", "Group", and "ServiceAccount".
                                        If the Authorizer does not recognized the kind value, the Authorizer should report an error.
                                      type: string
                                    name:
                                      description: name of the object being referenced.
                                      type: string
                                    namespace:
                                      description: |-
                                        namespace of the referenced object.  If the object kind is non-namespace, such as "User" or "Group", and this value is not empty
                                        the Authorizer should report an error.
                                      type: string
                                  required:
                                  - kind
                                  - name
                                  type: object
                                  x-kubernetes-map-type: atomic
                                minItems: 1
                                type: array
                            required:
                            - clusterRoleName
                            - subjects
                            type: object
                          type: array
                        promotions:
                          description: Roles for ServiceAccounts labelled projectcapsule.dev/promote=true.
                          items:
                            description: RulePromotion gives promoted ServiceAccounts
                              roles in all namespaces of a rule.
                            properties:
                              clusterRoles:
                                description: The ClusterRoles to bind.
                                items:
                                  type: string
                                type: array
                              selector:
                                description: Narrows the promoted ServiceAccounts
                                  by label. Absent selects all.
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
                            type: object
                          type: array
                      type: object
                    quota:
                      description: Budgets that the selected namespaces share.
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
              runtimeClasses:
                description: RuntimeClasses that Pods may use. Absent allows all.
                properties:
                  allowed:
                    description: Values that are accepted, compared exactly.
                    items:
                      type: string
                    type: array
                  allowedRegex:
                    description: A regular expression (RE2) for further values. It
                      matches anywhere unless anchored with ^ and $.
                    type: string
                  default:
                    description: The class given to objects that name none. It is
                      always accepted.
                    type: string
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
              serviceOptions:
                description: Limits on Services, and metadata for them.
                properties:
                  additionalMetadata:
                    description: Metadata kept on every Service and EndpointSlice.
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
                  allowedServices:
                    description: Service types that may be used. ClusterIP always
                      may.
                    properties:
                      externalName:
                        default: true
                        description: Whether ExternalName Services are allowed.
                        type: boolean
                      loadBalancer:
                        default: true
                        description: Whether LoadBalancer Services are allowed.
                        type: boolean
                      nodePort:
                        default: true
                        description: Whether NodePort Services are allowed.
                        type: boolean
                    type: object
                  externalIPs:
                    description: Addresses that spec.externalIPs may hold. Absent
                      allows all.
                    properties:
                      allowed:
                        description: Addresses or CIDR ranges. An empty list allows
                          none.
                        items:
                          type: string
                        type: array
                    required:
                    - allowed
                    type: object
                  forbiddenAnnotations:
                    description: Annotation keys that a Service may not have.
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
                    description: Label keys that a Service may not have.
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
              storageClasses:
                description: StorageClasses that claims may use. Absent allows all.
                properties:
                  allowed:
                    description: Values that are accepted, compared exactly.
                    items:
                      type: string
                    type: array
                  allowedRegex:
                    description: A regular expression (RE2) for further values. It
                      matches anywhere unless anchored with ^ and $.
                    type: string
                  default:
                    description: The class given to objects that name none. It is
                      always accepted.
                    type: string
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
            type: object
          status:
            description: What the manager last observed.
            properties:
              classes:
                description: The existing classes that the Tenant may use.
                properties:
                  device:
                    description: DeviceClasses.
                    items:
                      type: string
                    type: array
                  gateway:
                    description: GatewayClasses.
                    items:
                      type: string
                    type: array
                  priority:
                    description: PriorityClasses.
                    items:
                      type: string
                    type: array
                  runtime:
                    description: RuntimeClasses.
                    items:
                      type: string
                    type: array
                  storage:
                    description: StorageClasses.
                    items:
                      type: string
                    type: array
                type: object
              conditions:
                description: Ready is True once the observed generation is in force
                  on every replica. Cordoned follows the spec. Isolated is False while
                  a namespace waits for spec.isolation. Inherited is False while namespaces
                  of an earlier Tenant of this name are withheld.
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
              expirations:
                description: The rights in the Tenant that have yet to expire, the
                  soonest first, and at most 50.
                items:
                  description: Expiration is a right that ends by itself.
                  properties:
                    expiresAt:
                      description: When it ends.
                      format: date-time
                      type: string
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
                    right:
                      description: What ends.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              namespaces:
                description: The names of the namespaces, sorted.
                items:
                  type: string
                type: array
              observedGeneration:
                description: The generation that was last fully processed, successfully
                  or not.
                format: int64
                type: integer
              owners:
                description: 'Every owner, by any route: the spec, TenantOwners, promotion
                  and the configuration''s administrators.'
                items:
                  description: Owner is a subject together with the roles that it
                    holds in a Tenant.
                  properties:
                    clusterRoles:
                      default:
                      - admin
                      - capsule-namespace-deleter
                      description: ClusterRoles bound to the subject in every namespace
                        of the Tenant. An empty list binds none.
                      items:
                        type: string
                      type: array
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
              promotions:
                description: ServiceAccounts promoted by rules.
                items:
                  description: PromotionStatus reports a ServiceAccount that a rule
                    promoted.
                  properties:
                    clusterRoles:
                      default:
                      - admin
                      - capsule-namespace-deleter
                      description: ClusterRoles bound to the subject in every namespace
                        of the Tenant. An empty list binds none.
                      items:
                        type: string
                      type: array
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
                    targets:
                      description: The namespaces in which it holds the roles.
                      items:
                        type: string
                      type: array
                  required:
                  - kind
                  - name
                  type: object
                type: array
              size:
                description: The number of namespaces, terminating ones included.
                format: int32
                type: integer
              spaces:
                description: The state of each namespace.
                items:
                  description: SpaceStatus reports on one namespace of a Tenant.
                  properties:
                    conditions:
                      description: Ready, Cordoned and, during deletion, Terminating.
                      items:
                        description: Condition contains details for one aspect of
                          the current state of this API Resource.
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
                            description: status of the condition, one of True, False,
                              Unknown.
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
                    enforce:
                      description: Unused; kept so that stored objects load.
                      properties:
                        registry:
                          description: Unused.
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
                      type: object
                    metadata:
                      description: The metadata that the Tenant put on the namespace.
                        It is left out where the status would be large.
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
                    name:
                      description: The namespace's name.
                      type: string
                    uid:
                      description: The namespace's UID.
                      type: string
                  required:
                  - conditions
                  - name
                  type: object
                type: array
              state:
                default: Active
                description: Terminating while being deleted, otherwise Cordoned or
                  Active.
                enum:
                - Cordoned
                - Active
                - Terminating
                type: string
              truncated:
                description: The fields of this status that were cut short, so that
                  the Tenant can be stored.
                items:
                  type: string
                type: array
            required:
            - conditions
            - size
            - state
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
