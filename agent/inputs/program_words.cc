#include "agent/inputs/program_words.h"

#include <algorithm>
#include <array>
#include <utility>

#include "platform/system/host.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kMostWordsOfKind = 50'000;
constexpr std::size_t kLongestWord = 1024;
constexpr std::size_t kMostExpandedBytes = 4 << 20;
constexpr std::string_view kWordSeparators = " \t\r\n\"'`;,=:()<>|&\\";
constexpr std::string_view kVariableLetters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

// Those that HeaderScanner and LinkerSearches read.
constexpr auto kFileOptions = std::to_array<std::string_view>(
    {"-D", "-I", "-L", "-l", "-Wl,", "-idirafter", "-imacros", "-include", "-iquote", "-isystem",
     "--define-macro", "--include-path", "--pre-include"});

bool IsPathOrOption(std::string_view word) {
  const auto starts_it = [&](std::string_view option) { return word.starts_with(option); };
  return word.starts_with('/') ||
         (word.starts_with('-') && std::ranges::any_of(kFileOptions, starts_it));
}

bool Keep(const std::string& word, std::set<std::string>& kept) {
  return word.size() <= kLongestWord && kept.size() < kMostWordsOfKind && kept.insert(word).second;
}

}  // namespace

void ProgramWords::Take(std::string_view text) { TakeWords(Expand(text), false); }

void ProgramWords::TakeScript(std::string_view text) { TakeWords(Expand(text), true); }

std::vector<std::string> ProgramWords::TakeArgument(const std::string& argument) {
  const std::string text = Expand(argument);
  std::vector<std::string> words = SplitAtAny(text, kWordSeparators);
  if (words.size() > 1) {
    if (!open_option_.empty()) TakeWhole(open_option_ + ' ' + argument);
    TakeWhole(argument);
    words.push_back(argument);
  }
  TakeWords(text, true);
  return words;
}

void ProgramWords::TakeWhole(const std::string& word) {
  if (IsPathOrOption(word) && Keep(word, seen_)) ordered_.push_back(word);
}

std::optional<std::string> ProgramWords::ValueOf(const std::string& name) {
  if (jobs_variables_.contains(name)) return jobs_variables_.at(name);
  // These two are not the same for a job as for the agent.
  if (name.empty() || name == "PWD" || name == "TMPDIR") return std::nullopt;
  if (nodes_variables_ && !nodes_variables_->contains(name)) return std::nullopt;
  auto value = nodes_variables_ ? nodes_variables_->at(name) : GetEnv(name.c_str());
  if (value && value->starts_with('/') && value->find(':') == std::string::npos) {
    variables_.insert(name);
  }
  return value;
}

std::string ProgramWords::Expand(std::string_view text) {
  std::string expanded;
  for (std::size_t at = text.find('$');
       at != std::string_view::npos && expanded.size() < kMostExpandedBytes; at = text.find('$')) {
    // To make, $$NAME is the shell's $NAME.
    std::size_t start = std::min(text.find_first_not_of('$', at), text.size());
    if (text.substr(start).starts_with("ENV{")) start += 3;
    const bool is_bracketed = text.substr(start, 1) == "(" || text.substr(start, 1) == "{";
    start += is_bracketed ? 1 : 0;
    const std::size_t end = std::min(text.find_first_not_of(kVariableLetters, start), text.size());
    const std::optional<std::string> value = ValueOf(std::string(text.substr(start, end - start)));
    expanded.append(text.substr(0, value ? at : end)).append(value.value_or(""));
    text.remove_prefix(std::min(text.size(), end + (value && is_bracketed ? 1 : 0)));
  }
  return expanded.append(text);
}

void ProgramWords::TakeWords(std::string_view text, bool with_names) {
  for (std::size_t start = text.find_first_not_of(kWordSeparators);
       start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(kWordSeparators, start);
    std::string_view word = text.substr(start, end - start);
    start = text.find_first_not_of(kWordSeparators, end);
    if (word.starts_with('@')) word.remove_prefix(1);  // A command that make does not show.
    if (!open_option_.empty()) TakeWhole(std::exchange(open_option_, "").append(" ").append(word));
    if (word.starts_with('-') && std::ranges::count(kFileOptions, word) > 0) {
      open_option_ = word;
    } else if (IsPathOrOption(word)) {
      TakeWhole(std::string(word));
    } else if (with_names && word.find('/') == std::string_view::npos &&
               word.find_first_not_of("0123456789.+-") != std::string_view::npos) {
      Keep(std::string(word), names_);
    }
  }
}

}  // namespace tunefleet::agent
