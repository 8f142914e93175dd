tunefleet_library(local PUBLIC tunefleet::system PRIVATE tunefleet::connection tunefleet::wire)
# libtunefleet uses this file, and must not get the others' need of gRPC with it.
set_source_files_properties(run_folder.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
