topics: {input: in}
policies:
  - name: default
    limits:
      - {algorithm: sliding-window, rate: 0.5/s}
#> f:5:43: rate: sliding-window requires an integer amount, but rate is 0.5/s. Use a longer period, such as 1/2s for 0.5/s
