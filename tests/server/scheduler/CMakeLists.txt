tunefleet_test(scheduler PRIVATE tunefleet::private_postgres tunefleet::scheduler)
