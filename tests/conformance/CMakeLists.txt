# One file to copy to a GPU node: it needs only the C library and zlib there.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
tunefleet_program(tunefleet-conformance SOURCES ${sources} PRIVATE tunefleet::backends
                  tunefleet::system GTest::gmock)
target_compile_options(tunefleet-conformance PRIVATE -O0)
set_source_files_properties(fmt_library.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(NOT TUNEFLEET_SANITIZE)
  # Hidden, or the libraries that it loads would mix two C++ runtimes.
  target_link_options(tunefleet-conformance PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
endif()

add_test(NAME conformance COMMAND tunefleet-conformance --gtest_brief=1)
set_tests_properties(conformance PROPERTIES TIMEOUT 600)

if(TARGET tunefleet::cuda_headers)
  add_test(NAME conformance_cuda_double COMMAND tunefleet-conformance --gtest_brief=1 cuda)
  set(environment LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/doubles TUNEFLEET_CUDA_LINEINFO=1
                  CUDA_VISIBLE_DEVICES=0)
  set_tests_properties(conformance_cuda_double PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
endif()
