tunefleet_test(fork_guard PRIVATE tunefleet::fork_guard)
