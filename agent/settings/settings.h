#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "agent/settings/settings_process.h"
#include "core/job/resolved.h"
#include "platform/device/device.h"
#include "platform/system/process.h"

namespace tunefleet::agent {

// The power limit and clocks of one GPU. A separate process makes the changes, and undoes them when
// the agent ends, however it ends. The caller holds the device's lock. Not thread-safe.
class Settings {
 public:
  // Restores the settings, if there are any, when it goes out of scope. It logs a failure.
  class Restorer {
   public:
    explicit Restorer(Settings* settings) : settings_(settings) {}
    Restorer(const Restorer&) = delete;
    Restorer& operator=(const Restorer&) = delete;
    ~Restorer();

   private:
    Settings* settings_;
  };

  // `command` calls ServeSettings with the two arguments that are added to it.
  // The record of what to undo is kept in `folder`.
  Settings(const Device& device, std::vector<std::string> command,
           const std::filesystem::path& folder);
  Settings(const Settings&) = delete;
  Settings& operator=(const Settings&) = delete;
  ~Settings();

  // What `wanted` leaves out goes back to what it was. Throws Error: kInvalidArgument for a value
  // that the device does not take, and kInternal for any other failure.
  void Apply(const DeviceSettings& wanted);

  // True from a change until it is undone, also if an earlier agent made it.
  [[nodiscard]] bool MayBeChanged() const { return may_be_changed_; }

 private:
  void StartProcess();
  [[nodiscard]] std::optional<SettingsReply> Ask(const DeviceSettings& wanted);

  const std::filesystem::path record_;
  std::vector<std::string> command_;
  bool may_be_changed_;
  std::optional<Process> process_;
  Fd channel_;
};

}  // namespace tunefleet::agent
