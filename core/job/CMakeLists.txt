tunefleet_library(job PUBLIC tunefleet::space tunefleet::wire
                  PRIVATE tunefleet::identity tunefleet::search)

# Fills and comparisons convert every element of a buffer.
set_source_files_properties(element_type.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Dev>:-O2>)
