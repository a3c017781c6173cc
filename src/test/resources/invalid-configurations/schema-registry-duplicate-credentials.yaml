topics: {input: orders}
schema-registry: https://me:secret@registry
schema-registry-login: me:secret
policies: [{name: default, limits: unlimited}]
#> f:3:24: schema-registry-login: the address in `schema-registry` also contains credentials. Remove one
