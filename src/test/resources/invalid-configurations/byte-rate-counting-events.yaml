topics: {input: in}
policies:
  - name: default
    limits:
      - {rate: 5MB/s, cost: events}
#> f:5:29: cost: the rate is in bytes. Remove the cost, or the rate's unit
