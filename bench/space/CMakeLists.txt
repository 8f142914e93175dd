tunefleet_program(space_bench SOURCES space_bench.cc PRIVATE tunefleet::formats)
