apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
  namespace: shop
  annotations: {autoscaling.keda.sh/paused-replicas: "1"}
spec:
  scaleTargetRef: {name: worker}
  maxReplicaCount: 4
  triggers:
  - type: metrics-api
    metadata: {url: "http://queue.shop.svc/length", valueLocation: value, targetValue: "10"}
status:
  pausedReplicaCount: 1
  conditions:
  - {type: Ready, status: "True", reason: ScaledObjectReady}
  - {type: Active, status: "True", reason: ScalerActive}
  - {type: Paused, status: "True", reason: ScaledObjectPaused}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker, namespace: shop}
spec: {replicas: 1}
status: {observedGeneration: 3, replicas: 1, readyReplicas: 1, availableReplicas: 1}
