tunefleet_library(pocl PUBLIC tunefleet::device tunefleet::system PRIVATE tunefleet::inputs)
target_include_directories(tunefleet_pocl SYSTEM PUBLIC ${TUNEFLEET_OPENCL_INCLUDE_DIR})
tunefleet_program(tunefleet-precompile INSTALL SOURCES precompile_main.cc PRIVATE tunefleet::pocl)
