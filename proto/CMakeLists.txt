# tunefleet::messages is the contract without gRPC, for the core and the worker.
# tunefleet::services adds the stubs. Their headers are slow to compile: include them sparingly.

set(generated ${CMAKE_CURRENT_BINARY_DIR})
set(message_sources)
set(service_sources)
file(GLOB protos CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tunefleet/v1/*.proto)
foreach(proto IN LISTS protos)
  string(REGEX REPLACE "\\.proto$" "" stem ${generated}/${proto})
  set(outputs ${stem}.pb.cc ${stem}.pb.h)
  set(plugin)
  list(APPEND message_sources ${stem}.pb.cc)
  if(proto MATCHES "_service\\.proto$")
    list(APPEND outputs ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
    list(APPEND service_sources ${stem}.grpc.pb.cc)
    set(plugin --grpc_out=${generated} --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  endif()
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${generated} ${plugin} ${proto}
    DEPENDS ${proto}
    COMMENT "Generating ${proto}")
  list(APPEND all_outputs ${outputs})
endforeach()
add_custom_target(tunefleet_generated DEPENDS ${all_outputs})

add_library(tunefleet_messages STATIC ${message_sources})
add_library(tunefleet::messages ALIAS tunefleet_messages)
add_dependencies(tunefleet_messages tunefleet_generated)
target_include_directories(tunefleet_messages SYSTEM PUBLIC ${generated})
target_link_libraries(tunefleet_messages PUBLIC protobuf::libprotobuf)
# Each generated file defines the same static names.
set_target_properties(tunefleet_messages PROPERTIES UNITY_BUILD OFF)

add_library(tunefleet_services STATIC ${service_sources})
add_library(tunefleet::services ALIAS tunefleet_services)
target_link_libraries(tunefleet_services PUBLIC tunefleet::messages gRPC::grpc++)

install(DIRECTORY tunefleet DESTINATION ${CMAKE_INSTALL_DATADIR}/tunefleet/proto)

# Under ThreadSanitizer protobuf's headers give maps another layout than its library has.
if(TUNEFLEET_SANITIZE MATCHES "thread")
  target_compile_options(tunefleet_messages PUBLIC -U__SANITIZE_THREAD__)
endif()
