# Stand-ins for GPU drivers; README.md says how to use them.
add_library(opencl_double MODULE card.cc card_use.cc opencl/gpus.cc opencl/layer.cc)
target_include_directories(opencl_double PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(opencl_double SYSTEM PRIVATE ${TUNEFLEET_OPENCL_INCLUDE_DIR})
set_target_properties(opencl_double PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_target(doubles DEPENDS opencl_double)

if(NOT TARGET tunefleet::cuda_headers)
  add_subdirectory(hip)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS card.cc card_use.cc cuda/*.cc ptx/*.cc)
add_library(cuda_double SHARED ${sources})
target_include_directories(cuda_double PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(cuda_double PRIVATE tunefleet::cuda_headers)
target_compile_options(cuda_double PRIVATE -O2 -fno-semantic-interposition)
set_target_properties(cuda_double PROPERTIES OUTPUT_NAME cuda)

add_library(nvml_double SHARED nvml.cc)
target_link_libraries(nvml_double PRIVATE cuda_double) # Both see the same cards.
set_target_properties(nvml_double PROPERTIES OUTPUT_NAME nvidia-ml)

set_target_properties(cuda_double nvml_double
                      PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(doubles cuda_double nvml_double)

add_subdirectory(hip) # It builds on the CUDA double.
