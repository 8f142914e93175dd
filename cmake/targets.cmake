# Each folder is one target, made of the sources in it.

# Adds every subfolder that has a CMakeLists.txt.
function(tunefleet_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# The folder's sources, except *main.cc, as the static library tunefleet::<name>.
# HOT keeps it optimised in the `dev` preset, for code that is too slow to test otherwise.
function(tunefleet_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "HOT" "" "PUBLIC;PRIVATE")
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "main\\.cc$")
  add_library(tunefleet_${name} STATIC ${sources})
  add_library(tunefleet::${name} ALIAS tunefleet_${name})
  target_include_directories(tunefleet_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(tunefleet_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  if(arg_HOT)
    target_compile_options(tunefleet_${name} PRIVATE $<$<CONFIG:Dev>:-O2>)
  endif()
endfunction()

# Makes `function` the entry `key` in the table of the library `name`, and the folder's sources part
# of that library. So a backend or a compiler is added by adding its folder.
function(tunefleet_table_entry name key function)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "PRIVATE")
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  target_sources(tunefleet_${name} PRIVATE ${sources})
  target_link_libraries(tunefleet_${name} PRIVATE ${arg_PRIVATE})
  set_property(TARGET tunefleet_${name} APPEND_STRING PROPERTY TABLE " F(\"${key}\", ${function})")
endfunction()

# Adds the subfolders, and writes <name>_table.inc, in which TUNEFLEET_TABLE(F) expands to
# F("key", function) for each of their entries.
function(tunefleet_table name)
  tunefleet_subfolders()
  get_target_property(table tunefleet_${name} TABLE)
  file(CONFIGURE OUTPUT ${name}_table.inc CONTENT "#define TUNEFLEET_TABLE(F)@table@\n" @ONLY)
  target_include_directories(tunefleet_${name} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# A program in bin/. INSTALL marks those that users get.
function(tunefleet_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "INSTALL" "" "SOURCES;PRIVATE")
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${arg_PRIVATE} ${TUNEFLEET_SANITIZER_OPTIONS})
  if(arg_INSTALL)
    install(TARGETS ${name})
  endif()
endfunction()

# The folder's sources as the GoogleTest program tests/<name>_test.
function(tunefleet_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PRIVATE")
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "main\\.cc$")
  tunefleet_program(${name}_test SOURCES ${sources} PRIVATE ${arg_PRIVATE} GTest::gmock_main)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                ${PROJECT_BINARY_DIR}/tests)
  # Optimising test code takes far longer than it saves.
  target_compile_options(${name}_test PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()
