# Only headers are needed: the vendors' libraries are loaded at run time.
find_path(TUNEFLEET_OPENCL_INCLUDE_DIR CL/cl_ext.h REQUIRED)

tunefleet_library(device PUBLIC tunefleet::base tunefleet::language
                  PRIVATE tunefleet::system ${CMAKE_DL_LIBS})
target_include_directories(tunefleet_device SYSTEM PRIVATE ${TUNEFLEET_OPENCL_INCLUDE_DIR})
tunefleet_table(device)
