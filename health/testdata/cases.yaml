# What KEDA's source can write, whether or not a recording caught it. Every reason needs a case.
# A condition is "Type=Status/Reason - message @timestamp". Annotations lack their prefix,
# autoscaling.keda.sh/. A kind's cases also run for its Cluster twin.

ScaledObject:
- {name: deleted while failing, want: Terminating/Deleting, metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}, conditions: [Ready=False]}
- {name: no status, want: Progressing/AwaitingOperator}
- {name: first write, want: Progressing/Reconciling, conditions: [Ready=Unknown, Active=Unknown, Paused=False]}
- {name: no Ready at all, want: Progressing/Reconciling, conditions: [Active=True]}
- {name: active, want: Healthy/Ready, conditions: [Ready=True, Active=True, Fallback=Unknown, Paused=Unknown]}
- {name: at zero, want: Healthy/Idle, conditions: [Ready=True, Active=False, HPAActive=True/ScalingDisabled]}
- {name: Active left by an old error, want: Healthy/Ready, conditions: [Ready=True, Active=Unknown/UnkownState]}
- {name: forced active, want: Healthy/Ready, annotations: {force-activation: "true"}, conditions: [Ready=True, Active=True]}

- {name: bad bounds, want: Failed/InvalidSpec, conditions: ["Ready=False/ScaledObjectCheckFailed - ScaledObject doesn't have correct Idle/Min/Max Replica Counts specification"]}
- {name: bad triggers, want: Failed/InvalidSpec, conditions: ["Ready=False/ScaledObjectCheckFailed - ScaledObject doesn't have correct triggers specification: no triggers defined"]}
- {name: unknown type, want: Failed/UnknownScaler, conditions: ["Ready=False/ScaledObjectCheckFailed - failed to ensure HPA is correctly created for ScaledObject: no scaler found for type: x"]}
- {name: catch-all up to 2.10, want: Degraded/CheckFailed, conditions: ["Ready=False/ScaledObjectCheckFailed - Failed to ensure HPA is correctly created for ScaledObject"]}
- {name: target not there yet, want: Degraded/TargetUnavailable, conditions: ["Ready=False/ScaledObjectCheckFailed - ScaledObject doesn't have correct scaleTargetRef specification"]}
- {name: target deleted, want: Degraded/TargetUnavailable, conditions: [Ready=False/ErrorGettingCurrentReplicas]}
- {name: scale refused, want: Degraded/TargetUnavailable, conditions: [Ready=False/ErrorScalingTarget]}
- {name: source down, want: Degraded/TriggerFailing, conditions: [Ready=False/TriggerError, HPAActive=False/FailedGetExternalMetric]}
- {name: source down on 2.20.0, want: Degraded/TriggerFailing, conditions: [Ready=False/ScalingDegraded]}
- {name: one source down, want: Degraded/PartlyFailing, conditions: [Ready=Unknown/PartialTriggerError, Active=True]}
- {name: a reason from the future, want: Degraded/NotReady, conditions: [Ready=False/SomethingNew]}
- {name: True beside False, want: Degraded/NotReady, conditions: [Ready=True, Ready=False]}
- {name: fallback, want: Degraded/FallbackActive, conditions: [Ready=True, Fallback=True/FallbackExists]}
- {name: fallback outranks the HPA, want: Degraded/FallbackActive, conditions: [Ready=False/HPAMetricsUnavailable, Fallback=True]}
- {name: rollout on 2.20.0, want: Progressing/HPAMetricsUnavailable, conditions: [Ready=False/HPAMetricsUnavailable]}
- {name: rollout on 2.20.2, want: Progressing/HPAInactive, conditions: [Ready=True, HPAActive=False/FailedGetResourceMetric]}
- {name: recovered on 2.7, want: Healthy/Recovered, conditions: [Ready=False/ScaledObjectReady, Active=True]}
- {name: the same words from a later release, want: Degraded/NotReady, conditions: [Ready=False/ScaledObjectReady, Paused=Unknown]}

