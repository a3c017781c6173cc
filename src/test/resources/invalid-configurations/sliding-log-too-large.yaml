topics: {input: in}
policies:
  - name: default
    limits:
      - {algorithm: sliding-log, rate: 1000000/h}
#> f:5:40: rate: sliding-log with a period over 1min allows an amount of at most 60000, but rate is 1000000/h. Use `algorithm: sliding-window`
