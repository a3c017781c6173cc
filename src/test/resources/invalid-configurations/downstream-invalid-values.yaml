topics: {input: orders}
downstream:
  consumer-group: orders-sluice
  max-lag: 30s
  adapt: {prometheus: "http://me:12/secret@prometheus", query: up, trip: 1}
policies:
  - {name: default, limits: [{rate: 1/s, per: endpoint}]}
#> f:3:19: consumer-group: "orders-sluice" is Sluice's own consumer group. Specify the group that reads the output
#> f:4:12: max-lag: "30s" must be a count of events, such as 20000, not a duration or a size
#> f:5:23: prometheus: is not a server's address. Write it like http://prometheus:9090, with no _ in the host, and a password percent-encoded
#> f:7:47: per: "endpoint" is not known. Specify the source, as in header:endpoint or json:/endpoint
