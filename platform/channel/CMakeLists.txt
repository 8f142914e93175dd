tunefleet_library(channel PUBLIC tunefleet::access gRPC::grpc++ PRIVATE tunefleet::dial)
