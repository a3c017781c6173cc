topics: {input: in}
policies: [{name: default, limits: unlimited}]
kafka:
  ssl.key.password: "hunter2" x
#> f:4:31: not valid YAML: expected <block end>, but found '<scalar>'. Check the indentation, and quote a value that starts with * or { or contains ": "
