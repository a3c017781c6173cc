topics: {input: in}
policies: [{name: default, limits: unlimited}]
kafka: {group.protocol: streams}
#> f:3:25: group.protocol: Sluice needs classic. With another protocol a drain cannot stop the input. Remove the setting
