# Runs Kafka, Sluice, the demo load generator, Prometheus and Grafana: docker compose up --build
name: sluice

x-sluice-build: &sluice-build
  context: .
  dockerfile: src/docker/Dockerfile

services:
  kafka:
    image: apache/kafka:4.4.0
    ports:
      - "127.0.0.1:9092:9092"
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://localhost:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    # The health check also creates the input topic, because Sluice never creates its input topic.
    healthcheck:
      test: >-
        /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092
        --create --if-not-exists --topic demo --partitions 4
      interval: 10s
      timeout: 30s
      retries: 10

  # Generates the HTTP bearer token on the first start. To read it: docker compose logs token
  token:
    build: *sluice-build
    user: root
    entrypoint:
      - bash
      - -c
      - >-
        [ -s /run/sluice/token ] || od -An -N16 -tx1 /dev/urandom | tr -d ' ' >/run/sluice/token;
        cat /run/sluice/token
    command: []
    volumes:
      - token:/run/sluice

  sluice:
    build: *sluice-build
    command: run --config /etc/sluice/demo.yaml --bootstrap-server kafka:19092
    depends_on:
      kafka: {condition: service_healthy}
      token: {condition: service_completed_successfully}
    environment:
      SLUICE_HTTP_TOKEN_FILE: /run/sluice/token
    ports:
      - "127.0.0.1:8080:8080"
    volumes:
      - ./src/main/resources/dev/sluice/app/demo/demo.yaml:/etc/sluice/demo.yaml:ro
      - token:/run/sluice:ro
    stop_grace_period: 30s
    # Uses bash's /dev/tcp, because the image is not guaranteed to contain curl or wget.
    healthcheck:
      test:
        - CMD
        - bash
        - -c
        - >-
          exec 3<>/dev/tcp/127.0.0.1/8080 &&
          printf 'GET /health/ready HTTP/1.0\r\n\r\n' >&3 && grep -q ' 200 ' <&3
      interval: 3s
      retries: 30

  traffic:
    build: *sluice-build
    command: demo --traffic-to kafka:19092
    depends_on:
      sluice: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    depends_on:
      token: {condition: service_completed_successfully}
    ports:
      - "127.0.0.1:9090:9090"
    volumes:
      - ./monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - token:/run/sluice:ro

  grafana:
    image: grafana/grafana:12.1.0
    ports:
      - "127.0.0.1:3000:3000"
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/sluice.json
    volumes:
      - ./monitoring/grafana:/etc/grafana/provisioning:ro

volumes:
  token:
