topics: {input: in}
policies:
  - name: default
    limits:
      - {rate: 5/s, default-cost: 1}
#> f:5:35: default-cost: only a cost from a header or a field can be missing. Remove it
