topics: {input: in}
policies: [{name: default, limits: unlimited}]
kafka: {processing.guarantee: at_least_once}
#> f:3:31: processing.guarantee: Sluice runs exactly-once, which needs exactly_once_v2. Remove the setting
