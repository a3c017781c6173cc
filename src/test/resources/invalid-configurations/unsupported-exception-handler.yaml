topics: {input: in}
policies: [{name: default, limits: unlimited}]
kafka: {processing.exception.handler: org.apache.kafka.streams.errors.LogAndContinueProcessingExceptionHandler}
#> f:3:39: processing.exception.handler: Sluice runs exactly-once, which needs org.apache.kafka.streams.errors.LogAndFailProcessingExceptionHandler. Remove the setting
