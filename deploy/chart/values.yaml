image:
  # No image is published. Push the one that `make dist` builds, and name it here.
  repository: kedahealth
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Each replica watches everything and has its own history. They elect one to publish.
replicaCount: 1

publish:
  # Record on each object whether its present generation works, for the checks of `generate --verified`.
  # It implies rbac.readSecrets, since an edited authentication cannot be judged without it.
  enabled: false
  # Lets the service change nothing but its record. It needs Kubernetes 1.30; without it, the
  # right to patch an authentication is the right to point it at any Secret.
  admissionPolicy: true

# Watch other clusters in place of this one. Each needs the roles of this chart for its kubeconfig user.
clusters:
  # A Secret with a kubeconfig, which needs no credential plugin: the image has none.
  kubeconfigSecret: ""
  kubeconfigKey: kubeconfig
  # Names or globs of the contexts to watch.
  contexts: ["*"]
  # Under auth "kubernetes", the contexts that callers' tokens are sent to. Each could replay them.
  authContexts: []

# Namespace-only mode: watch just these, with a Role in each and no ClusterRole.
namespaces: []
# Serve only the KEDA objects with these labels, such as "team=shop".
selector: ""
# Where KEDA runs. The service reads its Leases, Deployments and ServiceAccounts there.
kedaNamespace: keda

# "kubernetes": callers send a bearer token, and see the namespaces that they may list.
# "none": whoever reaches the Service sees everything.
auth: kubernetes
# Serve under this prefix too, such as "/kedahealth".
basePath: ""
tls:
  # A kubernetes.io/tls Secret. Without one, the service speaks plain HTTP.
  secretName: ""
# More flags for `kedahealth serve`, such as "--keda-version=2.17".
extraArgs: []

serviceAccount:
  create: true
  # Defaults to the release's full name.
  name: ""
  annotations: {}

rbac:
  create: true
  # Finds missing Secrets and keys. The service keeps only key names, but the grant covers values too.
  readSecrets: false
  # Finds missing ConfigMaps and keys.
  readConfigMaps: true
  # Finds an operator that is down, with a Role in kedaNamespace, which must exist.
  readOperator: true
  # Finds who deploys an object, and deploys that KEDA's webhook holds up.
  readDeploys: true
  # Finds the namespaces in which a caller may have rights, in place of an access review for each.
  readRoleBindings: true
  # Scale targets beside Deployments and StatefulSets.
  # - {apiGroup: argoproj.io, resource: rollouts}
  extraTargets: []

service:
  type: ClusterIP
  port: 8080
  annotations: {}

# The next three need the Prometheus Operator, and Grafana's dashboard sidecar.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
  # How Prometheus checks the certificate when tls.secretName is set.
  tlsConfig: {}
prometheusRule:
  enabled: false
  labels: {}
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 512Mi
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
