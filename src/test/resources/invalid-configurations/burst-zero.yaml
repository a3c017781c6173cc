topics: {input: in}
policies:
  - name: default
    limits:
      - {rate: 5/s, burst: 0}
#> f:5:28: burst: burst must be between 1 and 10^15, but is 0. The burst is the bucket's total capacity. For no burst, use `algorithm: leaky-bucket`
