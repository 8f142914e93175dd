#include "client/unary/unary_channel.h"

#include <gmock/gmock.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "platform/system/temp_dir.h"
#include "tunefleet/v1/lookup_service.grpc.pb.h"

namespace tunefleet::client {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Property;
using ::testing::Throws;

constexpr const char* kListBests = "/tunefleet.v1.LookupService/ListBests";

auto FailsWith(Error::Code code, const std::string& text) {
  return Throws<Error>(
      AllOf(Property(&Error::code, code), Property(&Error::what, HasSubstr(text))));
}

// A real gRPC server. It echoes the page token, with the page size as its status.
class UnaryChannelTest : public ::testing::Test, public v1::LookupService::Service {
 protected:
  grpc::Status ListBests(grpc::ServerContext* /*context*/, const v1::ListBestsRequest* request,
                         v1::ListBestsResponse* response) override {
    response->set_next_page_token(request->page_token());
    if (request->page_size() == 0) return grpc::Status::OK;
    return {static_cast<grpc::StatusCode>(request->page_size()), request->page_token()};
  }

  static std::string Echo(UnaryChannel& channel, const std::string& text, int status = 0) {
    v1::ListBestsRequest request;
    request.set_page_token(text);
    request.set_page_size(status);
    v1::ListBestsResponse response;
    EXPECT_TRUE(response.ParseFromString(
        channel.Call(kListBests, request.SerializeAsString(), DeadlineIn(60s))));
    return response.next_page_token();
  }

  [[nodiscard]] UnaryChannel Open(const std::string& host = "127.0.0.1") const {
    return {ParseAddress(host + ":" + std::to_string(port)), DeadlineIn(60s)};
  }

  int port = 0;
  std::unique_ptr<grpc::Server> server =
      grpc::ServerBuilder()
          .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
          .RegisterService(this)
          .BuildAndStart();
};

TEST_F(UnaryChannelTest, CarriesMessagesOfAnySize) {
  UnaryChannel channel = Open("localhost");
  for (const std::size_t size : {0, 1, 16'380, 65'536, 3'000'000, 2}) {
    const std::string text(size, 'x');
    EXPECT_TRUE(Echo(channel, text) == text) << size;
  }
}

TEST_F(UnaryChannelTest, PassesOnTheStatus) {
  UnaryChannel channel = Open();
  EXPECT_THAT([&] { Echo(channel, "n % 2 é\n", grpc::NOT_FOUND); },
              FailsWith(Error::Code::kNotFound, "n % 2 é\n"));
  EXPECT_THAT([&] { Echo(channel, "bad", grpc::INVALID_ARGUMENT); },
              FailsWith(Error::Code::kInvalidArgument, "bad"));
  EXPECT_THAT([&] { Echo(channel, "who?", grpc::UNAUTHENTICATED); },
              FailsWith(Error::Code::kUnavailable, "refused: who?"));
  EXPECT_THAT([&] { (void)Open().Call("/other/Call", "", DeadlineIn(60s)); },
              FailsWith(Error::Code::kUnavailable, "does not know this call"));
}

TEST_F(UnaryChannelTest, AServerThatStopsIsUnavailable) {
  UnaryChannel channel = Open();
  ASSERT_EQ(Echo(channel, "x"), "x");
  server->Shutdown(std::chrono::system_clock::now());
  EXPECT_THAT([&] { Echo(channel, "x"); }, FailsWith(Error::Code::kUnavailable, ""));
}

// A socket on which something other than gRPC listens.
class StrangePeerTest : public ::testing::Test {
 protected:
  void SetUp() override {
    sockaddr_un own{};
    own.sun_family = AF_UNIX;
    address.socket_path.copy(own.sun_path, sizeof(own.sun_path) - 1);
    ASSERT_EQ(bind(listener.get(), reinterpret_cast<sockaddr*>(&own), sizeof(own)), 0);
    ASSERT_EQ(listen(listener.get(), 0), 0);
  }

  TempDir folder{"tunefleet", "/tmp"};
  ServerAddress address{.socket_path = folder.path() / "socket"};
  Fd listener{socket(AF_UNIX, SOCK_STREAM, 0)};
};

TEST_F(StrangePeerTest, SilenceAndAFullQueueEndAtTheDeadline) {
  for (int i = 0; i < 3; ++i) {
    const Deadline end = DeadlineIn(20ms);
    EXPECT_THAT([&] { (void)UnaryChannel(address, end).Call(kListBests, "", end); },
                FailsWith(Error::Code::kUnavailable, "did not answer in time"));
  }
}

TEST_F(StrangePeerTest, AnotherProtocolIsToldAtOnce) {
  UnaryChannel channel(address, DeadlineIn(60s));
  const Fd peer(accept(listener.get(), nullptr, nullptr));
  WriteAll(peer.get(), "HTTP/1.1 400 Bad Request\r\n\r\n");
  EXPECT_THAT([&] { (void)channel.Call(kListBests, "", DeadlineIn(60s)); },
              FailsWith(Error::Code::kUnavailable, "gRPC"));
}

TEST_F(StrangePeerTest, AClosedConnectionRaisesNoSignal) {
  UnaryChannel channel(address, DeadlineIn(60s));
  Fd(accept(listener.get(), nullptr, nullptr)).Reset();
  EXPECT_THAT([&] { (void)channel.Call(kListBests, "", DeadlineIn(60s)); },
              FailsWith(Error::Code::kUnavailable, "Broken pipe"));
}

}  // namespace
}  // namespace tunefleet::client
