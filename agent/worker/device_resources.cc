#include "agent/worker/device_resources.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "agent/verify/closeness.h"
#include "agent/verify/failure.h"
#include "agent/verify/other_data.h"
#include "agent/verify/recording.h"
#include "core/job/flat_arguments.h"
#include "platform/system/file.h"

namespace tunefleet::agent {
namespace {

// Searches of several workloads take turns.
constexpr std::size_t kMostRightOutputs = 64;

constexpr std::size_t kMostKeptBuffers = 128;

bool HasDeviceMemory(const ResolvedArgument& argument) {
  return !argument.is_scalar() && argument.memory != v1::MEMORY_LOCAL && argument.symbol.empty() &&
         !argument.same_as;
}

// Each argument has its own, or a kernel that copies from one guard zone to another would pass.
std::byte GuardFor(std::size_t position) { return static_cast<std::byte>(0xc1 + position % 48); }

std::string BufferKey(const ResolvedArgument& argument, std::size_t position,
                      const worker::ConfigSpec& spec, const std::vector<Part>& read_only) {
  return fmt::format("{} {} {} {} {} {} {}{}", position, spec.extremes_last() && IsRandom(argument),
                     argument.name, NameOf(argument.type), argument.count,
                     static_cast<int>(argument.access), argument.contents_key,
                     KeyOfParts(read_only));
}

RightOutput OpenRightOutput(const ResolvedArgument& argument, std::size_t position,
                            const OpenJob& job, const std::filesystem::path& folder,
                            const InputData& data) {
  if (argument.expected) {
    Tolerance tolerance = argument.tolerance;
    if (argument.expected->stored_type && !tolerance.given) {
      tolerance = Looser(tolerance, DefaultTolerance(*argument.expected->stored_type));
    }
    return {argument,
            tolerance,
            "the expected file " + argument.expected->path,
            Contents::Of(*argument.expected, argument.type, job.blobs),
            {},
            data};
  }
  return Recording::Read(folder, position, argument,
                         argument.against_baseline ? "the baseline" : "the reference", data);
}

}  // namespace

DeviceResources::DeviceResources(Device device, const ContextOptions& options,
                                 std::uint64_t kept_bytes, UsersCode& users_code)
    : device_(std::move(device)),
      kept_bytes_(kept_bytes),
      users_code_(users_code),
      context_(OpenContext(device_, options)),
      spare_(*context_),
      quick_check_(device_, *context_, spare_),
      sensors_(OpenSensors(device_)) {}

std::shared_ptr<GuardedBuffer> DeviceResources::TakeKept(const std::string& key) {
  const auto kept = buffers_.find(key);
  if (kept == buffers_.end()) return nullptr;
  try {
    if (kept->second.idle() && kept->second.last_check != checks_) {
      kept->second.buffer->CheckGuards();
      (void)kept->second.buffer->RepairInput();
    }
    return kept->second.buffer;
  } catch (const Failure&) {
    buffers_.erase(kept);
    return nullptr;
  }
}

void DeviceResources::MakeRoom(std::uint64_t new_bytes) {
  const auto memory = device_.limits.find("memory_bytes");
  const double memory_bytes = memory == device_.limits.end() ? 0 : *AsNumber(memory->second);
  const auto room = std::min(kept_bytes_, static_cast<std::uint64_t>(memory_bytes / 8));
  while (true) {
    std::uint64_t bytes = new_bytes;
    auto oldest = buffers_.end();
    for (auto kept = buffers_.begin(); kept != buffers_.end(); ++kept) {
      bytes += kept->second.buffer->buffer()->size();
      const bool older =
          oldest == buffers_.end() || kept->second.last_check < oldest->second.last_check;
      if (kept->second.idle() && older) oldest = kept;
    }
    users_code_.progress().buffer_bytes = bytes;
    if (oldest == buffers_.end() || (bytes <= room && buffers_.size() <= kMostKeptBuffers)) return;
    buffers_.erase(oldest);
    right_outputs_.clear();  // They hold on to what buffers start with.
  }
}

std::vector<std::shared_ptr<GuardedBuffer>> DeviceResources::BuffersFor(
    const std::vector<ResolvedArgument>& arguments, const OpenJob& job,
    const worker::ConfigSpec& spec) {
  const std::vector<FlatArgument> flat = FlattenArguments(job.plan.job());
  std::vector<std::vector<Part>> read_only(arguments.size());
  std::vector<std::shared_ptr<GuardedBuffer>> buffers(arguments.size());
  std::uint64_t new_bytes = 0;
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    if (!HasDeviceMemory(arguments[position])) continue;
    read_only[position] = ReadOnlyParts(arguments, position, *flat[position].given);
    buffers[position] =
        TakeKept(BufferKey(arguments[position], position, spec, read_only[position]));
    if (!buffers[position]) new_bytes += arguments[position].bytes();
  }
  MakeRoom(new_bytes);

  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const ResolvedArgument& argument = arguments[position];
    if (buffers[position] || !HasDeviceMemory(argument)) continue;
    const Contents contents = Contents::Of(argument, job.blobs, spec.extremes_last());
    WithRoom([&] {
      buffers[position] = std::make_shared<GuardedBuffer>(
          *context_, quick_check_, argument, GuardFor(position), contents, read_only[position]);
    });
    buffers_[BufferKey(argument, position, spec, read_only[position])] = {buffers[position],
                                                                          checks_};
  }
  // Last, so that no copy takes the room of a buffer.
  for (const auto& buffer : buffers) {
    if (buffer && device_.kind == DeviceKind::kGpu) buffer->KeepCopyOnDevice(spare_);
  }
  return buffers;
}

