// Triton's JIT compiles in a Python process, serve.py, which lives as long as the job stays the
// same.

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "agent/backends/artifact.h"
#include "agent/backends/checks.h"
#include "agent/compilers/compiler.h"
#include "agent/inputs/tool_messages.h"
#include "platform/device/triton.h"
#include "platform/system/file.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::agent {
namespace {

constexpr char kTritonScript[] =
#include "triton_script.inc"
    ;

constexpr std::size_t kMostTritonLogBytes = 8 << 10;

nlohmann::json DescribeForTriton(const Argument& argument) {
  return {{"name", argument.name},        {"kind", argument.kind},
          {"number", argument.type.kind}, {"element_bytes", argument.type.bytes},
          {"value", argument.value},      {"offset", argument.offset},
          {"bytes", argument.bytes},      {"shape", argument.shape},
          {"box", argument.box},          {"stride_bytes", argument.stride_bytes}};
}

class TritonProcess {
 public:
  TritonProcess(const std::string& python, const Device& device, std::filesystem::path job)
      : job_(std::move(job)) {
    auto [ours, theirs] = MakeSocketPair();
    channel_ = std::move(ours);
    const Fd log(open(PathOf("log").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    if (!log) throw SystemError("making a log for Triton");
    process_.emplace(
        ProcessOptions{.argv = {python, "-c", kTritonScript, device.backend, device.architecture,
                                std::to_string(LimitOf(device, "warp_size"))},
                       .environment = {{"TMPDIR", folder_.path()}, {"OPENBLAS_NUM_THREADS", "1"}},
                       .working_dir = folder_.path(),
                       .descriptors = {{1, log.get()}, {2, log.get()}, {3, theirs.get()}}});
    theirs.Reset();
    if (!AwaitAnswer()) throw MachineFailure("Triton does not start: " + Ending().output);
  }

  [[nodiscard]] const std::filesystem::path& job() const { return job_; }
  [[nodiscard]] std::filesystem::path PathOf(const char* name) const {
    return folder_.path() / name;
  }

  // Both are files, and a byte on the channel says that one is there. Nothing if the process ends.
  [[nodiscard]] std::optional<nlohmann::json> Ask(const nlohmann::json& request) const {
    std::filesystem::resize_file(PathOf("log"), 0);
    WriteFile(PathOf("request"),
              request.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    if (send(channel_.get(), "?", 1, MSG_NOSIGNAL) != 1 || !AwaitAnswer()) return std::nullopt;
    return nlohmann::json::parse(ReadFile(PathOf("answer")));
  }

  // With the end of what it printed.
  [[nodiscard]] Captured Ending() const {
    Captured ending{.status = process_->Wait(), .output = ReadFile(PathOf("log")), .errors = {}};
    ending.output.erase(0,
                        ending.output.size() - std::min(ending.output.size(), kMostTritonLogBytes));
    ending.output.insert(0, fmt::format("Python ended with {}\n", ending.status.Describe()));
    return ending;
  }

 private:
  [[nodiscard]] bool AwaitAnswer() const {
    char byte = 0;
    return WaitReadable(channel_.get(), kNoDeadline) && read(channel_.get(), &byte, 1) == 1;
  }

  std::filesystem::path job_;
  TempDir folder_{"tunefleet-triton"};
  Fd channel_;
  std::optional<Process> process_;
};

class TritonCompiler final : public Compiler {
 public:
  explicit TritonCompiler(Device device) : device_(std::move(device)) {}

  Compilation Compile(const CompileRequest& request) override try {
    return LanguageNamed(request.language).is_jit ? CompileInPython(request)
                                                  : CompileForBackend(request);
  } catch (const nlohmann::json::exception& error) {
    process_.reset();
    return {.log = fmt::format("the job's code has spoilt Triton's answer: {}", error.what())};
  } catch (const Error& error) {
    throw MachineFailure(error.what());
  }

 private:
  Compilation CompileInPython(const CompileRequest& request) {
    if (!process_ || process_->job() != request.folder) {
      const auto triton = std::ranges::find(FindTritons(), device_.toolkit, &Triton::toolkit);
      if (triton == FindTritons().end()) {
        throw MachineFailure(device_.toolkit + " is not installed");
      }
      process_.emplace(triton->python, device_, request.folder);
      request.before_attempt();
    }
    nlohmann::json arguments = nlohmann::json::array();
    for (const Argument& argument : request.arguments) {
      arguments.push_back(DescribeForTriton(argument));
    }
    const std::optional<nlohmann::json> answer =
        process_->Ask({{"folder", std::filesystem::absolute(request.folder).string()},
                       {"file", request.file_name},
                       {"entry", request.entries.at(0)},
                       {"parameters", request.source},
                       {"options", request.options},
                       {"arguments", arguments}});
    if (answer) return ReadAnswer(*answer, request.entries.front());
    const Captured ending = process_->Ending();
    process_.reset();
    if (WasEndedFromOutside(ending)) throw MachineFailure(ending.output);
    return Failed(ending.output);
  }

  // A compile error is stored and reused, so it must not stand for what may pass the next time.
  static Compilation Failed(const std::string& log) {
    if (RanOutOfMemoryOrDisk(log)) throw MachineFailure(log);
    return {.log = log};
  }

  [[nodiscard]] Compilation ReadAnswer(const nlohmann::json& answer,
                                       const std::string& entry) const {
    Compilation built{.ok = true};
    if (answer.contains("error")) {
      built = Failed(answer.at("error"));
    } else {
      KernelInfo& kernel = built.kernels.emplace_back(KernelInfo{.entry = entry});
      kernel.symbol = answer.at("symbol");
      kernel.launch_facts = answer.at("launch").dump();
      kernel.shared_bytes = answer.at("launch").at("shared_bytes");
      if (answer.contains("registers")) kernel.registers = answer.at("registers");
      if (answer.contains("spill_bytes")) kernel.spill_bytes = answer.at("spill_bytes");
      built.artifact =
          Artifact{device_.toolkit, built.kernels, ReadFile(process_->PathOf("code"))}.Encode();
    }
    for (const nlohmann::json& path : answer.at("node_files")) {
      built.searches[{}].insert(path.get<std::string>());
    }
    return built;
  }

  // The kernels with which the backend times and checks are in its own language.
  [[nodiscard]] Compilation CompileForBackend(const CompileRequest& request) const {
    const Discovery found = DiscoverDevices({.backend = device_.backend, .for_lookups = true});
    const auto card = std::ranges::find(found.devices, device_.uuid, &Device::uuid);
    if (card == found.devices.end())
      throw MachineFailure("the driver does not show " + device_.uuid);
    Compilation built = OpenCompiler(*card)->Compile(request);
    if (!built.ok) return built;
    Artifact artifact = Artifact::Decode(built.artifact, card->toolkit);
    artifact.toolkit = device_.toolkit;
    built.artifact = artifact.Encode();
    return built;
  }

  Device device_;
  std::optional<TritonProcess> process_;
};

}  // namespace

std::unique_ptr<Compiler> OpenTritonCompiler(const Device& device) {
  return std::make_unique<TritonCompiler>(device);
}

}  // namespace tunefleet::agent
