#include "server/postgres/private_postgres.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>

#include "platform/system/pause.h"
#include "platform/system/postgres_installation.h"
#include "platform/system/process.h"
#include "server/postgres/cluster.h"

namespace tunefleet::server {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

class PrivatePostgres::Supervisor {
 public:
  Supervisor(const std::filesystem::path& data_dir, Notify notify)
      : cluster_(data_dir),
        programs_(FindPostgres(cluster_.Version()), cluster_.user()),
        notify_(notify ? std::move(notify) : [](const std::string&) {}),
        postmaster_(FirstStart()),
        thread_([this](const std::stop_token& stop) { Run(stop); }) {}

  [[nodiscard]] const Cluster& cluster() const { return cluster_; }

 private:
  [[nodiscard]] Process FirstStart() const {
    if (!cluster_.Version()) {
      cluster_.MakeDraft(programs_);
      cluster_.AdoptDraft();
    }
    return cluster_.Start(programs_);
  }

  void Run(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      if (const auto status = postmaster_->WaitFor(50ms)) {
        notify_("the private PostgreSQL ended with " + status->Describe() + "; starting it again");
        Restart(stop);
      }
    }
    if (postmaster_) ShutDown();
  }

  // Keeps trying, since a full disk or a lack of memory may pass.
  void Restart(const std::stop_token& stop) {
    postmaster_.reset();
    for (auto pause = 250ms; !stop.stop_requested(); pause = std::min(2 * pause, 10'000ms)) {
      try {
        postmaster_ = cluster_.Start(programs_, stop);
        if (!stop.stop_requested()) notify_("the private PostgreSQL is running again");
        return;
      } catch (const std::exception& error) {
        notify_(error.what());
      }
      Pause(stop, pause);
    }
  }

  void ShutDown() {
    postmaster_->Signal(SIGINT);  // A fast shutdown, with a checkpoint.
    postmaster_->Signal(SIGCONT);
    if (postmaster_->WaitFor(30s)) return;
    postmaster_->Signal(SIGQUIT);  // An immediate one: the next start replays the log.
    if (!postmaster_->WaitFor(10s)) notify_("the private PostgreSQL does not stop; killing it");
  }

  Cluster cluster_;
  PostgresPrograms programs_;
  Notify notify_;
  std::optional<Process> postmaster_;
  std::jthread thread_;
};

PrivatePostgres::PrivatePostgres(const std::filesystem::path& data_dir, Notify notify)
    : supervisor_(std::make_unique<Supervisor>(data_dir, std::move(notify))) {}

PrivatePostgres::~PrivatePostgres() = default;

std::string PrivatePostgres::ConnectionString(std::string_view database) const {
  return supervisor_->cluster().ConnectionString(database);
}

}  // namespace tunefleet::server
