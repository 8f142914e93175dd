tunefleet_test(report PRIVATE tunefleet::report)
