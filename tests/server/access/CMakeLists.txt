tunefleet_test(access PRIVATE tunefleet::address tunefleet::keyring)
