topics: {input: in}
policies: [{name: default, limits: unlimited}]
tennant: key
#> f:3:1: "tennant" is not a setting of the top level. Did you mean "tenant"?
