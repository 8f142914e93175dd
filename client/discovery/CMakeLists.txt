tunefleet_library(discovery PUBLIC tunefleet::device tunefleet::system
                  PRIVATE tunefleet::fork_guard ${CMAKE_DL_LIBS})
tunefleet_program(tunefleet-devices INSTALL SOURCES main.cc PRIVATE tunefleet::discovery)
