tunefleet_library(backends PUBLIC tunefleet::device PRIVATE tunefleet::system ZLIB::ZLIB)
file(GLOB shared_sources CONFIGURE_DEPENDS gpu/*.cc nvml/*.cc)
target_sources(tunefleet_backends PRIVATE ${shared_sources})
tunefleet_table(backends)
