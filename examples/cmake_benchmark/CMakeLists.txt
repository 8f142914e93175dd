cmake_minimum_required(VERSION 3.16)
project(histogram CXX)

set(COPIES 1 CACHE STRING "Histograms that are counted side by side")

find_package(benchmark REQUIRED)
add_executable(histogram histogram.cc)
target_compile_definitions(histogram PRIVATE COPIES=${COPIES})
target_link_libraries(histogram PRIVATE benchmark::benchmark_main)
