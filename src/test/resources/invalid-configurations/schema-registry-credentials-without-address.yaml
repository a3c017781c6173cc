topics: {input: orders}
schema-registry-login: me:secret
policies: [{name: default, limits: unlimited}]
#> f:2:24: schema-registry-login: no registry is configured. Set `schema-registry`, or remove this setting
