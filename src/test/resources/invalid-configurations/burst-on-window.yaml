topics: {input: in}
policies:
  - name: default
    limits:
      - {algorithm: fixed-window, rate: 5/s, burst: 10}
#> f:5:53: burst: applies only to token-bucket, not to fixed-window. Remove it
