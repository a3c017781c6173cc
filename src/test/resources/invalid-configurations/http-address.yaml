topics: {input: in}
policies: [{name: default, limits: unlimited}]
http: ":99999"
#> f:3:7: http: ":99999" is not an address. Write 127.0.0.1:8080, 0.0.0.0:8080 or off
