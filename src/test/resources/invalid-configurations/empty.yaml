#> f: there is no input topic. Set topics.input, or pass --input
#> f: there is no limit. Add `policies`, or pass --rate 100/s
