find_package(prometheus-cpp CONFIG REQUIRED)
# The web server inside prometheus-cpp, which also answers the probes.
find_library(TUNEFLEET_CIVETWEB_LIBRARY civetweb REQUIRED)
find_library(TUNEFLEET_CIVETWEB_CPP_LIBRARY civetweb-cpp REQUIRED)

tunefleet_library(
  instruments
  PUBLIC tunefleet::base
  PRIVATE prometheus-cpp::pull ${TUNEFLEET_CIVETWEB_CPP_LIBRARY} ${TUNEFLEET_CIVETWEB_LIBRARY})
target_compile_definitions(tunefleet_instruments PRIVATE TUNEFLEET_VERSION="${PROJECT_VERSION}")
set_target_properties(tunefleet_instruments PROPERTIES UNITY_BUILD ON)
