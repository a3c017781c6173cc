# The demo's configuration. docker-compose.yml runs Sluice with it too.
topics:
  input: demo

downstream:
  rate: 1000/s
  consumer-group: demo-consumer
  max-lag: 5000
  adapt: {min: 150/s, target-lag: 400}

policies:
  - name: standard
    tenants: [bursty]
    limits:
      - {rate: 100/s}
  - name: large
    tenants: [flood]
    limits:
      - {rate: 500/s}
  - name: paced
    tenants: [paced]
    limits:
      - {algorithm: leaky-bucket, rate: 20/s}
    wait-in-place: 100
  - name: default
    limits:
      - {rate: 50/s}
