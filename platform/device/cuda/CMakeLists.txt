option(TUNEFLEET_CUDA "Build the CUDA backend if the toolkit's headers are found" ON)
find_path(
  TUNEFLEET_CUDA_INCLUDE_DIR nvrtc.h
  HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH
  PATHS /usr/local/cuda
  PATH_SUFFIXES include)

# tunefleet::cuda_headers exists only when the CUDA backend is built.
if(TUNEFLEET_CUDA AND EXISTS ${TUNEFLEET_CUDA_INCLUDE_DIR}/cuda.h)
  add_library(tunefleet_cuda_headers INTERFACE)
  add_library(tunefleet::cuda_headers ALIAS tunefleet_cuda_headers)
  target_include_directories(tunefleet_cuda_headers SYSTEM INTERFACE ${TUNEFLEET_CUDA_INCLUDE_DIR})
  tunefleet_table_entry(device cuda CudaFinder PRIVATE tunefleet_cuda_headers)
else()
  message(STATUS "Building without the CUDA backend")
endif()
