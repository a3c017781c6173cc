topics: {input: in}
policies:
  - name: default
    limits: [{rate: 1/s}]
    tenants: [*-eu]
#> f:5:15: not valid YAML: * refers to an anchor that does not exist. Quote a value that starts with *
