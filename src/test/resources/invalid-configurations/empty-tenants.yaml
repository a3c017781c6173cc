topics: {input: in}
policies:
  - name: default
    limits: [{rate: 1/s}]
    tenants:
#> f:3:3: there is no default policy. Exactly one policy must list no tenants and no plans
#> f:5:13: tenants: has no value. Set a value, or remove the setting
