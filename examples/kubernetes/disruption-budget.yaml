apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sluice
spec:
  # Each partition has one standby replica. If the active task and its standby are both evicted,
  # the partition's tenants are delayed until its state is restored from the changelog.
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: sluice
