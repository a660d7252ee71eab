# What the operator needs for `valuesFrom` and `outputsSecret`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ekstep-operator-values
  labels: {{- include "ekstep.labels" . | nindent 4 }}
rules:
  - { apiGroups: [""], resources: [configmaps], verbs: [get] }
  - { apiGroups: [""], resources: [secrets], verbs: [get, create, update] }
{{- range .Values.tenantNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ eq . "*" | ternary "ClusterRoleBinding" "RoleBinding" }}
metadata:
  name: ekstep-operator-values
  {{- if ne . "*" }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "ekstep.labels" $ | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ekstep-operator-values }
{{ include "ekstep.subjects" $ }}
{{- end }}
---
# For you to bind to a tenant. It is not aggregated into `edit`, because it gives the Account's role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ekstep-stack-editor
  labels: {{- include "ekstep.labels" . | nindent 4 }}
rules:
  - apiGroups: [ekstep.dev]
    resources: [stacks]
    verbs: [get, list, watch, create, update, patch, delete]
  - { apiGroups: ["", events.k8s.io], resources: [events], verbs: [get, list, watch] }
