tunefleet_library(worker_protocol PUBLIC tunefleet::device tunefleet::stats tunefleet::system
                  tunefleet::wire)

set(generated ${PROJECT_BINARY_DIR}/proto)
set(stem ${generated}/agent/worker/protocol/worker)
add_custom_command(
  OUTPUT ${stem}.pb.cc ${stem}.pb.h
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto -I ${PROJECT_SOURCE_DIR}
          --cpp_out=${generated} ${CMAKE_CURRENT_SOURCE_DIR}/worker.proto
  DEPENDS worker.proto
  COMMENT "Generating worker.proto")
target_sources(tunefleet_worker_protocol PRIVATE ${stem}.pb.cc)
set_source_files_properties(${stem}.pb.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_custom_target(tunefleet_worker_generated DEPENDS ${stem}.pb.h)
add_dependencies(tunefleet_worker_protocol tunefleet_worker_generated)
add_dependencies(tunefleet_generated tunefleet_worker_generated)
