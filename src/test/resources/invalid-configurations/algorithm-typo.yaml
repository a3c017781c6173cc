topics: {input: in}
policies:
  - name: default
    limits:
      - {rate: 1/s, algorithm: token-buckt}
#> f:5:32: algorithm: "token-buckt" is not known. Did you mean "token-bucket"?
