{{- range $shard := prepend .Values.shards "" }}
{{- $name := printf "ekstep-operator-%s" $shard | trimSuffix "-" }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "ekstep.labels" $ | nindent 4 }}
spec:
  replicas: {{ $.Values.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: ekstep-operator
      app.kubernetes.io/instance: {{ $name }}
  template:
    metadata:
      labels: {{- include "ekstep.labels" $ | nindent 8 }}
        app.kubernetes.io/instance: {{ $name }}
      annotations: {{- toYaml $.Values.podAnnotations | nindent 8 }}
    spec:
      serviceAccountName: ekstep-operator
      imagePullSecrets: {{- toYaml $.Values.image.pullSecrets | nindent 8 }}
      priorityClassName: {{ $.Values.priorityClassName | quote }}
      nodeSelector: {{- toYaml $.Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml $.Values.tolerations | nindent 8 }}
      affinity: {{- toYaml $.Values.affinity | nindent 8 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/instance: {{ $name }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      volumes:
        - { name: cache, emptyDir: {} }
      initContainers:
        - name: compile
          args: [compile]
          {{- include "ekstep.container" $ | nindent 10 }}
          resources: {{- toYaml $.Values.compileResources | nindent 12 }}
      containers:
        - name: operator
          args:
            - run
            - --listen={{ $.Values.listen }}:8080
            {{- with $shard }}
            - --shard={{ . }}
            {{- end }}
            {{- range $.Values.args }}
            - {{ quote . }}
            {{- end }}
          {{- include "ekstep.container" $ | nindent 10 }}
          resources: {{- toYaml $.Values.resources | nindent 12 }}
          ports:
            - { name: metrics, containerPort: 8080 }
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 5
{{- end }}
