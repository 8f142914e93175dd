# Only headers are needed: the vendors' libraries are loaded at run time.
find_path(TUNEFLEET_OPENCL_INCLUDE_DIR CL/cl_ext.h REQUIRED)
option(TUNEFLEET_CUDA "Build the CUDA backend if the toolkit's headers are found" ON)
find_path(
  TUNEFLEET_CUDA_INCLUDE_DIR nvrtc.h
  HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH
  PATHS /usr/local/cuda
  PATH_SUFFIXES include)

tunefleet_library(device PUBLIC tunefleet::base PRIVATE tunefleet::system ${CMAKE_DL_LIBS})
target_include_directories(tunefleet_device SYSTEM PRIVATE ${TUNEFLEET_OPENCL_INCLUDE_DIR})

# tunefleet::cuda_headers exists only when the CUDA backend is built.
if(TUNEFLEET_CUDA AND EXISTS ${TUNEFLEET_CUDA_INCLUDE_DIR}/cuda.h)
  add_library(tunefleet_cuda_headers INTERFACE)
  add_library(tunefleet::cuda_headers ALIAS tunefleet_cuda_headers)
  target_include_directories(tunefleet_cuda_headers SYSTEM INTERFACE ${TUNEFLEET_CUDA_INCLUDE_DIR})
  target_compile_definitions(tunefleet_cuda_headers INTERFACE TUNEFLEET_WITH_CUDA)

  file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.cc)
  target_sources(tunefleet_device PRIVATE ${cuda_sources})
  target_link_libraries(tunefleet_device PRIVATE tunefleet_cuda_headers)
else()
  message(STATUS "Building without the CUDA backend")
endif()
