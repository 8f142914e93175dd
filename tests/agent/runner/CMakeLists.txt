tunefleet_test(runner PRIVATE tunefleet::runner tunefleet::formats tunefleet::stats)
add_dependencies(runner_test tunefleet-worker)

# Nearly all of each file's compile time goes into the same headers.
set_target_properties(runner_test PROPERTIES UNITY_BUILD ON)

add_dependencies(runner_test doubles)
set(doubles "")
if(TARGET tunefleet::cuda_headers)
  set(doubles ${PROJECT_BINARY_DIR}/tests/doubles)
endif()
target_compile_definitions(runner_test PRIVATE TUNEFLEET_DOUBLES_DIR="${doubles}"
                           TUNEFLEET_OPENCL_DOUBLE="$<TARGET_FILE:opencl_double>")
