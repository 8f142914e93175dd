# What only one backend does. tests/conformance has what all of them promise.
tunefleet_test(backends PRIVATE tunefleet::backends tunefleet::system)
tunefleet_subfolders()
