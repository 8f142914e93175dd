find_package(CLI11 CONFIG REQUIRED)
tunefleet_library(flags PUBLIC tunefleet::base PRIVATE CLI11::CLI11)
target_compile_definitions(tunefleet_flags PRIVATE TUNEFLEET_VERSION="${PROJECT_VERSION}")
# Parsing runs once, and CLI11 is slow to optimise. But not -O0: the linker may take the whole
# program's copies of std::string's functions from here.
target_compile_options(tunefleet_flags PRIVATE $<$<CONFIG:Release>:-O1>)
