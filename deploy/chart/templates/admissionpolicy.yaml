{{- if and .Values.publish.enabled .Values.publish.admissionPolicy }}
{{- if semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version }}
{{- fail "publish.admissionPolicy needs Kubernetes 1.30. Set it to false to let the service patch authentications unchecked" }}
{{- end }}
{{- $name := printf "%s.%s" (include "kedahealth.fullname" .) .Release.Namespace }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "kedahealth.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [keda.sh, http.keda.sh]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [triggerauthentications, clustertriggerauthentications, httpscaledobjects]
  matchConditions:
    - name: written-by-kedahealth
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ include "kedahealth.serviceAccountName" . }}"
  variables:
    - name: record
      expression: '["kedahealth/verified", "kedahealth/verified-message"]'
    - name: before
      expression: oldObject.metadata.?annotations.orValue({})
    - name: after
      expression: object.metadata.?annotations.orValue({})
  validations:
    - expression: object.?spec == oldObject.?spec
      message: kedahealth may not change a spec
    - expression: >-
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
      message: kedahealth may not change labels, finalizers or owners
    - expression: >-
        [variables.before, variables.after].all(annotations, annotations.all(key,
          key in variables.record || variables.before[?key] == variables.after[?key]))
      message: kedahealth may change no annotation but those of its record
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "kedahealth.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
