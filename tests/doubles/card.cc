#include "tests/doubles/card.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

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
    for (const std::string& key : SplitAt(',', keys == nullptr ? "a100" : keys)) {
      const auto* const model = std::ranges::find(kCardModels, key, &CardModel::key);
      if (model == kCardModels.end()) continue;
      Card card{*model, static_cast<int>(found.size()), {0xd0, 0x0b, 0x1e}};
      for (int i = 0; i < 4; ++i) card.uuid[10 + i] = serial >> (24 - 8 * i);
      card.uuid[14] = model->capability;
      card.uuid[15] = card.index;
      found.push_back(card);
    }
    return found;
  }();
  return cards;
}

std::string Card::UuidText() const {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = "GPU";
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    if (i % 2 == 0 && i != 2 && i <= 10) text += '-';
    text += {kDigits[uuid[i] / 16], kDigits[uuid[i] % 16]};
  }
  return text;
}

bool Card::Overheated() const {
  const int every = NumberFromEnvironment("TUNEFLEET_DOUBLE_THROTTLE_EVERY", 0);
  return every > 0 && timed_runs % every == 0;
}

bool Card::PowerCapped() const { return PowerLimitMw() < kMostPowerMw; }

unsigned Card::SmClockMhz() const {
  const auto capped = static_cast<unsigned>(
      kFullClockMhz * std::sqrt(static_cast<double>(PowerLimitMw()) / kMostPowerMw));
  const unsigned mhz = std::min(capped, Setting("sm_clock_mhz").value_or(kFullClockMhz));
  return Overheated() ? mhz / 2 : mhz;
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
