tunefleet_program(
  tunefleet-server INSTALL
  SOURCES flags.cc main.cc
  PRIVATE tunefleet::flags tunefleet::logging tunefleet::metrics
          tunefleet::private_postgres tunefleet::rpc spdlog::spdlog)

# Under load, glibc's allocator takes a quarter of the server's time. A sanitizer brings its own.
if(NOT TUNEFLEET_SANITIZE)
  pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(tunefleet-server PRIVATE PkgConfig::jemalloc)
endif()
