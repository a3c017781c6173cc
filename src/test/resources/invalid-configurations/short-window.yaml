topics: {input: in}
policies:
  - name: default
    limits:
      - {algorithm: fixed-window, rate: 5/100ms}
#> f:5:41: rate: fixed-window requires a period of at least 1s, but rate is 5/100ms. For an even rate, use `algorithm: leaky-bucket`
