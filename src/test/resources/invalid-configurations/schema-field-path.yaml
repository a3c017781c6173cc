topics: {input: orders}
schema-registry: registry:8081
tenant: protobuf:customer.id
plan: avro
policies: [{name: default, limits: unlimited}]
#> f:3:9: tenant: "customer.id" is not a JSON Pointer, which starts with a slash. Try /customer/id
#> f:4:7: plan: "avro" should have the form avro:/field
