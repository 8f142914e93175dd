tunefleet_test(starter PRIVATE tunefleet::starter tunefleet::formats tunefleet::identity
                               tunefleet::system)
