# <name>_fuzzer.cc as the libFuzzer program bin/<name>_fuzzer. Without the `fuzz` preset it is only
# compiled, so that it keeps up with the code and the linter sees it.
add_custom_target(fuzzers)
function(tunefleet_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PRIVATE")
  if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
    tunefleet_program(${name}_fuzzer SOURCES ${name}_fuzzer.cc PRIVATE ${arg_PRIVATE})
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name}_fuzzer OBJECT ${name}_fuzzer.cc)
    target_link_libraries(${name}_fuzzer PRIVATE ${arg_PRIVATE})
  endif()
  add_dependencies(fuzzers ${name}_fuzzer)
endfunction()

tunefleet_fuzzer(expression PRIVATE tunefleet::expr)
tunefleet_fuzzer(job_file PRIVATE tunefleet::formats tunefleet::system)
