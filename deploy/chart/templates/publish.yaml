{{- define "kedahealth.publishRules" -}}
- apiGroups: [keda.sh]
  resources: [scaledobjects/status, scaledjobs/status]
  verbs: [patch]
- apiGroups: [keda.sh]
  resources: [scaledjobs]
  verbs: [get]
# These kinds have no room for a condition, so their record is an annotation.
- apiGroups: [keda.sh]
  resources: [triggerauthentications{{ if .cluster }}, clustertriggerauthentications{{ end }}]
  verbs: [get, patch]
- apiGroups: [http.keda.sh]
  resources: [httpscaledobjects]
  verbs: [get, patch]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
{{- end }}

{{- define "kedahealth.electionRules" -}}
# RBAC cannot limit a creation by name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "kedahealth.fullname" . }}]
  verbs: [get, update]
{{- end }}

{{- if and .Values.publish.enabled .Values.rbac.create }}
{{- $name := include "kedahealth.sharedName" . }}
{{- $account := include "kedahealth.serviceAccountName" . }}
{{- range .Values.namespaces | default (list "") }}
{{- $rules := include "kedahealth.publishRules" (dict "cluster" (empty .)) }}
{{ include "kedahealth.grant" (dict "root" $ "name" (printf "%s:publish" $name) "account" $account "namespace" . "rules" $rules) }}
{{- end }}
{{- $rules := include "kedahealth.electionRules" . }}
{{ include "kedahealth.grant" (dict "root" $ "name" (printf "%s:election" $name) "account" $account "namespace" .Release.Namespace "rules" $rules) }}
{{- end }}
