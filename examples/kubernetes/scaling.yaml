apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: sluice
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: sluice}
  # Never scale to 0: backlogs must keep draining while the input lag is 0. The second replica
  # hosts the standby tasks.
  minReplicaCount: 2
  # 12 partitions (fixed at the first start) / 2 stream threads per pod. More pods would get no tasks.
  maxReplicaCount: 6
  triggers:
    # Scale on input lag only. Backlogs drain at their rate limits, however many pods there are.
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090
        # Every pod reports the lag of the entire topic. The 2-minute minimum filters out rebalances.
        # The second factor is 0 during `sluice drain`, because more pods do not reduce that lag.
        query: >-
          sum(min by (topic) (min_over_time(sluice_input_lag_events{deployment="orders-limiter"}[2m])))
          * (1 - max(sluice_intake_stopped{deployment="orders-limiter"}))
        # Target lag per pod. It is far above a healthy pod's lag, which is one commit interval
        # (100 ms) of events, plus 1 per idle partition that ends in a transaction marker.
        threshold: "100000"
        # If the query returns no value, keep the current replica count.
        ignoreNullValues: "false"
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Scale up slowly, because a new pod gets active tasks only after it has restored their state.
        scaleUp:
          policies:
            - {type: Pods, value: 2, periodSeconds: 300}
        # Lag is also near 0 when the pods are almost saturated, so remove one pod at a time, slowly.
        scaleDown:
          stabilizationWindowSeconds: 1800
          policies:
            - {type: Pods, value: 1, periodSeconds: 900}
