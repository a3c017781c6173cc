topics: {input: in}
policies: [{name: default, limits: unlimited}]
kafka:
  bootstrap.servers: localhost
  security.protocol: SASL
  num.stream.threads: two
#> f:4:22: bootstrap.servers: takes host:port, or a comma-separated list of host:port
#> f:5:22: security.protocol: Invalid value SASL for configuration security.protocol: String must be one of (case insensitive): SASL_SSL, PLAINTEXT, SSL, SASL_PLAINTEXT
#> f:6:23: num.stream.threads: Invalid value two for configuration num.stream.threads: Not a number of type INT
