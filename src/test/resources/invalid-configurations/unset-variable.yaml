topics: {input: in}
policies:
  - name: default
    limits:
      - {rate: ${RATE}}
#> f:5:16: the variable RATE is not set. Set it, or write ${RATE:-default}
