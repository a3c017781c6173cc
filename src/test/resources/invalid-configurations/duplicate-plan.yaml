topics: {input: in}
plan: header:plan
policies:
  - {name: a, plans: [gold, "silver*"], limits: unlimited}
  - {name: b, plans: gold, limits: unlimited}
  - {name: default, limits: blocked}
#> f:4:29: plans: plans are matched exactly, so the pattern "silver*" is not supported. List each plan
#> f:5:5: "gold" is listed by policies "a" and "b". Remove it from one
