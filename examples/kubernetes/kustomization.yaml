# Read topology-docs/installing.md#kubernetes, then run: kubectl apply -k examples/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - statefulset.yaml
  - service.yaml
  - disruption-budget.yaml
  # pod-monitor.yaml requires the Prometheus Operator, and scaling.yaml requires KEDA.
  # If you remove scaling.yaml, set `replicas` in statefulset.yaml.
  - pod-monitor.yaml
  - scaling.yaml

# The ConfigMap's name includes a hash of sluice.yaml, so editing that file triggers a rolling restart.
configMapGenerator:
  - name: sluice
    files: [sluice.yaml]

images:
  - name: sluice
    newName: sluice # The repository of the image built from src/docker/Dockerfile.
    newTag: 0.1.0-SNAPSHOT
