topics: {input: in}
policies: [{name: default, limits: unlimited}]
downstream:
  rate: 100/s
  adapt: {min: 1/s, prometheus: "p:9090", query: up, low: 0.7, high: 0.3, trip: 90%}
#> f:5:70: high: low must be below high and both must be finite, but low is 0.7 and high is 0.3
#> f:5:81: trip: "90%" is not a plain number. Write it as the query returns it, such as 0.7
