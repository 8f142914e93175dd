#include "client/connection/connection.h"

#include <gmock/gmock.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <atomic>
#include <thread>

#include "client/connection/tuning_client.h"
#include "core/base/error.h"
#include "platform/address/address.h"
#include "platform/system/temp_dir.h"
#include "tunefleet/v1/tuning_service.grpc.pb.h"

namespace tunefleet::client {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Property;
using testing::Throws;

auto FailsWith(Error::Code code, const std::string& text) {
  return Throws<Error>(
      testing::AllOf(Property(&Error::code, code), Property(&Error::what, HasSubstr(text))));
}

TEST(Address, TakesHostsListsAndSockets) {
  EXPECT_THAT(GrpcTargets("node-1.cluster"), ElementsAre("dns:///node-1.cluster:7470"));
  EXPECT_THAT(GrpcTargets("a:1, b:65535"), ElementsAre("dns:///a:1", "dns:///b:65535"));
  EXPECT_THAT(GrpcTargets("[::1]"), ElementsAre("dns:///%5B%3A%3A1%5D:7470"));
  EXPECT_THAT(GrpcTargets("unix:///run/a b,c?"), ElementsAre("unix:/run/a%20b%2Cc%3F"));
  EXPECT_THAT(GrpcTargets("unix:/a,unix:/b"), ElementsAre("unix:/a", "unix:/b"));
}

TEST(Address, RefusesAllElse) {
  for (const std::string& address : std::vector<std::string>{
           "", ":1", "a:", "a:0", "a:65536", "a:-1", "a:1x", "a:1,", "a b:1", "::1", "[", "[]:1",
           "http://a:1", "unix:", "unix:/" + std::string(107, 'x')}) {
    EXPECT_THAT([&] { std::ignore = GrpcTargets(address); },
                FailsWith(Error::Code::kInvalidArgument, "server \""))
        << address;
  }
}

// A real gRPC server, whose few calls misbehave as a test tells them to.
class ScriptedServer : public v1::TuningService::Service {
 public:
  ScriptedServer() {
    server_ = grpc::ServerBuilder()
                  .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port_)
                  .RegisterService(this)
                  .BuildAndStart();
  }
  ~ScriptedServer() override { server_->Shutdown(); }

  [[nodiscard]] std::string address() const { return "127.0.0.1:" + std::to_string(port_); }

  grpc::Status SubmitJob(grpc::ServerContext* context, const v1::SubmitJobRequest* request,
                         v1::SubmitJobResponse* response) override {
    keys.push_back(request->idempotency_key());
    if (is_old) return {grpc::UNIMPLEMENTED, ""};
    if (outages-- > 0) return {grpc::UNAVAILABLE, "the database is away"};
    if (request->priority() < 0) {
      context->AddTrailingMetadata("tunefleet-field-bin", "constraints[1]");
      return {grpc::INVALID_ARGUMENT, "bad constraint"};
    }
    response->mutable_status()->set_id(7);
    return grpc::Status::OK;
  }

  grpc::Status ListJobs(grpc::ServerContext* context, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* response) override {
    while (frozen && !context->IsCancelled()) std::this_thread::sleep_for(5ms);
    for (int i = 0; i < 2; ++i) response->add_jobs();
    if (request->page_token().size() < 2)
      response->set_next_page_token(request->page_token() + "x");
    return grpc::Status::OK;
  }

  grpc::Status UploadBlob(grpc::ServerContext* /*context*/,
                          grpc::ServerReader<v1::UploadBlobRequest>* reader,
                          v1::UploadBlobResponse* /*response*/) override {
    blob.clear();
    pieces = 0;
    for (v1::UploadBlobRequest piece; reader->Read(&piece); ++pieces) blob += piece.data();
    return grpc::Status::OK;
  }

  std::atomic<int> outages = 0;
  std::atomic<bool> is_old = false;
  std::atomic<bool> frozen = false;
  std::vector<std::string> keys;
  std::string blob;
  int pieces = 0;

