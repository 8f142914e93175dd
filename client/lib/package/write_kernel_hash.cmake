# The build step of tunefleet_embed_kernel_hash.
cmake_minimum_required(VERSION 3.19)
execute_process(COMMAND "${TUNECTL}" hash --json "${JOB}" OUTPUT_VARIABLE json
                COMMAND_ERROR_IS_FATAL ANY)
string(JSON hash GET "${json}" kernel_hash)
# This leaves a file alone that has these contents already.
file(CONFIGURE OUTPUT "${HEADER}" CONTENT "#define @MACRO@ \"@hash@\"\n" @ONLY)