- {name: paused, want: Paused/Paused, annotations: {paused: "true"}, conditions: [Ready=True, Active=Unknown, Paused=True]}
- {name: '"no" pauses', want: Paused/Paused, annotations: {paused: "no"}, conditions: [Ready=True, Paused=True]}
- {name: an empty value pauses, want: Paused/Paused, annotations: {paused: ""}, conditions: [Ready=True, Paused=True]}
- {name: an empty value may never be seen, want: Healthy/Ready, annotations: {paused: ""}, conditions: [Ready=True, Paused=False]}
- {name: '"F" does not pause', want: Healthy/StalePausedCondition, annotations: {paused: F}, conditions: [Ready=True, Paused=True]}
- {name: annotation removed, want: Healthy/StalePausedCondition, conditions: [Ready=True, Paused=True]}
- {name: a count pauses beside "false", want: Paused/Paused, annotations: {paused: "false", paused-replicas: "0"}, conditions: [Ready=True, Paused=True]}
- {name: a count up to 2.10, want: Paused/Paused, annotations: {paused-replicas: "2"}, conditions: [Ready=True]}
- {name: paused is ignored up to 2.10, want: Healthy/Ready, annotations: {paused: "true"}, conditions: [Ready=True]}
- {name: pause not seen, want: Progressing/PausePending, annotations: {paused: "true"}, conditions: [Ready=True, Paused=Unknown]}
- {name: count not seen, want: Progressing/PausePending, annotations: {paused-replicas: "1"}, conditions: [Ready=True, Paused=False]}
- {name: scaling to the count, want: Progressing/Pausing, annotations: {paused-replicas: "0"}, conditions: ["Ready=False/ScaledObjectCheckFailed - ScaledObject paused replicas are being scaled"]}
- {name: count not set up to 2.19, want: Degraded/PauseFailed, annotations: {paused-replicas: "0"}, conditions: [Ready=Unknown/ScaledObjectReady, Paused=True]}
- {name: count not set on 2.20, want: Degraded/CheckFailed, annotations: {paused-replicas: "0"}, conditions: ["Ready=False/ScaledObjectCheckFailed - failed to scale target to paused replica count", Paused=True]}
- {name: a word as count though Ready, want: Failed/InvalidPausedReplicas, annotations: {paused-replicas: two}, conditions: [Ready=True, Paused=True]}
- {name: a count past int32, want: Failed/InvalidPausedReplicas, annotations: {paused-replicas: "2147483648"}}
- {name: a negative count, want: Failed/InvalidPausedReplicas, annotations: {paused-replicas: "-1"}}
- {name: a pause freezes the rest, want: Paused/Paused, annotations: {paused: "true"}, status: {triggersTypes: old}, conditions: [Ready=True, Paused=True, Fallback=True, HPAActive=False]}
- {name: one direction, want: Healthy/DirectionPaused, annotations: {paused-scale-out: "true"}, conditions: [Ready=True, Paused=True]}
- {name: one direction before 2.18, want: Healthy/Ready, annotations: {paused-scale-in: "true"}, conditions: [Ready=True, Paused=Unknown]}
- {name: one direction hides nothing, want: Degraded/FallbackActive, annotations: {paused-scale-in: "true"}, conditions: [Ready=True, Paused=True, Fallback=True]}

- name: repeats are dropped
  want: Healthy/Ready
  spec: {triggers: [{type: cron}, {type: cpu, authenticationRef: {name: a}}, {type: cron, authenticationRef: {name: a}}]}
  status: {triggersTypes: "cron,cpu", authenticationsTypes: a}
  conditions: [Ready=True]
