topics: {input: in}
policies:
  - name: default
    limits:
      - {rate: 1,000/s}
#> f:5:16: rate: "1" is not a rate. Write an amount per period, such as 100/s or 10MiB/min
#> f:5:18: "000/s" is not a setting of a limit. Inside { } a comma ends a value, so remove it from the number
