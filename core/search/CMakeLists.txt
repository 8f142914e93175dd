find_package(Eigen3 CONFIG REQUIRED)

tunefleet_library(search HOT PUBLIC tunefleet::space PRIVATE Eigen3::Eigen)

file(GLOB strategies CONFIGURE_DEPENDS heuristics/*.cc model/*.cc)
target_sources(tunefleet_search PRIVATE ${strategies})
