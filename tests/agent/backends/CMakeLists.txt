# What only one backend does. tests/conformance has what all of them promise.
tunefleet_test(backends PRIVATE tunefleet::compilers tunefleet::pocl)
tunefleet_subfolders()
