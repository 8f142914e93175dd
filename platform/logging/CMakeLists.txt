tunefleet_library(logging PUBLIC tunefleet::base PRIVATE tunefleet::flags spdlog::spdlog)

# Later releases of gRPC log through Abseil, and have no such hook.
if(gRPC_VERSION VERSION_LESS 1.65)
  target_compile_definitions(tunefleet_logging PRIVATE TUNEFLEET_HAS_GPR_LOG)
  target_link_libraries(tunefleet_logging PRIVATE gRPC::gpr)
endif()
