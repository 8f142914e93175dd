# Installed with the other programs, for `tunectl selftest`.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
tunefleet_program(tunefleet-conformance INSTALL SOURCES ${sources} PRIVATE tunefleet::compilers
                  tunefleet::system GTest::gmock)
target_compile_options(tunefleet-conformance PRIVATE -O0)

add_test(NAME conformance COMMAND tunefleet-conformance --gtest_brief=1)
set_tests_properties(conformance PROPERTIES TIMEOUT 600)

if(TARGET tunefleet::cuda_headers)
  add_test(NAME conformance_cuda_double COMMAND tunefleet-conformance --gtest_brief=1 cuda)
  set(environment LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/doubles TUNEFLEET_CUDA_LINEINFO=1
                  CUDA_VISIBLE_DEVICES=0 TUNEFLEET_DOUBLE_EXCLUSIVE=1
                  TUNEFLEET_DOUBLE_NODE=${CMAKE_CURRENT_BINARY_DIR})
  set_tests_properties(conformance_cuda_double PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
endif()

if(EXISTS /usr/include/hip/hip_runtime_api.h AND TARGET tunefleet::cuda_headers)
  add_test(NAME conformance_hip_double COMMAND tunefleet-conformance --gtest_brief=1 hip)
  set_tests_properties(
    conformance_hip_double
    PROPERTIES TIMEOUT 600 ENVIRONMENT ROCM_PATH=${PROJECT_BINARY_DIR}/tests/doubles/hip
               SKIP_REGULAR_EXPRESSION "needs a real one, under TUNEFLEET_DOUBLE_ROCM")
endif()
