tunefleet_library(connection PUBLIC tunefleet::access tunefleet::messages PRIVATE tunefleet::channel tunefleet::grpc_log tunefleet::services tunefleet::system)
