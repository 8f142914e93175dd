tunefleet_library(job PUBLIC tunefleet::language tunefleet::space tunefleet::wire
                  PRIVATE tunefleet::identity tunefleet::search)

# Nearly all of each file's compile time goes into the same generated headers.
set_target_properties(tunefleet_job PROPERTIES UNITY_BUILD ON)

# Fills and comparisons convert every element of a buffer, which is too slow unoptimised.
set_source_files_properties(element_type.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                                       COMPILE_OPTIONS $<$<CONFIG:Dev>:-O2>)
