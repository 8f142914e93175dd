#include "platform/grpc_log/grpc_log.h"

#ifdef TUNEFLEET_GRPC_LOGS_TO_ABSEIL
#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <absl/log/log_sink.h>
#include <absl/log/log_sink_registry.h>
#else
#include <grpc/support/log.h>
#endif

#include <atomic>
#include <mutex>

namespace tunefleet {
namespace {

std::atomic<void (*)(const GrpcLogLine&)> write_line;

#ifdef TUNEFLEET_GRPC_LOGS_TO_ABSEIL

class Sink final : public absl::LogSink {
  void Send(const absl::LogEntry& entry) override {
    write_line.load()({.is_error = entry.log_severity() >= absl::LogSeverity::kError,
                       .file = entry.source_filename(),
                       .message = entry.text_message()});
  }
};

void InstallHook() {
  absl::InitializeLog();
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kError);
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfinity);
  absl::AddLogSink(new Sink);
}

#else

void InstallHook() {
  gpr_set_log_function([](gpr_log_func_args* entry) {
    write_line.load()({.is_error = entry->severity == GPR_LOG_SEVERITY_ERROR,
                       .file = entry->file,
                       .message = entry->message});
  });
}

#endif

}  // namespace

void RedirectGrpcLog(void (*write)(const GrpcLogLine&)) {
  write_line = write;
  static std::once_flag installed;
  std::call_once(installed, InstallHook);
}

}  // namespace tunefleet
