#include "platform/logging/logging.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "platform/flags/program.h"
#include "platform/grpc_log/grpc_log.h"
#include "platform/logging/log_line.h"

namespace tunefleet {
namespace {

// The logger is synchronous, so this runs on the thread whose scope it reads.
class LineFormatter final : public spdlog::formatter {
 public:
  explicit LineFormatter(bool is_json) : is_json_(is_json) {}

  void format(const spdlog::details::log_msg& entry, spdlog::memory_buf_t& out) override {
    const auto view = [](const auto& text) { return std::string_view(text.data(), text.size()); };
    const LogLine line{.time = entry.time,
                       .program = view(entry.logger_name),
                       .level = view(spdlog::level::to_string_view(entry.level)),
                       .message = view(entry.payload),
                       .fields = LogScope::Current()};
    const std::string text = is_json_ ? FormatAsJson(line) : FormatAsText(line);
    out.append(text.data(), text.data() + text.size());
  }

  [[nodiscard]] std::unique_ptr<spdlog::formatter> clone() const override {
    return std::make_unique<LineFormatter>(is_json_);
  }

 private:
  bool is_json_;
};

spdlog::level::level_enum LevelNamed(const std::string& name) {
  if (name == "debug") return spdlog::level::debug;
  if (name == "info") return spdlog::level::info;
  if (name == "warning" || name == "warn") return spdlog::level::warn;
  if (name == "error") return spdlog::level::err;
  throw BadInput("--log-level: \"" + name + "\" is not one of debug, info, warning and error");
}

void LogForGrpc(const std::shared_ptr<spdlog::logger>& logger) {
  // Never destroyed: gRPC's threads may log while the process exits.
  static const auto* const kLogger = new std::shared_ptr<spdlog::logger>(logger);
  RedirectGrpcLog([](const GrpcLogLine& line) {
    // Its errors are mostly a peer's, such as a failed handshake.
    (*kLogger)->log(line.is_error ? spdlog::level::warn : spdlog::level::info, "gRPC: {}",
                    line.message);
  });
}

}  // namespace

void DeclareLogFlags(Command& program, LogFlags& flags) {
  program.Option("--log-format", "FORMAT", flags.format, "text (default) or json")
      .Env("TUNEFLEET_LOG_FORMAT");
  program.Option("--log-level", "LEVEL", flags.level, "debug, info (default), warning or error")
      .Env("TUNEFLEET_LOG_LEVEL");
}

int RunWithLog(const std::string& program, const LogFlags& flags,
               const std::function<int()>& work) {
  const bool is_json = flags.format == "json";
  if (!is_json && flags.format != "text") {
    throw BadInput("--log-format: \"" + flags.format + "\" is neither text nor json");
  }
  const auto logger =
      std::make_shared<spdlog::logger>(program, std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger->set_formatter(std::make_unique<LineFormatter>(is_json));
  logger->set_level(LevelNamed(flags.level));
  spdlog::set_default_logger(logger);
  LogForGrpc(logger);
  if (!is_json) return work();
  try {
    return work();
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
    const auto* known = dynamic_cast<const Error*>(&error);
    return known != nullptr ? ExitStatusFor(*known) : kExitFailed;
  }
}

}  // namespace tunefleet
