topics: {input: in}
policies:
  - name: default
    limits:
      - {rate: 5/s, Rate: 6/s}
#> f:5:21: "rate" is set twice. Remove one
