apiVersion: v1
kind: Service
metadata:
  name: sluice
spec:
  clusterIP: None
  # Keeps the console reachable during a Kafka outage, when no pod is ready.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: sluice
  ports:
    - {name: http, port: 8080, targetPort: http}
