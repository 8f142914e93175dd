#include "agent/settings/settings_process.h"

#include <csignal>

#include "agent/backends/backend.h"
#include "agent/backends/sensors.h"
#include "core/base/text.h"
#include "core/job/resolved.h"
#include "platform/system/file.h"

namespace tunefleet::agent {
namespace {

constexpr char kOldPowerLimit[] = "power_limit_w";
constexpr char kSmClockLocked[] = "sm_clock_locked";
constexpr char kMemoryClockLocked[] = "memory_clock_locked";

// A card, and the record of what must be undone on it. The record is written before the change.
class Card {
 public:
  Card(const std::string& uuid, std::filesystem::path record) : record_(std::move(record)) {
    Device device;
    device.kind = DeviceKind::kGpu;
    device.vendor = "nvidia";
    device.uuid = uuid;
    sensors_ = OpenSensors(device);
  }

  void Apply(const DeviceSettings& wanted) {
    // Another agent's process may have changed or undone things since we last looked.
    undo_ = std::filesystem::exists(record_) ? ValuesFromJsonText(ReadFile(record_)) : Values();
    if (wanted == DeviceSettings() && undo_.empty()) return;
    if (!sensors_)
      throw Error(Error::Code::kInternal, "device settings need a GPU that NVML knows");
    if (!wanted.power_limit_w && undo_.contains(kOldPowerLimit)) {
      sensors_->SetPowerLimitW(AsNumber(undo_.at(kOldPowerLimit)).value_or(0));
      Undone(kOldPowerLimit);
    }
    if (!wanted.sm_clock_mhz && undo_.contains(kSmClockLocked)) {
      sensors_->UnlockSmClock();
      Undone(kSmClockLocked);
    }
    if (!wanted.memory_clock_mhz && undo_.contains(kMemoryClockLocked)) {
      sensors_->UnlockMemoryClock();
      Undone(kMemoryClockLocked);
    }
    if (wanted.power_limit_w) {
      const std::optional<double> old_w = sensors_->PowerLimitW();
      if (!old_w) throw Error(Error::Code::kInternal, "the device does not tell its power limit");
      Change(kOldPowerLimit, *old_w, &Sensors::SetPowerLimitW, *wanted.power_limit_w);
    }
    if (wanted.sm_clock_mhz) {
      Change(kSmClockLocked, true, &Sensors::LockSmClockMhz, *wanted.sm_clock_mhz);
    }
    if (wanted.memory_clock_mhz) {
      Change(kMemoryClockLocked, true, &Sensors::LockMemoryClockMhz, *wanted.memory_clock_mhz);
    }
  }

 private:
  void Change(const char* key, const Value& undo, void (Sensors::*set)(double), double value) {
    const bool is_first = undo_.try_emplace(key, undo).second;
    if (is_first) WriteFileAtomically(record_, ToJsonText(undo_));
    try {
      (sensors_.get()->*set)(value);
    } catch (const Error&) {
      if (is_first) Undone(key);
      throw;
    }
  }

  void Undone(const char* key) {
    undo_.erase(key);
    if (!undo_.empty()) return WriteFileAtomically(record_, ToJsonText(undo_));
    std::filesystem::remove(record_);
  }

  const std::filesystem::path record_;
  std::unique_ptr<Sensors> sensors_;
  Values undo_;
};

SettingsReply Answer(Card& card, const DeviceSettings& wanted) try {
  card.Apply(wanted);
  return {};
} catch (const std::exception& error) {
  const auto* device_error = dynamic_cast<const DeviceError*>(&error);
  const bool refused =
      device_error != nullptr && device_error->kind() == DeviceError::Kind::kRefused;
  SettingsReply reply{.failure = refused ? Error::Code::kInvalidArgument : Error::Code::kInternal};
  const std::string message = CleanText(error.what(), reply.message.size() - 1);
  message.copy(reply.message.data(), message.size());
  return reply;
}

}  // namespace

void ServeSettings(const std::string& uuid, const std::filesystem::path& record) {
  // A service is stopped by signalling all its processes, and this one has to be the last.
  for (const int signal : {SIGHUP, SIGINT, SIGTERM, SIGPIPE}) std::signal(signal, SIG_IGN);
  Card card(uuid, record);
  bool changed = false;
  for (DeviceSettings wanted; ReceiveWhole(STDIN_FILENO, wanted);) {
    changed = wanted != DeviceSettings();
    if (!SendWhole(STDIN_FILENO, Answer(card, wanted))) break;
  }
  if (changed) card.Apply({});
}

}  // namespace tunefleet::agent
