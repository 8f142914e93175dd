if(TARGET tunefleet::cuda_headers)
  # Being linked in, the doubles are what the backend gets when it asks for the driver.
  tunefleet_test(cuda_backend PRIVATE tunefleet::compilers tunefleet::system tunefleet::cuda_headers
                 cuda_double nvml_double)
endif()
