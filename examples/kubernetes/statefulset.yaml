apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: sluice
spec:
  # `replicas` is omitted, because each `kubectl apply` would overwrite the autoscaler's value.
  serviceName: sluice
  podManagementPolicy: Parallel
  # A restarted pod regains its partitions after about a minute. A rolling update waits for that.
  minReadySeconds: 90
  # Deleting a volume loses no data: the state is restored from the changelog topics.
  persistentVolumeClaimRetentionPolicy:
    whenScaled: Delete
  selector:
    matchLabels:
      app.kubernetes.io/name: sluice
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sluice
    spec:
      automountServiceAccountToken: false
      # Service links would inject KAFKA_* and SLUICE_* variables, which Sluice reads as settings.
      enableServiceLinks: false
      # Sluice takes up to 20 s to commit and leave the consumer group.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      # Spread pods over nodes, so that one node failure does not take down a task and its standby.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: sluice
      containers:
        - name: sluice
          image: sluice
          args: [run]
          env:
            - {name: SLUICE_CONFIG, value: /etc/sluice/sluice.yaml}
            # A subdirectory, because Kafka Streams sets the state directory's permissions and root
            # owns the mount point.
            - {name: SLUICE_STATE_DIR, value: /var/lib/sluice/state}
            - {name: SLUICE_HTTP, value: "0.0.0.0:8080"}
            - {name: SLUICE_HTTP_TOKEN_FILE, value: /run/sluice/token}
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            # Advertise the pod IP explicitly: a broker outside the cluster sees the node's address.
            - {name: SLUICE_HTTP_ADVERTISE, value: "$(POD_IP):8080"}
            # The process needs about 600 MB of memory in addition to its heap.
            - {name: JAVA_OPTS, value: -Xmx1g}
          ports:
            - {name: http, containerPort: 8080}
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 2Gi}
          # Covers only JVM startup: /health/live succeeds as long as state restoration makes progress.
          startupProbe:
            httpGet: {path: /health/live, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /health/live, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /health/ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: state, mountPath: /var/lib/sluice}
            - {name: config, mountPath: /etc/sluice, readOnly: true}
            - {name: token, mountPath: /run/sluice, readOnly: true}
            # RocksDB and the compression codecs extract their native libraries here.
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: sluice}
        - name: token
          secret: {secretName: sluice-token}
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          # Twice the pod's share of the total backlog, to include its standby replicas.
          requests: {storage: 20Gi}
