tunefleet_library(logging PUBLIC tunefleet::base
                  PRIVATE tunefleet::flags tunefleet::grpc_log spdlog::spdlog)
