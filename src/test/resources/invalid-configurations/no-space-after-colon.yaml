topics: {input: in}
policies:
  - name: default
    limits:
      - {rate:100/s}
#> f:5:10: "rate:100/s" is not a setting of a limit. Put a space after the colon
