healthCheckExprs:
- apiVersion: keda.sh/v1alpha1
  kind: ScaledObject
  failed: |-
    !has(metadata.deletionTimestamp) && [metadata.?annotations].all(a, a[?'kedahealth/unverified'].orValue('') != 'pass' && (
      [?a[?'autoscaling.keda.sh/paused-replicas']].exists(n, !n.matches('^[+-]?0*[0-9]{1,10}$') || int(n) < 0 || int(n) > 2147483647) ||
      ['Failed', a[?'kedahealth/degraded'].orValue('') == 'fail' ? 'Degraded' : '', // kedahealth --verified
    ].exists(s, status.conditions.exists(c, [?c.?reason] == ['%s/%d/%s'.format([s, metadata.generation, metadata.uid])]))))
  current: |-
    !has(metadata.deletionTimestamp) && [metadata.?annotations].all(a, a[?'kedahealth/unverified'].orValue('') == 'pass' || [
      a[?'kedahealth/degraded'].orValue('') == 'pass' ? 'Degraded' : '',
      ['', '-replicas'].exists(k, a[?'autoscaling.keda.sh/paused' + k].orValue('false') != 'false') ? 'Paused' : '',
      status.conditions.exists(c, c.type + '=' + c.status in ['Ready=False', 'Ready=Unknown', 'Fallback=True']) ? '' : 'Healthy',
    ].exists(s, status.conditions.exists(c, [?c.?reason] == ['%s/%d/%s'.format([s, metadata.generation, metadata.uid])])))
- apiVersion: keda.sh/v1alpha1
  kind: ScaledJob
  failed: |-
    !has(metadata.deletionTimestamp) && [metadata.?annotations].all(a, a[?'kedahealth/unverified'].orValue('') != 'pass' && [
      'Failed', a[?'kedahealth/degraded'].orValue('') == 'fail' ? 'Degraded' : '', // kedahealth --verified
    ].exists(s, status.conditions.exists(c, [?c.?reason] == ['%s/%d/%s'.format([s, metadata.generation, metadata.uid])])))
  current: |-
    !has(metadata.deletionTimestamp) && [metadata.?annotations].all(a, a[?'kedahealth/unverified'].orValue('') == 'pass' || [
      a[?'kedahealth/degraded'].orValue('') == 'pass' ? 'Degraded' : '',
      a[?'autoscaling.keda.sh/paused'].orValue('false') in ['false', 'False', 'FALSE', 'f', 'F', '0'] ? '' : 'Paused',
      status.conditions.exists(c, c.type + '=' + c.status == 'Ready=False'
        || c.type + '=' + c.status + '/' + c.?reason.orValue('') == 'Ready=Unknown/PartialTriggerError') ? '' : 'Healthy',
    ].exists(s, status.conditions.exists(c, [?c.?reason] == ['%s/%d/%s'.format([s, metadata.generation, metadata.uid])])))
- apiVersion: keda.sh/v1alpha1
  kind: TriggerAuthentication
  failed: |-
    !has(metadata.deletionTimestamp) && [metadata.?annotations].all(a, a[?'kedahealth/unverified'].orValue('') != 'pass' && [
      'Failed', a[?'kedahealth/degraded'].orValue('') == 'fail' ? 'Degraded' : '', // kedahealth --verified
    ].exists(s, a[?'kedahealth/verified'].orValue('') == '%s/%d/%s'.format([s, metadata.generation, metadata.uid])))
  current: |-
    !has(metadata.deletionTimestamp) && [metadata.?annotations].all(a, a[?'kedahealth/unverified'].orValue('') == 'pass' || [
      a[?'kedahealth/degraded'].orValue('') == 'pass' ? 'Degraded' : '',
      'Healthy',
    ].exists(s, a[?'kedahealth/verified'].orValue('') == '%s/%d/%s'.format([s, metadata.generation, metadata.uid])))
- apiVersion: keda.sh/v1alpha1
  kind: ClusterTriggerAuthentication
  failed: |-
    !has(metadata.deletionTimestamp) && [metadata.?annotations].all(a, a[?'kedahealth/unverified'].orValue('') != 'pass' && [
      'Failed', a[?'kedahealth/degraded'].orValue('') == 'fail' ? 'Degraded' : '', // kedahealth --verified
    ].exists(s, a[?'kedahealth/verified'].orValue('') == '%s/%d/%s'.format([s, metadata.generation, metadata.uid])))
  current: |-
    !has(metadata.deletionTimestamp) && [metadata.?annotations].all(a, a[?'kedahealth/unverified'].orValue('') == 'pass' || [
      a[?'kedahealth/degraded'].orValue('') == 'pass' ? 'Degraded' : '',
      'Healthy',
    ].exists(s, a[?'kedahealth/verified'].orValue('') == '%s/%d/%s'.format([s, metadata.generation, metadata.uid])))
- apiVersion: eventing.keda.sh/v1alpha1
  kind: CloudEventSource
  inProgress: has(metadata.deletionTimestamp) // kedahealth
  failed: |-
    // NoDestination (Failed): The spec names nowhere to send events. KEDA admits that and leaves Active=Unknown.
    spec.?destination.orValue({}) == {} ? true :

    // Every later rule gives the same answer.
    false
  current: |-
    // Each condition is listed as "Type", "Type=Status" and "Type=Status/Reason".
    [status.?conditions[?0].hasValue() ? status.conditions : []].all(list,
    [list.map(c, '%s=%s/%s'.format(['type', 'status', 'reason'].map(key, c[?key].orValue(''))))].all(names,
    [names + names.map(n, n.split('/')[0]) + names.map(n, n.split('=')[0])].all(conditions,

    // AwaitingOperator (Progressing): No operator has written a status. It stays so while the operator is down or
    // does not watch the object.
    !(status.?conditions[?0].hasValue() && 'Active' in conditions) ? false :

    // DeliveryUnverified (Healthy): The operator has seen the source. Active cannot block: from 2.16 a working
    // source shows Unknown, then False.
    true)))
