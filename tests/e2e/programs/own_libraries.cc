// own_libraries KERNEL: looks a kernel up between uses of its own protobuf, gRPC and OpenSSL.
#include <google/protobuf/struct.pb.h>
#include <grpcpp/create_channel.h>
#include <openssl/crypto.h>
#include <tunefleet/client.h>

#include <iostream>

namespace {

bool OwnLibrariesWork() {
  google::protobuf::Value sent;
  google::protobuf::Value received;
  sent.set_string_value("text");
  const auto channel = grpc::CreateChannel("unix:nothing", grpc::InsecureChannelCredentials());
  return received.ParseFromString(sent.SerializeAsString()) &&
         received.DebugString() == "string_value: \"text\"\n" &&
         channel->GetState(false) == GRPC_CHANNEL_IDLE &&
         OPENSSL_version_minor() == OPENSSL_VERSION_MINOR;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || !OwnLibrariesWork()) return 1;
  const auto best =
      tunefleet::GetBestConfig({.kernel = argv[1], .deadline = std::chrono::seconds(60)});
  std::cout << best.time_ms << '\n';
  return OwnLibrariesWork() ? 0 : 1;
}
