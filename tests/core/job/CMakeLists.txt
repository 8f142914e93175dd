# Jobs are written as job files here, which are far shorter than their messages.
tunefleet_test(job PRIVATE tunefleet::job tunefleet::formats tunefleet::identity tunefleet::system)
set_target_properties(job_test PROPERTIES UNITY_BUILD ON)
