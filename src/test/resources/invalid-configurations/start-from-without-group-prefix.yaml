topics: {input: in}
start-from: billing
policies: [{name: default, limits: unlimited}]
#> f:2:13: start-from: "billing" should be earliest, latest or group:NAME
