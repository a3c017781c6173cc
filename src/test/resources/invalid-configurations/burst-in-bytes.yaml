topics: {input: in}
policies:
  - name: default
    limits:
      - {rate: 5/s, burst: 1MB}
#> f:5:28: burst: "1MB" is in bytes, but the limit counts events. Use the same unit for rate and burst
