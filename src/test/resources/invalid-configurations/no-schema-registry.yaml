topics: {input: orders}
tenant: avro:/customer/id
policies: [{name: default, limits: [{rate: 5/s, cost: "protobuf:/tokens"}]}]
#> f:2:9: tenant: avro needs the payload's schema. Set `schema-registry`, such as `schema-registry: http://registry:8081`, at the top level, and restart
#> f:3:55: cost: protobuf needs the payload's schema. Set `schema-registry`, such as `schema-registry: http://registry:8081`, at the top level, and restart