 private:
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

TEST(Connection, ARetriedSubmissionKeepsItsKey) {
  ScriptedServer server;
  server.outages = 2;
  Connection connection({.address = server.address(), .patience = 60s});
  EXPECT_EQ(TuningClient(connection).SubmitJob({}).id(), 7);
  ASSERT_EQ(server.keys.size(), 3);
  EXPECT_NE(server.keys[0], "");
  EXPECT_THAT(server.keys, testing::Each(server.keys[0]));
}

TEST(Connection, ARefusalNamesItsFieldAndIsNotRetried) {
  ScriptedServer server;
  Connection connection({.address = server.address()});
  v1::SubmitJobRequest request;
  request.set_priority(-1);
  EXPECT_THAT([&] { TuningClient(connection).SubmitJob(request); },
              Throws<Error>(Property(&Error::field, "constraints[1]")));
  EXPECT_EQ(server.keys.size(), 1);
}

TEST(Connection, AnUnknownCallFailsAtOnceOnlyAtTheLocalServer) {
  ScriptedServer old;
  old.is_old = true;
  Connection local({.address = old.address(), .revive = [&] { return old.address(); }});
  EXPECT_THAT([&] { TuningClient(local).SubmitJob({}); },
              FailsWith(Error::Code::kUnavailable, "tunectl local stop"));
  EXPECT_EQ(old.keys.size(), 1);

  Connection remote({.address = old.address(), .patience = 0s});
  EXPECT_THAT([&] { TuningClient(remote).SubmitJob({}); },
              FailsWith(Error::Code::kUnavailable, "an older release"));

  ScriptedServer upgraded;
  Connection both({.address = old.address() + "," + upgraded.address()});
  EXPECT_EQ(TuningClient(both).SubmitJob({}).id(), 7);
}

TEST(Connection, TurnsToTheNextServer) {
  ScriptedServer away;
  away.outages = 100;
  ScriptedServer there;
  Connection connection({.address = away.address() + "," + there.address(), .patience = {}});
  EXPECT_EQ(TuningClient(connection).SubmitJob({}).id(), 7);
}

TEST(Connection, NoServerIsUnavailableUntilOneIsRevived) {
  const TempDir folder;
  const std::string address = "unix:" + (folder.path() / "none.sock").string();
  Connection lost({.address = address, .patience = {}});
  EXPECT_THAT([&] { TuningClient(lost).SubmitJob({}); },
              FailsWith(Error::Code::kUnavailable, "no server at " + address));

  ScriptedServer server;
  Connection revived(
      {.address = address, .patience = 60s, .revive = [&] { return server.address(); }});
  EXPECT_EQ(TuningClient(revived).SubmitJob({}).id(), 7);
}

TEST(Connection, TheDeadlineCapsACallToAFrozenServer) {
  ScriptedServer server;
  server.frozen = true;
  Connection connection({.address = server.address(), .deadline = 200ms, .patience = 0s});
  EXPECT_THAT([&] { std::ignore = TuningClient(connection).ListJobs(false, 1); },
              FailsWith(Error::Code::kUnavailable, "did not answer in time"));
}

TEST(TuningClient, ReadsPagesUpToTheLimit) {
  ScriptedServer server;
  Connection connection({.address = server.address()});
  EXPECT_EQ(TuningClient(connection).ListJobs(false, 100).size(), 6);
  EXPECT_EQ(TuningClient(connection).ListJobs(false, 3).size(), 3);
}

TEST(TuningClient, StreamsABlobInPieces) {
  ScriptedServer server;
  Connection connection({.address = server.address()});
  const std::string bytes = std::string(2 << 20, 'a') + "end";
  TuningClient(connection).UploadBlob("digest", bytes);
  EXPECT_TRUE(server.blob == bytes);
  EXPECT_EQ(server.pieces, 3);
  TuningClient(connection).UploadBlob("digest", "");
  EXPECT_EQ(server.pieces, 1);
}

}  // namespace
}  // namespace tunefleet::client
