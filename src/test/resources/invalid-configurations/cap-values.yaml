topics: {input: in}
policies: [{name: default, limits: unlimited}]
downstream:
  rate: 100/min
  consumer-group: g
  max-lag: 10MB
  target-lag: 5
  adapt: {min: 200/s, target-lag: 2000}
#> f:4:9: rate: 100/min does not specify how much may pass at once. Add a `burst`, such as 1 for an even rate
#> f:6:12: max-lag: "10MB" must be a count of events, such as 20000, not a duration or a size
#> f:7:3: "target-lag" is not a setting of downstream. It belongs under `adapt`, in `downstream`
#> f:8:16: min: the minimum 200/s is above the cap's rate, 100/min
