topics: {input: in}
policies:
  - name: default
    limits: [{rate: 1/s}]
    tenants: [“acme”]
#> f:3:3: there is no default policy. Exactly one policy must list no tenants and no plans
#> f:5:15: tenants: is in typographic quotes. Use ASCII quotes
