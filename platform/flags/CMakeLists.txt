find_package(CLI11 CONFIG REQUIRED)
tunefleet_library(flags PUBLIC tunefleet::base PRIVATE CLI11::CLI11)
target_compile_definitions(tunefleet_flags PRIVATE TUNEFLEET_VERSION="${PROJECT_VERSION}")
# Parsing runs once, and optimising CLI11 takes far longer than it saves.
target_compile_options(tunefleet_flags PRIVATE -O0)
