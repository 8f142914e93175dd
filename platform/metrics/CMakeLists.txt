find_package(prometheus-cpp CONFIG REQUIRED)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd)

tunefleet_library(
  instruments
  PUBLIC tunefleet::base
  PRIVATE tunefleet::address prometheus-cpp::core PkgConfig::microhttpd)
target_compile_definitions(tunefleet_instruments PRIVATE TUNEFLEET_VERSION="${PROJECT_VERSION}")
set_target_properties(tunefleet_instruments PROPERTIES UNITY_BUILD ON)
