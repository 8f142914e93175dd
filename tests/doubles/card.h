#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tunefleet::doubles {

struct CardModel {
  std::string_view key;  // In TUNEFLEET_DOUBLE_CARDS.
  std::string_view name;
  int capability;
  int multiprocessors;
  int bus_bits;
  int most_shared_bytes;
};

// A simulated GPU, as the doubles of the driver and of NVML both see it.
struct Card {
  static constexpr unsigned kFullClockMhz = 1400;
  static constexpr unsigned kMemoryClockMhz = 1200;
  static constexpr unsigned kLeastPowerMw = 100'000;
  static constexpr unsigned kMostPowerMw = 400'000;
  static constexpr int kL2Bytes = 1 << 20;

  CardModel model;
  int index = 0;
  std::array<unsigned char, 16> uuid{};
  std::uint64_t timed_runs = 0;  // In this process.
  double activity = 0;           // The share of the last kernel's time in which it did not sleep.
  std::vector<Card> parts{};     // Its MIG instances.
  bool is_part = false;
  bool rested = false;  // Since its hot spell began.
  std::chrono::steady_clock::time_point last_timed{};

  [[nodiscard]] static std::size_t MemoryBytes();

  void BeginTimedRun();

  [[nodiscard]] std::string Name() const;
  [[nodiscard]] std::string UuidText() const;
  [[nodiscard]] bool InDip() const;
  [[nodiscard]] bool Capped() const;
  [[nodiscard]] unsigned long long ClockReasons() const;  // As NVML gives them.
  [[nodiscard]] unsigned SmClockMhz() const;
  [[nodiscard]] unsigned PowerLimitMw() const;
  [[nodiscard]] unsigned PowerMw() const;

  // "power_limit_mw", "sm_clock_mhz" or "memory_clock_mhz", which all processes share.
  [[nodiscard]] std::optional<unsigned> Setting(std::string_view name) const;
  // Nothing puts the default back. False if this process may not change settings.
  [[nodiscard]] bool Set(std::string_view name, std::optional<unsigned> value) const;
};

// Every card of the machine, whatever CUDA_VISIBLE_DEVICES says.
[[nodiscard]] std::vector<Card>& Cards();

[[nodiscard]] int NumberFromEnvironment(const char* name, int otherwise);
[[nodiscard]] std::vector<std::string> SplitAt(char separator, const std::string& text);

}  // namespace tunefleet::doubles
