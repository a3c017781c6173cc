topics: {input: in}
policies: [{name: default, limits: unlimited}]
state-dir: "C:\sluice"
#> f:3:16: not valid YAML: found unknown escape character s(115). Put a value with backslashes in single quotes
