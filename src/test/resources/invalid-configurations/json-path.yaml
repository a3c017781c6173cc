topics: {input: in}
policies:
  - name: default
    limits:
      - {rate: 5/s, cost: "json:$.usage.tokens"}
#> f:5:27: cost: "$.usage.tokens" is not a JSON Pointer, which starts with a slash. Try /usage/tokens
