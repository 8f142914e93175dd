tunefleet_program(noise_bench SOURCES noise_bench.cc
                  PRIVATE tunefleet::flags tunefleet::formats tunefleet::runner tunefleet::stats)
add_dependencies(noise_bench tunefleet-worker)
