#include "client/tunectl/baseline_check.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "client/local/local_server.h"
#include "core/job/limits.h"
#include "platform/flags/program.h"
#include "platform/system/capture.h"
#include "platform/system/file.h"
#include "platform/system/host.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::client {
namespace {

Compilation ReadCompilation(const nlohmann::json& record) {
  const auto values = [&record](const char* name) {
    return ValuesFromJsonText(record.value(name, nlohmann::json::object()).dump());
  };
  return {.of = record.value("of", ""),
          .device = record.value("device", ""),
          .toolkit = record.value("toolkit", ""),
          .workload = values("workload"),
          .config = values("config"),
          .status = record.value("status", ""),
          .message = record.value("message", ""),
          .warnings = record.value("warnings", ""),
          .signature_checked = record.value("signature_checked", false),
          .unchecked = record.value("unchecked", std::vector<std::string>()),
          .metrics = values("metrics")};
}

}  // namespace

BaselineCheck CompileBaseline(const v1::Job& job, const std::string& architecture) {
  KeepCachesIn(TunefleetHome());
  TempDir folder;
  folder.RemoveEvenIfKilled();
  const std::filesystem::path message = folder.path() / "job.pb";
  WriteFile(message, job.SerializeAsString());
  ProcessOptions worker{.argv = {FindSiblingProgram("tunefleet-worker"), "--check", message},
                        .environment = {{"TMPDIR", folder.path()}}};
  if (!architecture.empty()) worker.argv.insert(worker.argv.end(), {"--arch", architecture});
  const Captured run =
      RunAndCapture(worker, {.output_limit_bytes = kMaxMessageBytes, .separate_errors = true});

  const auto answer = nlohmann::json::parse(run.output, nullptr, /*allow_exceptions=*/false);
  if (!answer.is_object()) {
    throw Error(Error::Code::kInternal, fmt::format("tunefleet-worker ended with {}\n{}",
                                                    run.status.Describe(), run.errors));
  }
  if (answer.contains("error")) {
    throw Error(
        run.status.code == kExitBadInput ? Error::Code::kInvalidArgument : Error::Code::kNotFound,
        answer.value("error", ""), answer.value("field", ""));
  }
  BaselineCheck result{.ok = answer.value("ok", false), .compilations = {}};
  for (const nlohmann::json& record : answer.at("compilations")) {
    result.compilations.push_back(ReadCompilation(record));
  }
  return result;
}

}  // namespace tunefleet::client
