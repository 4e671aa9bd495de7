# What the API server checks in built-in kinds beyond the shape that their OpenAPI definitions give.
#
# A key is a definition, without its version. Under it, a lower-case key is a field, with keywords of OpenAPI and:
#   each    the same for its items or values
#   unique  the keys that no two items may share
#   keys    the same, but only under server-side apply
#   names   the format of the keys of a map
# and a capitalised key concerns several fields:
#   Required, ExactlyOne, AtMostOne
#   Former  fields that the newest release lacks, each with the last release that has it

meta.LabelSelector:
  matchLabels: &labels {names: qualifiedName, each: {format: labelValue}}
meta.LabelSelectorRequirement:
  Required: [key, operator]
  key: &qualifiedName {format: qualifiedName}
  operator: {enum: [In, NotIn, Exists, DoesNotExist]}
meta.OwnerReference:
  Required: [apiVersion, kind, name, uid]

core.Pod: {Required: [spec]}
core.PodSpec:
  Required: [containers]
  Former: {workloadRef: 35}
  activeDeadlineSeconds: &positive {minimum: 1}
  containers: &uniqueNames {unique: [name]}
  initContainers: *uniqueNames
  volumes: *uniqueNames
  imagePullSecrets: {keys: [name]}
  hostAliases: {keys: [ip]}
  topologySpreadConstraints: {unique: [topologyKey, whenUnsatisfiable]}
  dnsPolicy: {enum: [ClusterFirst, ClusterFirstWithHostNet, Default, None]}
  preemptionPolicy: &preemption {enum: [Never, PreemptLowerPriority]}
  restartPolicy: {enum: [Always, OnFailure, Never]}
  hostname: &label {format: dns1123Label}
  subdomain: *label
  nodeSelector: *labels
  priorityClassName: &subdomain {format: dns1123Subdomain}
  runtimeClassName: *subdomain
  serviceAccountName: *subdomain
core.PodResourceClaim: {Former: {source: 30}}
core.PodSecurityContext:
  fsGroup: &id {minimum: 0, maximum: 2147483647}
  runAsGroup: *id
  runAsUser: *id
  supplementalGroups: {each: *id}
  fsGroupChangePolicy: {enum: [Always, OnRootMismatch]}
core.SecurityContext: {runAsGroup: *id, runAsUser: *id, procMount: {enum: [Default, Unmasked]}}
core.SeccompProfile: &profile {Required: [type], type: {enum: [Localhost, RuntimeDefault, Unconfined]}}
core.AppArmorProfile: *profile
core.Sysctl: {Required: [name]}
core.HostAlias: {Required: [ip], ip: &ip {format: ip}}
core.Container:
  Required: [name, image]
  name: *label
  env: {keys: [name]}
  ports: {keys: [containerPort, protocol]}
  volumeMounts: {unique: [mountPath]}
  imagePullPolicy: {enum: [Always, IfNotPresent, Never]}
  restartPolicy: {enum: [Always, OnFailure, Never]}
  terminationMessagePolicy: {enum: [File, FallbackToLogsOnError]}
core.ContainerPort:
  Required: [containerPort]
  name: {format: portName}
  containerPort: &port {minimum: 1, maximum: 65535}
  hostPort: &optionalPort {minimum: 0, maximum: 65535}
  protocol: &protocol {enum: [TCP, UDP, SCTP], default: TCP}
core.EnvVar: {Required: [name], AtMostOne: [value, valueFrom]}
core.EnvVarSource: {ExactlyOne: [configMapKeyRef, secretKeyRef, fieldRef, resourceFieldRef, fileKeyRef]}
core.EnvFromSource: {ExactlyOne: [configMapRef, secretRef]}
core.ConfigMapEnvSource: &named {Required: [name]}
core.SecretEnvSource: *named
core.ConfigMapKeySelector: &keySelector {Required: [name, key], name: *subdomain, key: {format: dataKey}}
core.SecretKeySelector: *keySelector
core.ObjectFieldSelector: {Required: [fieldPath]}
core.ResourceFieldSelector: {Required: [resource]}
core.Probe:
  ExactlyOne: [exec, httpGet, tcpSocket, grpc]
  failureThreshold: &count {minimum: 0}
  initialDelaySeconds: *count
  periodSeconds: *count
  successThreshold: *count
  timeoutSeconds: *count
