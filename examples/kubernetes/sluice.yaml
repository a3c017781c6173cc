name: orders-limiter
kafka:
  bootstrap.servers: kafka:9092
  num.stream.threads: 2 # One thread per CPU that the pod requests.
topics:
  input: orders # scaling.yaml assumes that this topic has 12 partitions.
tenant: key
policies:
  - name: default
    limits:
      - {rate: 100/s, burst: 200}
    max-backlog: 1GiB
