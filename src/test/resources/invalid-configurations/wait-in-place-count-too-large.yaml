topics: {input: in}
policies:
  - name: default
    limits: [{rate: 1/s}]
    wait-in-place: 5000000
#> f:5:20: wait-in-place: the count of events that wait in place must be between 1 and 100000, but is 5000000. For more, use a duration such as 10min, or unlimited
