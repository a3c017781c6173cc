topics: {input: in}
policies: [{name: default, limits: unlimited}]
downstream:
  warm-up: 30s
  max-lag: 100
  adapt: {min: 200/s, low: 0.3, prometheus: "ftp://user:secret@host"}
#> f:4:12: warm-up: requires a cap. Add a `rate`, such as 5000/s
#> f:5:12: max-lag: requires `consumer-group` under `downstream`, the group whose lag is measured
#> f:6:16: min: is the minimum rate of an adaptive cap. Add the maximum as `rate`, under `downstream`
#> f:6:28: low: `low` and `high` must be set together
#> f:6:45: prometheus: `prometheus` and `query` must be set together
#> f:6:45: prometheus: is not a server's address. Write it like http://prometheus:9090, with no _ in the host, and a password percent-encoded