- {name: trigger added, want: Progressing/SpecNotObserved, spec: {triggers: [{type: cron}, {type: cpu}]}, status: {triggersTypes: cron}, conditions: [Ready=True]}
- {name: triggers swapped, want: Healthy/Ready, spec: {triggers: [{type: cron}, {type: cpu}]}, status: {triggersTypes: "cpu,cron"}, conditions: [Ready=True]}
- {name: a longer type, want: Progressing/SpecNotObserved, spec: {triggers: [{type: redis}]}, status: {triggersTypes: redis-streams}, conditions: [Ready=True]}
- {name: authentication added, want: Progressing/SpecNotObserved, spec: {triggers: [{authenticationRef: {name: a}}]}, status: {authenticationsTypes: ""}, conditions: [Ready=True]}
- {name: a failing reconcile leaves mirrors old, want: Degraded/NotReady, spec: {triggers: [{type: cpu}]}, status: {triggersTypes: cron}, conditions: [Ready=False]}
- {name: kind changed, want: Progressing/SpecNotObserved, spec: {scaleTargetRef: {kind: StatefulSet}}, status: {scaleTargetKind: apps/v1.Deployment}, conditions: [Ready=True]}
- {name: empty means default, want: Healthy/Ready, spec: {scaleTargetRef: {apiVersion: "", kind: ""}}, status: {scaleTargetKind: apps/v1.Deployment, hpaName: keda-hpa-worker}, conditions: [Ready=True]}
- {name: core group, want: Healthy/Ready, spec: {scaleTargetRef: {apiVersion: v1, kind: ReplicationController}}, status: {scaleTargetKind: /v1.ReplicationController}, conditions: [Ready=True]}
- {name: HPA renamed, want: Progressing/SpecNotObserved, spec: {advanced: {horizontalPodAutoscalerConfig: {name: mine}}}, status: {hpaName: keda-hpa-worker}, conditions: [Ready=True]}
- {name: HPA adopted before 2.18, want: Healthy/Ready, spec: {advanced: {horizontalPodAutoscalerConfig: {name: mine}}}, conditions: [Ready=True]}

ScaledJob:
- {name: deleted, want: Terminating/Deleting, metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}}
- {name: no status, want: Progressing/AwaitingOperator}
- {name: first write, want: Progressing/Reconciling, conditions: [Ready=Unknown, Active=Unknown, Paused=Unknown]}
- {name: a poll overwrote Ready on 2.11, want: Healthy/Polling, conditions: [Ready=Unknown, Active=False/ScalerNotActive, Paused=Unknown]}
- {name: the next poll corrects it from 2.16.1, want: Progressing/Reconciling, conditions: [Ready=Unknown, Active=True, Paused=False]}
- {name: active, want: Healthy/Ready, conditions: [Ready=True, Active=True]}
- {name: idle, want: Healthy/Idle, conditions: [Ready=True, Active=False]}
- {name: metricType, want: Failed/InvalidSpec, conditions: ["Ready=False/ScaledJobCheckFailed - Cannot set metricType in ScaledJob triggers"]}
- {name: bad triggers, want: Failed/InvalidSpec, conditions: ["Ready=False/ScaledJobCheckFailed - ScaledJob doesn't have correct triggers specification"]}
- {name: scaler not built, want: Degraded/CheckFailed, conditions: ["Ready=False/ScaledJobCheckFailed - Failed to ensure ScaledJob is correctly created"]}
- {name: source down, want: Degraded/TriggerFailing, conditions: [Ready=False/TriggerError]}
- {name: source down up to 2.18.1, want: Degraded/PartlyFailing, conditions: [Ready=Unknown/PartialTriggerError]}
- {name: quota, want: Degraded/JobCreateFailed, conditions: [Ready=False/KEDAJobCreateFailed]}
- {name: a reason from the future, want: Degraded/NotReady, conditions: [Ready=False/SomethingNew]}
- {name: paused, want: Paused/Paused, annotations: {paused: "true"}, status: {triggersTypes: old}, conditions: [Ready=True, Paused=True]}
- {name: pause not seen, want: Progressing/PausePending, annotations: {paused: "true"}, conditions: [Ready=True, Paused=False/ScaledJobUnpaused]}
- {name: resumed, want: Healthy/StalePausedCondition, annotations: {paused: "false"}, conditions: [Ready=True, Paused=True]}
- {name: a count is ignored, want: Healthy/Ready, annotations: {paused-replicas: two}, conditions: [Ready=True, Paused=False]}
- {name: trigger changed, want: Progressing/SpecNotObserved, spec: {triggers: [{type: cron}]}, status: {triggersTypes: redis}, conditions: [Ready=True]}

TriggerAuthentication:
- {name: deleted, want: Terminating/Deleting, metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}}
- {name: unused, want: Healthy/Exists}

