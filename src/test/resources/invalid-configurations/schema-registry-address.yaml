topics: {input: orders}
schema-registry: https://me:se/cret@registry:8081
schema-registry-login: secret
policies: [{name: default, limits: unlimited}]
#> f:2:18: schema-registry: is not a server's address. Write it like http://registry:8081, with no _ in the host, and a password percent-encoded
#> f:3:24: schema-registry-login: should have the form USER:PASSWORD, or KEY:SECRET
