apiVersion: v1
kind: ServiceAccount
metadata:
  name: ekstep-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "ekstep.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.serviceAccount.annotations | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ekstep-operator
  labels: {{- include "ekstep.labels" . | nindent 4 }}
rules:
  - { apiGroups: [ekstep.dev], resources: [accounts], verbs: [get, list, watch] }
  # The patch adds and removes the finalizer.
  - { apiGroups: [ekstep.dev], resources: [stacks], verbs: [get, list, watch, patch] }
  - { apiGroups: [ekstep.dev], resources: [stacks/status], verbs: [update] }
  - { apiGroups: [events.k8s.io], resources: [events], verbs: [create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ekstep-operator
  labels: {{- include "ekstep.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ekstep-operator }
{{ include "ekstep.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ekstep-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "ekstep.labels" . | nindent 4 }}
rules:
  # These hold the states.
  - { apiGroups: [""], resources: [secrets], verbs: [get, list, create, update, delete] }
  # RBAC cannot narrow a create by name.
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create] }
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames:
      - ekstep-operator
      {{- range .Values.shards }}
      - ekstep-operator-{{ . }}
      {{- end }}
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ekstep-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "ekstep.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: ekstep-operator }
{{ include "ekstep.subjects" . }}
