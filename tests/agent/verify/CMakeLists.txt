tunefleet_test(verify PRIVATE tunefleet::verify)

# The planted kernels round every term.
target_compile_options(verify_test PRIVATE -O1)
