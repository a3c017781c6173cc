topics: {input: orders}
schema-registry: http://a:8081,http://b:8081
policies: [{name: default, limits: unlimited}]
#> f:2:18: schema-registry: takes one address. Use one registry instance, or a load balancer
