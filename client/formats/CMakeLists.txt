find_package(yaml-cpp CONFIG REQUIRED)

# Before 0.8 the package's target has no namespace.
set(yaml $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
tunefleet_library(formats PUBLIC tunefleet::job
                  PRIVATE tunefleet::identity tunefleet::system ${yaml})
