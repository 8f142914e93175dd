#include "agent/runner/printed_text.h"

#include <algorithm>

#include "core/base/text.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kStartBytes = 4096;
constexpr std::size_t kEndBytes = 512;

}  // namespace

void PrintedText::Append(std::string_view bytes) {
  // One byte more than is shown, so that CleanText marks the cut.
  start_ += bytes.substr(0, kStartBytes + 1 - start_.size());
  end_ += bytes.substr(bytes.size() - std::min(bytes.size(), kEndBytes));
  end_.erase(0, end_.size() - std::min(end_.size(), kEndBytes));
}

std::string PrintedText::Start() const { return CleanText(start_, kStartBytes); }

std::string PrintedText::LastLines() const {
  std::string_view text = end_;
  text = text.substr(0, text.find_last_not_of(" \n") + 1);
  if (end_.size() == kEndBytes) text.remove_prefix(text.find('\n') + 1);
  return CleanText(text, kEndBytes);
}

}  // namespace tunefleet::agent
