if(TARGET tunefleet::cuda_headers)
  tunefleet_table_entry(backends cuda OpenCudaContext PRIVATE tunefleet::cuda_headers)
endif()
