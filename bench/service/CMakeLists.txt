tunefleet_library(bench_service PUBLIC tunefleet::system PRIVATE fmt::fmt)
