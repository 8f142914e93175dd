#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/value.h"

// Quantities and names as people read them.
namespace tunefleet::client {

// Four significant digits: "12.35 us", "1.000 ms", "2.500 s".
[[nodiscard]] std::string TimeText(double time_ms);

// Four significant digits, or all of those before the point: "48", "0.1235", "19517".
[[nodiscard]] std::string NumberText(double number);

// "1.03x", "17.2x", "250x".
[[nodiscard]] std::string SpeedupText(double speedup);

// The two largest units: "8s", "2m05s", "1h20m", "3d04h".
[[nodiscard]] std::string DurationText(std::chrono::nanoseconds duration);

// "2026-03-01 14:05:09" in the local zone, and "2026-03-01T13:05:09Z".
[[nodiscard]] std::string LocalTimeText(std::chrono::system_clock::time_point time);
[[nodiscard]] std::string UtcText(std::chrono::system_clock::time_point time);

// "17,956".
[[nodiscard]] std::string GroupedDigits(std::uint64_t count);

// "1 trial", "2 trials".
[[nodiscard]] std::string Counted(std::int64_t count, std::string_view noun);

// The entries whose names are in `order`, in that order, and then the rest.
[[nodiscard]] std::vector<const Values::value_type*> InOrder(const Values& values,
                                                             std::span<const std::string> order);

// "tile=4, unroll=true", ordered as by InOrder; "-" if there are no values.
[[nodiscard]] std::string ValuesText(const Values& values, std::span<const std::string> order = {});

// "n=512 on NVIDIA A100, nvrtc 13.0", or only the target if the workload is empty.
[[nodiscard]] std::string PlaceText(const Values& workload, std::string_view device,
                                    std::string_view toolkit);

// Each line of `text` after `indent`, with nothing that could drive a terminal.
[[nodiscard]] std::string Indented(std::string_view text, std::string_view indent);

// `word`, quoted if a shell would otherwise change it.
[[nodiscard]] std::string ShellWord(std::string_view word);

// `text` on one line that cannot drive a terminal, cut to `width` columns with "..." if longer.
[[nodiscard]] std::string OneLine(std::string_view text, std::size_t width = std::string::npos);

// How many columns of a terminal clean `text` takes.
[[nodiscard]] std::size_t TextWidth(std::string_view text);

}  // namespace tunefleet::client
