topics: {input: in}
policies:
  - name: default
    weight: 0
    max-attempts: 0
    limits: [{rate: 1/s, per: "header:a"}, {rate: 1/s, per: "json:/b"}]
#> f:4:13: weight: weight must be between 0.01 and 10000, but is 0.0
#> f:5:19: max-attempts: the maximum number of attempts includes the first delivery and must be between 1 and 1000000000, but is 0
#> f:6:13: limits: the limits of a policy must use the same per, but they use header:a and json:/b. Ordering by both would let one subkey block another
