topics: {input: in}
policies:
  - name: default
    limits:
      - {rate: 5/s, excess: drop}
#> f:5:21: "excess" is not a setting of a limit. It belongs in a policy, beside `limits`
