topics: {input: in}
policies: [{name: default, limits: unlimited}]
---
name: other
#> f:4:1: only one document is read. Remove the `---` above
