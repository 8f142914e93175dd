# Libraries that more than one folder uses. A library with one user is found in that folder.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
# Only Protobuf's own file knows of its need of Abseil, but Debian 12 has none.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()
find_package(gRPC CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

if(fmt_VERSION VERSION_GREATER_EQUAL 10)
  target_compile_options(fmt::fmt INTERFACE "SHELL:-include ${CMAKE_CURRENT_LIST_DIR}/later_fmt.h")
endif()
