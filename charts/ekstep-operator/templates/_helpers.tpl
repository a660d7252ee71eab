{{/* The names are fixed, because a cluster has one operator, whose shards share their states. */}}
{{- define "ekstep.labels" -}}
app.kubernetes.io/name: ekstep-operator
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "ekstep.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: ekstep-operator
    namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{/* What the init container and the main one have in common. */}}
{{- define "ekstep.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
env:
  - { name: EKSTEP_CACHE_DIR, value: /cache/ekstep }
  # Compiling takes memory for each thread, and would start one for each core of the node.
  - { name: RAYON_NUM_THREADS, value: "2" }
  {{- with .Values.env }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
volumeMounts:
  - { name: cache, mountPath: /cache }
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}
