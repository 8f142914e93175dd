#include "client/selftest/job_checks.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "client/display/phrases.h"
#include "client/lib/answer.h"
#include "client/lib/include/tunefleet/c.h"
#include "client/selftest/jobs.h"
#include "core/base/error.h"

namespace tunefleet::selftest {
namespace {

constexpr std::size_t kWidestMessage = 400;

Error Unexpected(const std::string& what) { return {Error::Code::kInternal, what}; }

// The status of a trial or the state of a job, with its message.
std::string WordWithMessage(const nlohmann::json& record, const char* key) {
  const nlohmann::json& message = record.at("message");
  const std::string text = message.is_string() ? message.get<std::string>() : "";
  return fmt::format("{}{}{}", record.at(key).get<std::string>(), text.empty() ? "" : ": ",
                     client::OneLine(text, kWidestMessage));
}

bool IsRightStatus(const Device& device, int fault, const std::string& status) {
  // OpenCL does not say what an illegal access does: some GPUs drop it, and some refuse the launch.
  if (fault == kIllegalAccess && device.backend == "opencl" && device.kind == DeviceKind::kGpu &&
      (status == "wrong_result" || status == "launch_error")) {
    return true;
  }
  return status == kFaults.at(fault).status;
}

}  // namespace

struct JobChecks::Outcome {
  // The only one. Throws unless the job has succeeded.
  [[nodiscard]] const nlohmann::json& Winner() const {
    if (job.at("state") == "succeeded") return job.at("results").at(0);
    throw Unexpected("the job " + WordWithMessage(job, "state"));
  }

  nlohmann::json job;
  nlohmann::json trials;
};

JobChecks::JobChecks(const OwnServer& server, const TestedDevice& tested,
                     std::filesystem::path folder)
    : server_(server),
      device_(tested.device),
      is_shown_alone_(tested.is_shown_alone),
      folder_(std::move(folder)) {}

JobChecks::Outcome JobChecks::Run(const std::filesystem::path& job) const {
  Outcome outcome;
  outcome.job = server_.Ask({"submit", job, "--remeasure", "--target", device_.toolkit}).at(0);
  outcome.trials = server_.Ask({"trials", outcome.job.at("id").dump()});
  return outcome;
}

std::string JobChecks::RunFaults(const std::vector<int>& faults) {
  const Outcome outcome = Run(WriteFaultsJob(device_, faults, folder_));
  std::string last_status;
  for (const nlohmann::json& trial : outcome.trials) {
    const int fault = trial.at("config").at("fault");
    const std::string status = trial.at("status");
    if (!IsRightStatus(device_, fault, status)) {
      throw Unexpected(fmt::format("{} should be {}, and is {}", kFaults.at(fault).name,
                                   kFaults.at(fault).status, WordWithMessage(trial, "status")));
    }
    if (fault == faults.back()) last_status = status;
  }
  if (outcome.Winner().at("config").at("fault") != kGoodConfig) throw Unexpected("a fault has won");
  if (outcome.trials.size() != faults.size()) throw Unexpected("not every config was tried");
  return last_status;
}

std::string JobChecks::PlantedFaults() {
  std::vector<int> faults;
  for (int fault = kGoodConfig; fault < kHang; ++fault) faults.push_back(fault);
  RunFaults(faults);
  return fmt::format("all {} were caught, and the good config won", faults.size() - 1);
}

std::string JobChecks::Survive(int fault) {
  const std::string status = RunFaults({kGoodConfig, fault});
  try {
    RunFaults({kGoodConfig});
  } catch (const Error& error) {
    throw Unexpected(fmt::format("after {}, {}", kFaults.at(fault).name, error.what()));
  }
  return fmt::format("reported as {}, and a good config ran after it", status);
}

std::string JobChecks::Hang() { return Survive(kHang); }

std::string JobChecks::IllegalAccess() { return Survive(kIllegalAccess); }

std::string JobChecks::Gemm() {
  const Outcome outcome = Run(WriteGemmJob(device_, folder_));
  for (const nlohmann::json& trial : outcome.trials) {
    if (trial.at("status") == "ok") continue;
    throw Unexpected(fmt::format("{} is {}", ToText(ValuesFromJsonText(trial.at("config").dump())),
                                 WordWithMessage(trial, "status")));
  }
  const nlohmann::json& winner = outcome.Winner();
  if (winner.at("verified") != "expected") throw Unexpected("the winner was not verified");
  gemm_hash_ = outcome.job.at("kernel_hash");
  gemm_winner_ = ValuesFromJsonText(winner.at("config").dump());
  return fmt::format("{} configs were right; {} won with {}", outcome.trials.size(),
                     ToText(gemm_winner_), client::TimeText(winner.at("time_ms")));
}

std::string JobChecks::Lookup() {
  if (gemm_hash_.empty()) throw Unexpected("not run: the GEMM has no winner");
  library::Query query;
  query.kernel = gemm_hash_;
  query.workload = {{"n", kGemmSize}};
  query.server = server_.address();
  query.deadline = std::chrono::seconds(15);
  query.target.backend = device_.backend;
  query.target.built_with = device_.toolkit;
  if (device_.is_host()) {
    query.target.toolkit = device_.toolkit;  // By itself the library knows one compiler.
  } else if (is_shown_alone_) {
    query.target.device = device_.name;  // This process may be shown another.
  } else {
    query.target.device_index = device_.index;
  }
  const library::Answer answer = library::FindAnswer(query);
  if (answer.source != TUNEFLEET_SOURCE_SERVER) throw Unexpected("no answer: " + answer.note);
  if (answer.response.match() != v1::MATCH_EXACT) {
    throw Unexpected("the library and the agent name this device or its toolkit differently");
  }
  if (answer.config != gemm_winner_) throw Unexpected("it gave " + ToText(answer.config));
  return "the library got that winner, as an exact match";
}

std::string JobChecks::WithNvcc(const std::string& toolkit) {
  JobChecks again = *this;
  again.device_.toolkit = toolkit;
  again.Gemm();
  again.Lookup();
  return toolkit + " compiled a file with host code, and the library got its winner";
}

std::string JobChecks::WithTriton(const std::string& toolkit) {
  JobChecks again = *this;
  again.device_.toolkit = toolkit;
  again.device_.languages = {"triton"};
  again.Gemm();
  again.Lookup();
  return toolkit + " compiled a product, and the library got its winner";
}

}  // namespace tunefleet::selftest
