topics: {input: in}
policies:
  - {name: a, limits: blocked}
  - {name: a, limits: 100/s}
  - {name: b, tenants: [x], limits: []}
  - {tenants: [x], limits: unlimited}
#> f:4:5: two policies are named "a". Rename one
#> f:4:5: policies "a" and "a" both list no tenants or plans, but only the default policy may omit both
#> f:4:23: limits: "100/s" is not unlimited, blocked or a list such as [{rate: 100/s}]
#> f:5:37: limits: the list of limits is empty. For no limit, use `limits: unlimited`
#> f:6:5: a policy needs a name, such as `name: default`
#> f:6:5: "x" is listed by policies "b" and "number 4". Remove it from one
