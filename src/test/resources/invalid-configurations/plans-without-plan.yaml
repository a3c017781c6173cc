topics: {input: in}
policies:
  - {name: gold, plans: [gold], limits: unlimited}
  - {name: default, limits: blocked}
#> f:3:25: plans: no plan source is configured. Set `plan`, such as `plan: header:plan`, at the top level, and restart