core.LifecycleHandler: {ExactlyOne: [exec, httpGet, tcpSocket, sleep]}
core.ExecAction: {Required: [command]}
core.GRPCAction: {Required: [port], port: *port}
core.HTTPGetAction:
  Required: [port]
  port: &portOrName {minimum: 1, maximum: 65535, format: portName}
  scheme: {enum: [HTTP, HTTPS]}
core.HTTPHeader: *named
core.TCPSocketAction: {Required: [port], port: *portOrName}
core.VolumeMount:
  Required: [name, mountPath]
  AtMostOne: [subPath, subPathExpr]
  subPath: &relativePath {format: relativePath}
  mountPropagation: {enum: [None, HostToContainer, Bidirectional]}
core.Volume: {Required: [name], name: *label}
core.ConfigMapVolumeSource: {Required: [name], defaultMode: &mode {minimum: 0, maximum: 511}}
core.SecretVolumeSource: {Required: [secretName], defaultMode: *mode}
core.ProjectedVolumeSource: {defaultMode: *mode}
core.KeyToPath: {Required: [key, path], path: *relativePath, mode: *mode}
core.CSIVolumeSource: {Required: [driver]}
core.CSIPersistentVolumeSource: {Required: [driver, volumeHandle]}
core.NFSVolumeSource: {Required: [server, path]}
core.PersistentVolumeClaimVolumeSource: {Required: [claimName]}
core.HostPathVolumeSource:
  Required: [path]
  type: {enum: [Directory, DirectoryOrCreate, File, FileOrCreate, Socket, CharDevice, BlockDevice]}
core.Toleration:
  key: *qualifiedName
  operator: {enum: [Equal, Exists, Lt, Gt]}
  effect: {enum: [NoSchedule, PreferNoSchedule, NoExecute]}
core.NodeSelector: {Required: [nodeSelectorTerms]}
core.NodeSelectorRequirement:
  Required: [key, operator]
  key: *qualifiedName
  operator: {enum: [In, NotIn, Exists, DoesNotExist, Gt, Lt]}
core.PreferredSchedulingTerm: {Required: [weight], weight: &weight {minimum: 1, maximum: 100}}
core.WeightedPodAffinityTerm: {Required: [weight, podAffinityTerm], weight: *weight}
core.PodAffinityTerm: {Required: [topologyKey], topologyKey: *qualifiedName}
core.TopologySpreadConstraint:
  Required: [maxSkew, topologyKey, whenUnsatisfiable]
  maxSkew: *positive
  whenUnsatisfiable: {enum: [DoNotSchedule, ScheduleAnyway]}
  nodeAffinityPolicy: {enum: [Honor, Ignore]}
  nodeTaintsPolicy: {enum: [Honor, Ignore]}

core.ConfigMap: {data: &data {names: dataKey}, binaryData: *data}
core.Secret: {data: *data, stringData: *data}
core.Service: {Required: [spec]}
core.ServiceSpec:
  type: {enum: [ClusterIP, NodePort, LoadBalancer, ExternalName]}
  ports: {unique: [port, protocol]}
  selector: *labels
  externalIPs: {each: *ip}
  externalTrafficPolicy: {enum: [Cluster, Local]}
  internalTrafficPolicy: {enum: [Cluster, Local]}
  ipFamilies: {each: {enum: [IPv4, IPv6]}}
  ipFamilyPolicy: {enum: [SingleStack, PreferDualStack, RequireDualStack]}
  sessionAffinity: {enum: [None, ClientIP]}
core.ServicePort:
  Required: [port]
  name: *label
  port: *port
  nodePort: *optionalPort
  protocol: *protocol
  targetPort: {minimum: 0, maximum: 65535, format: portName}
core.EndpointAddress: {Required: [ip], ip: *ip}
core.EndpointPort: {Required: [port], port: *port, protocol: *protocol}
core.PersistentVolumeClaim: {Required: [spec]}
core.PersistentVolumeClaimStatus: {Former: {resizeStatus: 27}}
core.PersistentVolumeClaimSpec:
  Required: [accessModes, resources]
  accessModes: &accessModes {each: {enum: [ReadWriteOnce, ReadOnlyMany, ReadWriteMany, ReadWriteOncePod]}}
  storageClassName: *subdomain
  volumeMode: &volumeMode {enum: [Filesystem, Block]}
