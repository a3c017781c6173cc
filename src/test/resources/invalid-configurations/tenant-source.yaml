topics: {input: in}
policies: [{name: default, limits: unlimited}]
tenant: [all, headr:x, header, "header:sluice-tenant"]
#> f:3:15: tenant: "headr" is not known. Did you mean "header"?
#> f:3:24: tenant: "header" should have the form header:NAME
#> f:3:32: tenant: sluice-* headers are stripped from the input. Use another header
