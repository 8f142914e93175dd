pkg_check_modules(pqxx REQUIRED IMPORTED_TARGET libpqxx libpq)

tunefleet_library(
  store
  PUBLIC tunefleet::lookup tunefleet::tally tunefleet::wire
  PRIVATE tunefleet::identity tunefleet::job PkgConfig::pqxx PkgConfig::zstd fmt::fmt
          spdlog::spdlog)

# Nearly all of each file's compile time goes into the same generated headers.
set_target_properties(tunefleet_store PROPERTIES UNITY_BUILD ON)
set_source_files_properties(connection.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The migrations are compiled in, as {"name", R"(text)"}, in order.
file(GLOB migrations CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/migrations/*.sql)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${migrations})
set(entries "")
foreach(migration IN LISTS migrations)
  cmake_path(GET migration STEM name)
  file(READ ${migration} text)
  string(APPEND entries "{\"${name}\", R\"sql(${text})sql\"},\n")
endforeach()
file(CONFIGURE OUTPUT migrations.inc CONTENT "@entries@" @ONLY)
target_include_directories(tunefleet_store PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