core.VolumeResourceRequirements: {Required: [requests], Former: {claims: 28}}
core.PersistentVolumeSpec:
  Required: [accessModes, capacity]
  accessModes: *accessModes
  persistentVolumeReclaimPolicy: {enum: [Retain, Delete, Recycle]}
  storageClassName: *subdomain
  volumeMode: *volumeMode
core.LimitRangeItem: {Required: [type]}
core.ReplicationControllerSpec: {replicas: *count}

apps.Deployment: &specified {Required: [spec]}
apps.DaemonSet: *specified
apps.ReplicaSet: *specified
apps.StatefulSet: *specified
apps.DeploymentSpec:
  Required: [selector, template]
  replicas: *count
  minReadySeconds: *count
  revisionHistoryLimit: *count
  progressDeadlineSeconds: *positive
apps.DeploymentStrategy: {type: {enum: [RollingUpdate, Recreate]}}
apps.RollingUpdateDeployment: &rolling {maxSurge: &share {minimum: 0, format: percentage}, maxUnavailable: *share}
apps.DaemonSetSpec: {Required: [selector, template], minReadySeconds: *count, revisionHistoryLimit: *count}
apps.DaemonSetUpdateStrategy: &update {type: {enum: [RollingUpdate, OnDelete]}}
apps.RollingUpdateDaemonSet: *rolling
apps.ReplicaSetSpec: {Required: [selector, template], replicas: *count}
apps.StatefulSetSpec:
  Required: [selector, template]
  replicas: *count
  minReadySeconds: *count
  serviceName: *label
  podManagementPolicy: {enum: [OrderedReady, Parallel]}
apps.StatefulSetUpdateStrategy: *update
apps.RollingUpdateStatefulSetStrategy: {partition: *count}
apps.StatefulSetPersistentVolumeClaimRetentionPolicy: {whenDeleted: &retention {enum: [Retain, Delete]}, whenScaled: *retention}

batch.Job: *specified
batch.JobSpec:
  Required: [template]
  activeDeadlineSeconds: *count
  backoffLimit: *count
  completions: *count
  parallelism: *count
  ttlSecondsAfterFinished: *count
  completionMode: {enum: [NonIndexed, Indexed]}
batch.CronJob: *specified
batch.JobTemplateSpec: *specified
batch.CronJobSpec:
  Required: [schedule, jobTemplate]
  schedule: {format: schedule}
  concurrencyPolicy: {enum: [Allow, Forbid, Replace]}
  failedJobsHistoryLimit: *count
  successfulJobsHistoryLimit: *count
  startingDeadlineSeconds: *count

autoscaling.HorizontalPodAutoscaler: *specified
autoscaling.HorizontalPodAutoscalerSpec: {Required: [scaleTargetRef, maxReplicas], maxReplicas: *positive, minReplicas: *count}
autoscaling.CrossVersionObjectReference: {Required: [kind, name]}
autoscaling.MetricSpec: {Required: [type], type: {enum: [Resource, ContainerResource, Pods, Object, External]}}
autoscaling.MetricIdentifier: *named
autoscaling.MetricTarget: {Required: [type], type: {enum: [Utilization, Value, AverageValue]}, averageUtilization: *positive}
autoscaling.ResourceMetricSource: {Required: [name, target]}
autoscaling.HPAScalingRules: {selectPolicy: {enum: [Max, Min, Disabled]}, stabilizationWindowSeconds: {minimum: 0, maximum: 3600}}
autoscaling.HPAScalingPolicy:
  Required: [type, value, periodSeconds]
  type: {enum: [Pods, Percent]}
  value: *positive
  periodSeconds: {minimum: 1, maximum: 1800}

policy.PodDisruptionBudgetSpec:
  AtMostOne: [minAvailable, maxUnavailable]
  minAvailable: *share
  maxUnavailable: *share
  unhealthyPodEvictionPolicy: {enum: [IfHealthyBudget, AlwaysAllow]}

