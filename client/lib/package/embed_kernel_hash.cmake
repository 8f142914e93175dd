# tunefleet_embed_kernel_hash(TARGET JOB job.yaml MACRO GEMM_HASH [HEADER gemm_hash.h])
#
# Lets TARGET include HEADER (by default the macro's name in lower case, with ".h"), which defines
# MACRO as the job's kernel hash. The hash is taken at every build, so it follows edits to the
# kernel and to its headers, and nothing is recompiled unless it has changed.
function(tunefleet_embed_kernel_hash target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "JOB;MACRO;HEADER" "")
  if(NOT arg_JOB OR NOT arg_MACRO MATCHES "^[A-Za-z_][A-Za-z0-9_]*$" OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: tunefleet_embed_kernel_hash(TARGET JOB file MACRO name [HEADER name])")
  endif()
  if(NOT TUNEFLEET_TUNECTL)
    message(FATAL_ERROR "tunefleet_embed_kernel_hash needs tunectl; set TUNEFLEET_TUNECTL to its path")
  endif()
  if(NOT arg_HEADER)
    string(TOLOWER "${arg_MACRO}.h" arg_HEADER)
  endif()
  get_filename_component(job "${arg_JOB}" ABSOLUTE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/tunefleet_hashes/${target}")
  add_custom_target(
    ${target}_${arg_MACRO}
    COMMAND "${CMAKE_COMMAND}" "-DTUNECTL=${TUNEFLEET_TUNECTL}" "-DJOB=${job}" "-DMACRO=${arg_MACRO}"
            "-DHEADER=${folder}/${arg_HEADER}" -P
            "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/write_kernel_hash.cmake"
    BYPRODUCTS "${folder}/${arg_HEADER}"
    COMMENT "Hashing the kernel of ${arg_JOB}"
    VERBATIM)
  add_dependencies(${target} ${target}_${arg_MACRO})
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()
