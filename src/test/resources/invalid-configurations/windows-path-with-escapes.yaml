topics: {input: in}
policies: [{name: default, limits: unlimited}]
state-dir: "C:\temp\new"
kafka: {ssl.truststore.location: "C:\trust.p12"}
#> f:3:12: state-dir: contains a control character. Put a value with backslashes in single quotes
#> f:4:34: ssl.truststore.location: contains a control character. Put a value with backslashes in single quotes
