topics: {input: in}
policies: [{name: default, limits: unlimited}]
kafka:
	client.id: x
#> f:4:1: not valid YAML: found character '\t(TAB)' that cannot start any token. (Do not use \t(TAB) for indentation). Indent with spaces
