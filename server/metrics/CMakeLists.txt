find_package(prometheus-cpp CONFIG REQUIRED)
tunefleet_library(metrics PUBLIC tunefleet::live_lookup PRIVATE prometheus-cpp::pull)
