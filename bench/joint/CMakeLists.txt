tunefleet_program(joint_bench
  SOURCES main.cc models.cc problem.cc ${PROJECT_SOURCE_DIR}/tests/cases/shapes/tiled.c
  PRIVATE tunefleet::flags tunefleet::recordings)
