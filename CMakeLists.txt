cmake_minimum_required(VERSION 3.25)
project(
  tunefleet
  VERSION 0.1.0
  DESCRIPTION "A tuning service for GPU kernels"
  LANGUAGES C CXX)

option(TUNEFLEET_BUILD_TESTS "Build the tests and benchmarks" ON)
set(TUNEFLEET_SANITIZE "" CACHE STRING "Sanitizers to build with, as after -fsanitize=")

include(GNUInstallDirs)
include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
include(cmake/sanitizers.cmake)

foreach(folder IN ITEMS proto core platform server agent client)
  add_subdirectory(${folder})
endforeach()

find_package(GTest CONFIG REQUIRED)
if(TUNEFLEET_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
else()
  add_subdirectory(tests/conformance) # `tunectl selftest` runs it.
endif()

include(cmake/packaging.cmake)
