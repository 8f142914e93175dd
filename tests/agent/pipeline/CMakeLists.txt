tunefleet_test(pipeline PRIVATE tunefleet::pipeline tunefleet::identity tunefleet::wire)
add_dependencies(pipeline_test tunefleet-worker)
