tunefleet_library(trial_import PUBLIC tunefleet::store PRIVATE tunefleet::identity tunefleet::job)