std::vector<std::shared_ptr<const RightOutput>> DeviceResources::RightOutputsFor(
    const std::vector<ResolvedArgument>& arguments,
    const std::vector<std::shared_ptr<GuardedBuffer>>& buffers, const OpenJob& job,
    const worker::ConfigSpec& spec, bool baseline_recorded) {
  // They map files, whose room on the disk stays taken when the agent removes them.
  if (std::exchange(last_right_outputs_, spec.right_outputs()) != spec.right_outputs() &&
      (right_outputs_.size() > kMostRightOutputs || right_output_bytes_ > kept_bytes_)) {
    right_outputs_.clear();
  }
  if (right_outputs_.empty()) right_output_bytes_ = 0;
  InputData data;
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    if (!buffers[position] || buffers[position]->contents().bytes().empty()) continue;
    data.inputs.push_back(
        {arguments[position].name, arguments[position].type, buffers[position]->contents()});
  }
  const std::vector<FlatArgument> flat = FlattenArguments(job.plan.job());
  std::vector<std::shared_ptr<const RightOutput>> outputs(arguments.size());
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const ResolvedArgument& argument = arguments[position];
    if (argument.compare == v1::COMPARE_NONE) continue;
    if (argument.against_baseline && !baseline_recorded) continue;
    data.parts = ComparedParts(arguments, position, *flat[position].given);
    auto& output = right_outputs_[fmt::format(
        "{} {} {} {}{}", spec.right_outputs(), position, NameOf(argument.type),
        argument.expected ? argument.expected->digest : "", KeyOfParts(data.parts))];
    if (!output) {
      std::optional<RightOutput> own;
      if (!spec.own_data_outputs().empty()) {
        own = OpenRightOutput(argument, position, job, spec.own_data_outputs(),
                              {.parts = data.parts});
      }
      data.on_own_data = own ? &*own : nullptr;
      output = std::make_shared<const RightOutput>(
          OpenRightOutput(argument, position, job, spec.right_outputs(), data));
      right_output_bytes_ += argument.bytes();
    }
    outputs[position] = output;
  }
  return outputs;
}

void DeviceResources::ForgetRightOutputs(const std::string& folder) {
  std::erase_if(right_outputs_, [&](const auto& kept) { return kept.first.starts_with(folder); });
}

std::shared_ptr<Program> DeviceResources::Load(const std::filesystem::path& artifact) {
  Loaded loaded{.artifact = ReadFile(artifact), .program = nullptr};
  for (const Loaded& kept : programs_) {
    if (kept.idle() && !kept.program->MayHaveVariables() && kept.artifact == loaded.artifact)
      return kept.program;
  }
  UnloadIdlePrograms();
  WithRoom([&] {
    users_code_.Call(Stage::kLoading, [&] { loaded.program = context_->Load(loaded.artifact); });
  });
  if (loaded.program->MayChangeProcess()) users_code_.NoteChangedProcess();
  return programs_.emplace_back(std::move(loaded)).program;
}

bool DeviceResources::UnloadIdlePrograms() {
  const std::size_t before = programs_.size();
  users_code_.Call(Stage::kUnloading,
                   [&] { std::erase_if(programs_, std::mem_fn(&Loaded::idle)); });
  return programs_.size() < before;
}

bool DeviceResources::FreeIdleBuffers() {
  return std::erase_if(buffers_, [](const auto& kept) { return kept.second.idle(); }) > 0;
}

void DeviceResources::WithRoom(const std::function<void()>& attempt) {
  while (true) {
    try {
      return attempt();
    } catch (const NoRoom&) {
      if (!FreeIdleBuffers() && !UnloadIdlePrograms() && !spare_.GiveUp()) throw;
    }
  }
}

void DeviceResources::CheckBuffers(const OpenJob& job) {
  ++checks_;
  std::optional<std::string> first_change;
  for (auto& [key, kept] : buffers_) {
    if (kept.idle()) continue;
    kept.buffer->CheckGuards();
    const std::optional<std::string> change = kept.buffer->RepairInput();
    if (!first_change) first_change = change;
    kept.last_check = checks_;
  }
  if (first_change && job.plan.verification() != v1::VERIFICATION_NONE) {
    throw WrongResult(*first_change);
  }
}

}  // namespace tunefleet::agent
