topics: {input: in}
policies: [{name: default, limits: unlimited}]
kafka: {bootstrap.server: "a:1"}
#> f:3:27: bootstrap.server: Kafka has no such setting. Did you mean "bootstrap.servers"?
