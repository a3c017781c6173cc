topics: {input: in}
policies:
  - name: default
    limits: [{rate: 1/s}]
    tenants: a, b
#> f:3:3: there is no default policy. Exactly one policy must list no tenants and no plans
#> f:5:14: tenants: "a, b" may be one name or several. Write a list: [a, b], or ["a, b"]
