tunefleet_subfolders()

tunefleet_library(worker PUBLIC tunefleet::worker_protocol tunefleet::backends tunefleet::job)
tunefleet_program(tunefleet-worker INSTALL SOURCES main.cc PRIVATE tunefleet::worker)
target_compile_definitions(tunefleet-worker PRIVATE TUNEFLEET_VERSION="${PROJECT_VERSION}")

# These visit every element of a buffer.
set_source_files_properties(contents.cc elements.cc recording.cc right_output.cc
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Dev>:-O2>)
