topics: {input: in}
policies: [{name: default, limits: unlimited}]
kafka: {state.cleanup.dir.max.age.ms: -1}
#> f:3:39: state.cleanup.dir.max.age.ms: must be a positive number of milliseconds. Local state with no maximum age can release events again
