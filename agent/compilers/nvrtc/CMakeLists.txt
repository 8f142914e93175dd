if(TARGET tunefleet::cuda_headers)
  tunefleet_table_entry(compilers nvrtc OpenNvrtcCompiler PRIVATE tunefleet::cuda_headers)
endif()
