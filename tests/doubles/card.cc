#include "tests/doubles/card.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "agent/backends/nvml/nvml_api.h"

namespace tunefleet::doubles {
namespace {

constexpr std::array<CardModel, 3> kCardModels = {{
    {"t4", "NVIDIA T4 Double", 75, 40, 256, 64 * 1024},
    {"a100", "NVIDIA A100 Double", 80, 108, 5120, 163 * 1024},
    {"h100", "NVIDIA H100 Double", 90, 132, 5120, 227 * 1024},
}};

// Empty where settings cannot be changed.
std::filesystem::path SettingPath(const Card& card, std::string_view name) {
  const char* const folder = std::getenv("TUNEFLEET_DOUBLE_SETTINGS");
  if (folder == nullptr) return {};
  return std::filesystem::path(folder) / (std::to_string(card.index) + "." + std::string(name));
}

}  // namespace

int NumberFromEnvironment(const char* name, int otherwise) {
  const char* const text = std::getenv(name);
  return text == nullptr ? otherwise : std::atoi(text);
}

std::vector<std::string> SplitAt(char separator, const std::string& text) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

std::vector<Card>& Cards() {
  static std::vector<Card> cards = [] {
    const char* const keys = std::getenv("TUNEFLEET_DOUBLE_CARDS");
    const int serial = NumberFromEnvironment("TUNEFLEET_DOUBLE_SERIAL", 0);
    std::vector<Card> found;
    for (const std::string& entry : SplitAt(',', keys == nullptr ? "a100" : keys)) {
      const std::string key = entry.substr(0, entry.find('/'));
      const auto* const model = std::ranges::find(kCardModels, key, &CardModel::key);
      if (model == kCardModels.end()) continue;
      Card card{*model, static_cast<int>(found.size()), {0xd0, 0x0b, 0x1e}};
      for (int i = 0; i < 4; ++i) card.uuid[10 + i] = serial >> (24 - 8 * i);
      card.uuid[14] = model->capability;
      card.uuid[15] = card.index;
      Card part = card;
      part.is_part = true;
      part.model.multiprocessors = 14;
      for (int left = key == entry ? 0 : std::atoi(&entry[key.size() + 1]); left > 0; --left) {
        ++part.uuid[3];
        card.parts.push_back(part);
      }
      found.push_back(card);
    }
    return found;
  }();
  return cards;
}

std::string Card::UuidText() const {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = is_part ? "MIG" : "GPU";
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    if (i % 2 == 0 && i != 2 && i <= 10) text += '-';
    text += {kDigits[uuid[i] / 16], kDigits[uuid[i] % 16]};
  }
  return text;
}

std::size_t Card::MemoryBytes() {
  return static_cast<std::size_t>(NumberFromEnvironment("TUNEFLEET_DOUBLE_MEMORY_MIB", 1024)) << 20;
}

std::string Card::Name() const { return std::string(model.name) + (is_part ? " MIG 1g.1gb" : ""); }

void Card::BeginTimedRun() {
  constexpr std::chrono::milliseconds kRest{45};
  const auto now = std::chrono::steady_clock::now();
  rested = rested || (InDip() && now - last_timed >= kRest);
  last_timed = now;
  ++timed_runs;
}

bool Card::InDip() const {
  const int every = NumberFromEnvironment("TUNEFLEET_DOUBLE_THROTTLE_EVERY", 0);
  const std::uint64_t from = NumberFromEnvironment("TUNEFLEET_DOUBLE_HOT_FROM", 0);
  return (every > 0 && timed_runs % every == 0) || (from > 0 && timed_runs >= from && !rested);
}

bool Card::Capped() const {
  return activity > 0.5 && NumberFromEnvironment("TUNEFLEET_DOUBLE_CAP_MHZ", 0) > 0;
}

unsigned long long Card::ClockReasons() const {
  using namespace agent;  // NOLINT(google-build-using-namespace)
  const char* const given = std::getenv("TUNEFLEET_DOUBLE_THROTTLE_CAUSE");
  const std::string_view cause = given == nullptr ? "" : given;
  const auto cap = cause == "heat" ? kNvmlReasonThermalSlowdown : kNvmlReasonPowerCap;
  return (InDip() ? (cause.empty() ? kNvmlReasonHardwareSlowdown : cap) : 0) |
         (Capped() ? cap : 0) | (PowerLimitMw() < kMostPowerMw ? kNvmlReasonPowerCap : 0) |
         (Setting("sm_clock_mhz") ? kNvmlReasonClockSetting : 0);
}

unsigned Card::SmClockMhz() const {
  auto mhz = static_cast<unsigned>(kFullClockMhz *
                                   std::sqrt(static_cast<double>(PowerLimitMw()) / kMostPowerMw));
  mhz = std::min(mhz, Setting("sm_clock_mhz").value_or(mhz));
  if (Capped()) mhz = std::min<unsigned>(mhz, NumberFromEnvironment("TUNEFLEET_DOUBLE_CAP_MHZ", 0));
  return InDip() ? mhz / 2 : mhz;
}

unsigned Card::PowerLimitMw() const { return Setting("power_limit_mw").value_or(kMostPowerMw); }

unsigned Card::PowerMw() const {
  constexpr double kIdleMw = 50'000;
  const double speed = static_cast<double>(SmClockMhz()) / kFullClockMhz;
  const double load = 0.5 + 0.5 * activity;
  return static_cast<unsigned>(kIdleMw + (kMostPowerMw - kIdleMw) * load * std::pow(speed, 3));
}

std::optional<unsigned> Card::Setting(std::string_view name) const {
  const std::filesystem::path path = SettingPath(*this, name);
  unsigned value = 0;
  if (!path.empty() && std::ifstream(path) >> value) return value;
  return std::nullopt;
}

bool Card::Set(std::string_view name, std::optional<unsigned> value) const {
  const std::filesystem::path path = SettingPath(*this, name);
  if (path.empty()) return false;
  if (value) return static_cast<bool>(std::ofstream(path) << *value << std::endl);
  std::error_code failed;
  std::filesystem::remove(path, failed);
  return !failed;
}

}  // namespace tunefleet::doubles
