# It has no address of its own, because Prometheus must scrape each replica.
apiVersion: v1
kind: Service
metadata:
  name: ekstep-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "ekstep.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: ekstep-operator
  ports:
    - { name: metrics, port: 8080, targetPort: metrics }
