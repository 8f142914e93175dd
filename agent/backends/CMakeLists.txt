tunefleet_library(backends PUBLIC tunefleet::device PRIVATE tunefleet::system ZLIB::ZLIB)
file(GLOB sensor_sources CONFIGURE_DEPENDS nvml/*.cc)
target_sources(tunefleet_backends PRIVATE ${sensor_sources})
tunefleet_table(backends)
