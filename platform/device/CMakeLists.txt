tunefleet_library(device PUBLIC tunefleet::base PRIVATE ${CMAKE_DL_LIBS})
