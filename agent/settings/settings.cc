#include "agent/settings/settings.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include "platform/access/settings.h"

namespace tunefleet::agent {
namespace {

constexpr std::chrono::seconds kSettingsPatience(30);

}  // namespace

Settings::Restorer::~Restorer() {
  try {
    if (settings_ != nullptr && settings_->MayBeChanged()) settings_->Apply({});
  } catch (const Error& error) {
    spdlog::error("cannot put the device's settings back: {}", error.what());
  }
}

Settings::Settings(const Device& device, std::vector<std::string> command,
                   const std::filesystem::path& folder)
    : record_(folder / ("settings-" + device.uuid)),
      command_(std::move(command)),
      may_be_changed_(std::filesystem::exists(record_)) {
  command_.insert(command_.end(), {device.uuid, record_});
}

Settings::~Settings() {
  channel_.Reset();
  if (process_ && !process_->WaitFor(kSettingsPatience))
    spdlog::error("the settings process hangs");
}

void Settings::Apply(const DeviceSettings& wanted) {
  may_be_changed_ = true;
  std::optional<SettingsReply> reply = process_ ? Ask(wanted) : std::nullopt;
  if (!reply) {
    StartProcess();
    reply = Ask(wanted);
  }
  if (!reply) throw Error(Error::Code::kInternal, "the process that changes device settings died");
  may_be_changed_ = std::filesystem::exists(record_);
  if (reply->failure) throw Error(*reply->failure, reply->message.data());
}

void Settings::StartProcess() {
  auto [ours, theirs] = MakeSocketPair();
  process_.reset();
  process_.emplace(
      ProcessOptions{.argv = command_,
                     .environment = {{kTokenVariable, ""}},
                     .descriptors = {{STDIN_FILENO, theirs.get()}, {STDERR_FILENO, STDERR_FILENO}},
                     .die_with_parent = false});
  channel_ = std::move(ours);
}

std::optional<SettingsReply> Settings::Ask(const DeviceSettings& wanted) {
  SettingsReply reply;
  const bool answered = SendWhole(channel_.get(), wanted) &&
                        WaitReadable(channel_.get(), DeadlineIn(kSettingsPatience)) &&
                        ReceiveWhole(channel_.get(), reply);
  return answered ? std::optional(reply) : std::nullopt;
}

}  // namespace tunefleet::agent
