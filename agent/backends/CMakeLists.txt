find_library(TUNEFLEET_FFI_LIBRARY NAMES libffi_pic.a ffi REQUIRED)
find_path(TUNEFLEET_FFI_INCLUDE_DIR ffi.h REQUIRED)
find_path(TUNEFLEET_LIBDW_INCLUDE_DIR elfutils/libdw.h REQUIRED) # It is loaded at run time.

tunefleet_library(
  backends
  PUBLIC tunefleet::device tunefleet::inputs
  PRIVATE tunefleet::system ZLIB::ZLIB ${TUNEFLEET_FFI_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(
  tunefleet_backends SYSTEM PRIVATE ${TUNEFLEET_OPENCL_INCLUDE_DIR} ${TUNEFLEET_FFI_INCLUDE_DIR}
                                    ${TUNEFLEET_LIBDW_INCLUDE_DIR})

set(patterns host/*.cc opencl/*.cc nvml/*.cc)
if(TARGET tunefleet::cuda_headers)
  list(APPEND patterns cuda/*.cc)
  target_link_libraries(tunefleet_backends PRIVATE tunefleet::cuda_headers)
endif()
file(GLOB backend_sources CONFIGURE_DEPENDS ${patterns})
target_sources(tunefleet_backends PRIVATE ${backend_sources})

tunefleet_program(tunefleet-precompile INSTALL SOURCES opencl/precompile/main.cc
                  PRIVATE tunefleet::device tunefleet::system)
target_include_directories(tunefleet-precompile SYSTEM PRIVATE ${TUNEFLEET_OPENCL_INCLUDE_DIR})
add_dependencies(tunefleet_backends tunefleet-precompile)
