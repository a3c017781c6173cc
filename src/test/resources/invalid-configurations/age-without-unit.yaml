topics: {input: in}
policies:
  - name: default
    limits: [{rate: 1/s}]
    max-age: 60
#> f:5:14: max-age: "60" is not a duration. Write a number and a unit, such as 30s or 6h
