tunefleet_library(verify HOT PUBLIC tunefleet::job PRIVATE tunefleet::system)

# Its loops over elements are written for the vectoriser. Fills must be the same on every machine,
# so no multiplication is fused with an addition.
target_compile_options(tunefleet_verify PRIVATE -fopenmp-simd -fno-trapping-math -ffp-contract=off)
