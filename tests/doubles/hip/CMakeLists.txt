# A glob, unlike find_path, notices headers that are installed after the first build.
file(GLOB hip_header CONFIGURE_DEPENDS /usr/include/hip/hip_runtime_api.h)
if(NOT hip_header)
  return()
endif()

add_library(hip_declarations OBJECT declarations.cc)
target_compile_definitions(hip_declarations PUBLIC __HIP_PLATFORM_AMD__)
target_link_libraries(hip_declarations PUBLIC tunefleet::device)
add_dependencies(doubles hip_declarations)

find_library(TUNEFLEET_NVRTC_LIBRARY nvrtc HINTS ${TUNEFLEET_CUDA_INCLUDE_DIR}/..
             PATH_SUFFIXES lib64 lib)
if(NOT TARGET cuda_double OR NOT TUNEFLEET_NVRTC_LIBRARY)
  return()
endif()

add_library(hip_double SHARED device_calls.cc kernel_calls.cc memory_calls.cc
                              $<TARGET_OBJECTS:cuda_double>)
set_target_properties(hip_double PROPERTIES OUTPUT_NAME amdhip64)

add_library(hiprtc_double SHARED hiprtc.cc)
target_compile_definitions(hiprtc_double
                           PRIVATE TUNEFLEET_CUDA_HEADERS="${TUNEFLEET_CUDA_INCLUDE_DIR}")
target_link_libraries(hiprtc_double PRIVATE ${TUNEFLEET_NVRTC_LIBRARY} ${CMAKE_DL_LIBS})
set_target_properties(hiprtc_double PROPERTIES OUTPUT_NAME hiprtc)

foreach(double hip_double hiprtc_double)
  target_compile_definitions(${double} PRIVATE __HIP_PLATFORM_AMD__)
  target_compile_options(${double} PRIVATE -O0)
  target_include_directories(${double} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${double} PRIVATE tunefleet::cuda_headers nlohmann_json::nlohmann_json)
  target_link_options(${double} PRIVATE -Wl,-Bsymbolic)
  set_target_properties(
    ${double} PROPERTIES VERSION 6.3.0 SOVERSION 6
                         LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/lib)
  add_dependencies(doubles ${double})
endforeach()