networking.Ingress: *specified
networking.IngressSpec: {ingressClassName: *subdomain}
networking.IngressRule: {host: {format: wildcardHost}}
networking.IngressTLS: {secretName: *subdomain, hosts: {each: {format: wildcardHost}}}
networking.HTTPIngressRuleValue: {Required: [paths]}
networking.HTTPIngressPath: {Required: [pathType, backend], pathType: {enum: [Prefix, Exact, ImplementationSpecific]}}
networking.IngressBackend: {ExactlyOne: [service, resource]}
networking.IngressServiceBackend: {Required: [name, port], name: *label}
networking.ServiceBackendPort: {ExactlyOne: [name, number], name: {format: portName}, number: *optionalPort}
networking.IngressClassSpec: {Required: [controller]}
networking.NetworkPolicy: {Former: {status: 27}}
networking.NetworkPolicySpec: {policyTypes: {maxItems: 2, each: {enum: [Ingress, Egress]}}}
networking.NetworkPolicyPort: {port: *portOrName, protocol: *protocol}
networking.IPBlock: {Required: [cidr], cidr: &cidr {format: cidr}, except: {each: *cidr}}
discovery.EndpointSlice: {Required: [addressType], addressType: {enum: [IPv4, IPv6, FQDN]}}

rbac.PolicyRule: {Required: [verbs]}
rbac.RoleBinding: {Required: [roleRef]}
rbac.ClusterRoleBinding: {Required: [roleRef]}
rbac.RoleRef:
  Required: [kind, name]
  apiGroup: {enum: [rbac.authorization.k8s.io]}
  kind: {enum: [Role, ClusterRole]}
  name: {format: pathSegment}
rbac.Subject: {Required: [kind, name], kind: {enum: [ServiceAccount, User, Group]}, apiGroup: {enum: [rbac.authorization.k8s.io]}}

storage.StorageClass:
  Required: [provisioner]
  provisioner: {format: anyCaseQualifiedName}
  reclaimPolicy: {enum: [Delete, Retain]}
  volumeBindingMode: {enum: [Immediate, WaitForFirstConsumer]}
scheduling.PriorityClass: {preemptionPolicy: *preemption}
node.RuntimeClass: {Required: [handler], handler: *label}
resource.Device: {Former: {nodeAllocatableResourceMappings: 36}}

admissionregistration.MutatingWebhookConfiguration: {webhooks: *uniqueNames}
admissionregistration.ValidatingWebhookConfiguration: {webhooks: *uniqueNames}
admissionregistration.MutatingWebhook: &webhook
  Required: [name, clientConfig, sideEffects, admissionReviewVersions]
  name: *subdomain
  failurePolicy: {enum: [Fail, Ignore]}
  matchPolicy: {enum: [Equivalent, Exact]}
  sideEffects: {enum: [None, NoneOnDryRun]}
  timeoutSeconds: {minimum: 1, maximum: 30}
admissionregistration.ValidatingWebhook: *webhook
admissionregistration.WebhookClientConfig: {ExactlyOne: [service, url]}
admissionregistration.ServiceReference: {Required: [name], port: *port}
admissionregistration.RuleWithOperations:
  Required: [operations, apiGroups, apiVersions, resources]
  operations: {each: {enum: [CREATE, UPDATE, DELETE, CONNECT, "*"]}}
  scope: {enum: [Cluster, Namespaced, "*"]}

apiextensions.CustomResourceDefinition: *specified
apiextensions.CustomResourceDefinitionSpec:
  Required: [group, names, scope, versions]
  group: *subdomain
  scope: {enum: [Namespaced, Cluster]}
  versions: *uniqueNames
apiextensions.CustomResourceDefinitionNames:
  Required: [kind, plural]
  plural: &resourceName {format: dns1035Label}
  singular: *resourceName
  shortNames: {each: *resourceName}
  categories: {each: *resourceName}
apiextensions.CustomResourceDefinitionVersion: {Required: [name, schema], name: *resourceName}
apiextensions.CustomResourceValidation: {Required: [openAPIV3Schema]}
apiextensions.CustomResourceColumnDefinition:
  Required: [name, type, jsonPath]
  type: {enum: [string, integer, number, boolean, date]}
apiextensions.CustomResourceConversion: {Required: [strategy], strategy: {enum: [None, Webhook]}}
apiextensions.CustomResourceSubresourceScale: {Required: [specReplicasPath, statusReplicasPath]}
apiextensions.WebhookConversion: {Required: [clientConfig, conversionReviewVersions]}
apiextensions.ValidationRule: {Required: [rule]}
