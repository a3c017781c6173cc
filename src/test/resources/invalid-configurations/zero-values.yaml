topics: {input: in}
policies:
  - name: default
    limits: [{rate: 0/s}]
    max-backlog: 0
    max-age: 0s
#> f:4:21: rate: the amount of a rate must be above 0, but is 0. To admit no events, use `limits: blocked`
#> f:5:18: max-backlog: the maximum backlog must be at least 1, but is 0 events. To queue no events, use `excess: reject`
#> f:6:14: max-age: the maximum age must be at least 1ms, but is 0ms. To queue no events, use `excess: reject`