- apiVersion: eventing.keda.sh/v1alpha1
  kind: ClusterCloudEventSource
  inProgress: has(metadata.deletionTimestamp) // kedahealth
  failed: |-
    // NoDestination (Failed): The spec names nowhere to send events. KEDA admits that and leaves Active=Unknown.
    spec.?destination.orValue({}) == {} ? true :

    // Every later rule gives the same answer.
    false
  current: |-
    // Each condition is listed as "Type", "Type=Status" and "Type=Status/Reason".
    [status.?conditions[?0].hasValue() ? status.conditions : []].all(list,
    [list.map(c, '%s=%s/%s'.format(['type', 'status', 'reason'].map(key, c[?key].orValue(''))))].all(names,
    [names + names.map(n, n.split('/')[0]) + names.map(n, n.split('=')[0])].all(conditions,

    // AwaitingOperator (Progressing): No operator has written a status. It stays so while the operator is down or
    // does not watch the object.
    !(status.?conditions[?0].hasValue() && 'Active' in conditions) ? false :

    // DeliveryUnverified (Healthy): The operator has seen the source. Active cannot block: from 2.16 a working
    // source shows Unknown, then False.
    true)))
- apiVersion: http.keda.sh/v1alpha1
  kind: HTTPScaledObject
  failed: |-
    !has(metadata.deletionTimestamp) && [metadata.?annotations].all(a, a[?'kedahealth/unverified'].orValue('') != 'pass' && [
      'Failed', a[?'kedahealth/degraded'].orValue('') == 'fail' ? 'Degraded' : '', // kedahealth --verified
    ].exists(s, a[?'kedahealth/verified'].orValue('') == '%s/%d/%s'.format([s, metadata.generation, metadata.uid])))
  current: |-
    !has(metadata.deletionTimestamp) && [metadata.?annotations].all(a, a[?'kedahealth/unverified'].orValue('') == 'pass' || [
      a[?'kedahealth/degraded'].orValue('') == 'pass' ? 'Degraded' : '',
      ['', '-replicas'].exists(k, a[?'autoscaling.keda.sh/paused' + k].orValue('false') != 'false') ? 'Paused' : '',
      a[?'kedahealth/verified'].orValue('').startsWith('Healthy')
        && status.conditions.exists(c, c.type + '=' + c.status == 'Ready=True') ? 'Healthy' : '',
    ].exists(s, a[?'kedahealth/verified'].orValue('') == '%s/%d/%s'.format([s, metadata.generation, metadata.uid])))
- apiVersion: http.keda.sh/v1beta1
  kind: InterceptorRoute
  inProgress: has(metadata.deletionTimestamp) // kedahealth
  failed: |-
    // AwaitingOperator (Progressing): No operator has written a status. It stays so while the operator is down or
    // does not watch the object.
    !status.?conditions[?0].hasValue() ? false :

    // SpecNotObserved (Progressing): The condition's observedGeneration is not the object's generation.
    status.conditions.exists(c,
      [?c.?observedGeneration].exists(seen, !(seen in [null, metadata.?generation.orValue(seen)])))
    ? false :

    // Each condition is listed as "Type", "Type=Status" and "Type=Status/Reason".
    [status.?conditions[?0].hasValue() ? status.conditions : []].all(list,
    [list.map(c, '%s=%s/%s'.format(['type', 'status', 'reason'].map(key, c[?key].orValue(''))))].all(names,
    [names + names.map(n, n.split('/')[0]) + names.map(n, n.split('=')[0])].all(conditions,

    // NotReady (Degraded): Ready=False for any other reason, known or not, so that a newer release fails safe.
    'Ready=False' in conditions ? metadata.?annotations[?'kedahealth/degraded'].orValue('') == 'fail' :

    // Every later rule gives the same answer.
    false)))
  current: |-
    // AwaitingOperator (Progressing): No operator has written a status. It stays so while the operator is down or
    // does not watch the object.
    !status.?conditions[?0].hasValue() ? false :

    // SpecNotObserved (Progressing): The condition's observedGeneration is not the object's generation.
    status.conditions.exists(c,
      [?c.?observedGeneration].exists(seen, !(seen in [null, metadata.?generation.orValue(seen)])))
    ? false :

    // Each condition is listed as "Type", "Type=Status" and "Type=Status/Reason".
    [status.?conditions[?0].hasValue() ? status.conditions : []].all(list,
    [list.map(c, '%s=%s/%s'.format(['type', 'status', 'reason'].map(key, c[?key].orValue(''))))].all(names,
    [names + names.map(n, n.split('/')[0]) + names.map(n, n.split('=')[0])].all(conditions,

    // NotReady (Degraded): Ready=False for any other reason, known or not, so that a newer release fails safe.
    'Ready=False' in conditions ? metadata.?annotations[?'kedahealth/degraded'].orValue('') == 'pass' :

    // Reconciling (Progressing): The operator has begun, and Ready is not True or False yet.
    !('Ready=True' in conditions) ? false :

    // Ready (Healthy): Ready=True. The add-on checks nothing before it says so.
    true)))
