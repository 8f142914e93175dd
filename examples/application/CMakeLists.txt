cmake_minimum_required(VERSION 3.19)
project(transpose LANGUAGES CXX)

find_package(OpenCL REQUIRED)
find_package(tunefleet REQUIRED)

add_executable(transpose transpose.cc)
target_compile_features(transpose PRIVATE cxx_std_20)
target_link_libraries(transpose PRIVATE OpenCL::OpenCL tunefleet::tunefleet)
tunefleet_embed_kernel_hash(transpose JOB job.yaml MACRO TRANSPOSE_HASH)

# The kernel's text goes into the program too, so that it always is the one that was hashed.
file(READ transpose.cl source)
file(CONFIGURE OUTPUT transpose_source.h
     CONTENT "inline constexpr char kTransposeSource[] = R\"source(@source@)source\";\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS transpose.cl)
target_include_directories(transpose PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