CloudEventSource:
- {name: deleted, want: Terminating/Deleting, metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}}
- {name: nowhere to send, want: Failed/NoDestination, spec: {destination: {}}, conditions: [Active=Unknown]}
- {name: no status, want: Progressing/AwaitingOperator, spec: {destination: {http: {}}}}
- {name: before its first event, want: Healthy/DeliveryUnverified, spec: {destination: {azureEventGridTopic: {}}}, conditions: [Active=Unknown]}
- {name: after its first event, want: Healthy/DeliveryUnverified, spec: {destination: {http: {}}}, conditions: [Active=False/CloudEventSourceFailed]}

HTTPScaledObject:
- {name: deleted, want: Terminating/Deleting, metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}}
- {name: no status, want: Progressing/AwaitingOperator}
- {name: both metrics, want: Failed/BothScalingMetrics, spec: {scalingMetric: {concurrency: {}, requestRate: {}}}}
- {name: 0.6 works, want: Healthy/Ready, conditions: [Pending=Unknown/PendingCreation @1, Created=True/AppScaledObjectCreated @1, Ready=True/HTTPScaledObjectIsReady @1]}
- {name: 0.6 fails later, want: Degraded/NotReady, conditions: [Pending=Unknown @1, Ready=True/HTTPScaledObjectIsReady @1, Pending=Unknown @2, Error=False/ErrorCreatingAppScaledObject @2]}
- {name: 0.6 recovers, want: Healthy/Ready, conditions: [Ready=True/HTTPScaledObjectIsReady @1, Error=False @2, Pending=Unknown @3, Ready=True/HTTPScaledObjectIsReady @3]}
- {name: 0.8 between its two writes, want: Progressing/Reconciling, conditions: [Ready=Unknown/PendingCreation @1, Ready=True/AppScaledObjectCreated @1]}
- {name: 0.8 ends in an old error, want: Healthy/Ready, conditions: [Ready=Unknown @3, Ready=True/HTTPScaledObjectIsReady @3, Ready=False/ErrorCreatingAppScaledObject @2]}
- {name: 0.8 recovers within the second, want: Healthy/Ready, conditions: [Ready=Unknown @2, Ready=False @2, Ready=True/HTTPScaledObjectIsReady @2]}
- {name: 0.8 never worked, want: Degraded/NotReady, conditions: [Ready=Unknown @1, Ready=False/ErrorCreatingAppScaledObject @1]}
- {name: 0.8 cannot patch, want: Progressing/Reconciling, conditions: [Ready=Unknown/PendingCreation @2, Ready=True/HTTPScaledObjectIsReady @1]}
- {name: 0.12 fails, want: Degraded/NotReady, conditions: [Ready=False/CreateError]}
- name: 0.12 has not seen the edit that corrects it
  want: Progressing/SpecNotObserved
  metadata: {generation: 2}
  status: {conditions: [{type: Ready, status: "False", observedGeneration: 1}]}
- {name: undefaulted target and a named port, want: Healthy/Ready, spec: {scaleTargetRef: {name: w, service: s, portName: http}}, status: {targetWorkload: //w, targetService: "s:0"}, conditions: [Ready=True]}
- {name: workload changed, want: Progressing/SpecNotObserved, spec: {scaleTargetRef: {name: new}}, status: {targetWorkload: //old}, conditions: [Ready=True]}
- {name: port changed, want: Progressing/SpecNotObserved, spec: {scaleTargetRef: {service: s, port: 8080}}, status: {targetService: "s:80"}, conditions: [Ready=True]}

InterceptorRoute:
- {name: deleted, want: Terminating/Deleting, metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}}
- {name: no status, want: Progressing/AwaitingOperator}
- {name: edited, want: Progressing/SpecNotObserved, metadata: {generation: 2}, status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]}}
- {name: seen, want: Healthy/Ready, metadata: {generation: 2}, status: {conditions: [{type: Ready, status: "True", observedGeneration: 2}]}}
- {name: a failure from the future, want: Degraded/NotReady, conditions: [Ready=False]}
- {name: undecided, want: Progressing/Reconciling, conditions: [Ready=Unknown]}
