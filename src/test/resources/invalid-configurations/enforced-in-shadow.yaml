topics: {input: in}
policies:
  - {name: default, mode: shadow, limits: [{rate: 1/s, mode: enforce}]}
#> f:3:62: mode: the entire policy is in shadow mode. Move `mode: shadow` to the limits that must not be enforced
