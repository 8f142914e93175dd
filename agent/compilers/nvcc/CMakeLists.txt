if(TARGET tunefleet::cuda_headers)
  tunefleet_table_entry(compilers nvcc OpenNvccCompiler)
endif()
