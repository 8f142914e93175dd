tunefleet_subfolders()
tunefleet_test(program_results PRIVATE tunefleet::program_results tunefleet::system)
