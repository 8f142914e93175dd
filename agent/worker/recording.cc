#include "agent/worker/recording.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <string_view>
#include <utility>

#include "agent/worker/poison.h"
#include "platform/system/file.h"

namespace tunefleet::agent {
namespace {

std::filesystem::path ValuesFile(const std::filesystem::path& folder, std::size_t position) {
  return folder / fmt::format("{}.values", position);
}

std::filesystem::path UnwrittenFile(const std::filesystem::path& folder, std::size_t position) {
  return folder / fmt::format("{}.unwritten", position);
}

}  // namespace

Recording::Recording(const std::filesystem::path& folder, std::size_t position,
                     const ResolvedArgument& argument, const ChunkedData& data)
    : folder_(folder), position_(position), type_(argument.type) {
  const Fd file = OpenFile(ValuesFile(folder, position), O_WRONLY | O_CREAT | O_TRUNC);
  const std::size_t step = BytesOf(type_);
  const std::byte poison = PoisonFor(type_, 0);
  data.ForEach([&](std::size_t offset, std::span<const std::byte> chunk) {
    WriteAll(file.get(), {reinterpret_cast<const char*>(chunk.data()), chunk.size()});
    if (!TakesPoison(argument)) return;
    for (std::size_t at = 0; at < chunk.size(); at += step) {
      if (chunk[at] != poison || !AllBytesAre(chunk.subspan(at, step), poison)) continue;
      unwritten_.resize(argument.count);
      unwritten_[(offset + at) / step] = 1;
    }
  });
}

bool Recording::NeedsSecondRun() const { return IsInteger(type_) && !unwritten_.empty(); }

void Recording::AddSecondRun(const ChunkedData& data) {
  if (!NeedsSecondRun()) return;
  const std::size_t step = BytesOf(type_);
  std::size_t left = 0;
  data.ForEach([&](std::size_t offset, std::span<const std::byte> chunk) {
    for (std::size_t at = 0; at < chunk.size(); at += step) {
      char& unwritten = unwritten_[(offset + at) / step];
      if (unwritten == 0) continue;
      unwritten = AllBytesAre(chunk.subspan(at, step), PoisonFor(type_, 1)) ? 1 : 0;
      left += static_cast<std::size_t>(unwritten);
    }
  });
  if (left == 0) unwritten_.clear();
}

bool Recording::WroteNothing() const {
  return !unwritten_.empty() && unwritten_.find('\0') == std::string::npos;
}

void Recording::Finish() const { WriteFile(UnwrittenFile(folder_, position_), unwritten_); }

RightOutput Recording::Read(const std::filesystem::path& folder, std::size_t position,
                            const ResolvedArgument& argument, std::string source) {
  return {argument, std::move(source), Contents::Of(ValuesFile(folder, position)),
          Contents::Of(UnwrittenFile(folder, position))};
}

}  // namespace tunefleet::agent
