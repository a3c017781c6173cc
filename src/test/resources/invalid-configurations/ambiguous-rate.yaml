topics: {input: in}
policies:
  - name: default
    limits:
      - {rate: 1000/min}
#> f:5:16: rate: 1000/min is ambiguous. For at most 1000 in any 1min, add `algorithm: sliding-window`. For 1000 at once and then that rate, so up to twice as much in one period, add `burst: 1000`
