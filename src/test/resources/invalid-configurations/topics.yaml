topics: {input: [a, b], output: b, retry: "no good", dead-letter: a}
policies: [{name: default, limits: unlimited}]
#> f:1:17: input: several inputs need a `name` for the deployment. Add one
#> f:1:33: output: "b" is also the input topic. Use a different topic
#> f:1:43: retry: "no good" is not a legal name. Use up to 249 letters, digits, '.', '_' and '-'
#> f:1:67: dead-letter: "a" is also the input topic. Use a different topic
