apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: sluice
spec:
  # Sets the label job="sluice", which monitoring/alerts.yml selects on.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: sluice
  podMetricsEndpoints:
    - port: http
      interval: 15s
      authorization:
        credentials: {name: sluice-token, key: token}
