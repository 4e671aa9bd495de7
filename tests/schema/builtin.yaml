# Valid objects that use many fields, for the mutants to start from.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {app.kubernetes.io/name: web}, annotations: {example.org/note: free text}}
spec:
  replicas: 2
  minReadySeconds: 5
  revisionHistoryLimit: 3
  selector: {matchLabels: {app: web}}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
  template:
    metadata: {labels: {app: web, tier: front}, annotations: {scrape: "true"}}
    spec:
      serviceAccountName: web
      terminationGracePeriodSeconds: 20
      imagePullSecrets: [{name: pull}]
      securityContext: {runAsUser: 1000, fsGroup: 2000, seccompProfile: {type: RuntimeDefault}}
      initContainers: [{name: prepare, image: busybox, command: [sh, -c, "true"]}]
      containers:
        - name: web
          image: nginx
          imagePullPolicy: Always
          ports: [{name: http, containerPort: 8080, protocol: TCP}, {name: metrics, containerPort: 9090}]
          resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {cpu: 1, memory: 128Mi}}
          volumeMounts: [{name: settings, mountPath: /etc/web, readOnly: true}, {name: cache, mountPath: /cache, subPath: a}]
      volumes:
        - {name: settings, configMap: {name: web, defaultMode: 420, items: [{key: a, path: a.conf}]}}
        - {name: cache, emptyDir: {sizeLimit: 1Gi}}
---
apiVersion: v1
kind: Pod
metadata: {name: worker}
spec:
  restartPolicy: Never
  dnsPolicy: ClusterFirst
  hostname: worker
  containers:
    - name: worker
      image: worker
      env:
        - {name: LEVEL, value: info}
        - {name: TOKEN, valueFrom: {secretKeyRef: {name: api, key: token}}}
        - {name: MODE, valueFrom: {configMapKeyRef: {name: api, key: mode, optional: true}}}
        - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      envFrom: [{configMapRef: {name: shared}}, {secretRef: {name: shared}}]
      livenessProbe: {httpGet: {path: /live, port: 8080, scheme: HTTP}, periodSeconds: 5, successThreshold: 1}
      readinessProbe: {tcpSocket: {port: http}, failureThreshold: 3}
      startupProbe: {exec: {command: [ready]}}
      lifecycle: {preStop: {exec: {command: [drain]}}}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsGroup: 10}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 1}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      nodeSelector: {kubernetes.io/os: linux}
      priorityClassName: agents
      tolerations: [{operator: Exists}, {key: gpu, operator: Equal, value: big, effect: NoSchedule}]
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 10
              podAffinityTerm: {topologyKey: zone, labelSelector: {matchExpressions: [{key: app, operator: Exists}]}}
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}]
      containers: [{name: agent, image: agent}]
      volumes:
        - {name: logs, hostPath: {path: /var/log, type: Directory}}
        - {name: keys, secret: {secretName: keys}}
        - {name: store, persistentVolumeClaim: {claimName: store}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  serviceName: db
  replicas: 3
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: db, volumeMounts: [{name: data, mountPath: /data}]}]}
  volumeClaimTemplates:
    - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  schedule: "*/15 2-4 * JAN MON"
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: 2
      ttlSecondsAfterFinished: 60
      template: {spec: {restartPolicy: OnFailure, containers: [{name: report, image: report}]}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  type: ClusterIP
  sessionAffinity: None
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: http, protocol: TCP}, {name: metrics, port: 9090, targetPort: 9091}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data: {a.conf: "listen 80", LEVEL: info}
binaryData: {logo: aGVsbG8=}
---
apiVersion: v1
kind: Secret
metadata: {name: tls}
type: kubernetes.io/tls
data: {tls.crt: aGVsbG8=}
stringData: {tls.key: key}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: store}
spec: {accessModes: [ReadWriteMany], storageClassName: fast, volumeMode: Filesystem, resources: {requests: {storage: 5Gi}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  ingressClassName: public
  tls: [{hosts: [web.example.org], secretName: tls}]
  rules:
    - host: web.example.org
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
          - {path: /metrics, pathType: Exact, backend: {service: {name: web, port: {name: metrics}}}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec:
  podSelector: {matchLabels: {app: web}}
  policyTypes: [Ingress, Egress]
  ingress: [{from: [{namespaceSelector: {}}], ports: [{port: 80, protocol: TCP}]}]
  egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}]}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 5
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]
  behavior: {scaleDown: {stabilizationWindowSeconds: 60, policies: [{type: Pods, value: 1, periodSeconds: 60}]}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 50%, selector: {matchLabels: {app: web}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reader}
rules: [{apiGroups: [""], resources: [pods], verbs: [get, list]}, {nonResourceURLs: [/metrics], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}
subjects: [{kind: ServiceAccount, name: web, namespace: default}, {kind: Group, name: staff, apiGroup: rbac.authorization.k8s.io}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: csi.example.org
reclaimPolicy: Retain
volumeBindingMode: WaitForFirstConsumer
parameters: {type: ssd}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks:
  - name: guard.example.org
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    clientConfig: {service: {name: guard, namespace: default, port: 443}}
    rules: [{operations: [CREATE], apiGroups: [example.org], apiVersions: [v1], resources: [pools], scope: Cluster}]
