tunefleet_program(verify_bench SOURCES verify_bench.cc PRIVATE tunefleet::verify)
