#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "client/display/phrases.h"
#include "client/display/records.h"
#include "client/exports/trial_writer.h"
#include "core/base/text.h"
#include "core/wire/durations.h"
#include "core/wire/values.h"
#include "core/wire/words.h"

namespace tunefleet::client {
namespace {

// Excel breaks a row at a cell of more than 32,767 characters.
constexpr std::size_t kLongestCsvText = 16'000;

constexpr auto kPlaceColumns = std::to_array<const char*>({"device", "toolkit"});
constexpr auto kTimeColumns =
    std::to_array<const char*>({"status", "time_ms", "time_low_ms", "time_high_ms", "samples"});
constexpr auto kLastColumns =
    std::to_array<const char*>({"compile_ms", "reused", "host", "finish_time", "message", "winner",
                                "final_time_ms", "final_time_low_ms", "final_time_high_ms"});

// Spreadsheets may skip blanks and quotes, and East Asian ones take the full-width signs too.
bool StartsFormula(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n\""), text.size()));
  return std::ranges::any_of(std::array{"=", "+", "-", "@", "＝", "＋", "－", "＠"},
                             [text](const char* sign) { return text.starts_with(sign); });
}

// An apostrophe goes wherever a formula could start: at the front, and where a spreadsheet that
// splits at semicolons or tabs, and so misses our quotes, would begin a cell.
std::string TextCell(std::string_view given) {
  const std::string text = CleanText(given, kLongestCsvText);
  std::string cell;
  if (text.starts_with('\t') || text.starts_with('\r') || StartsFormula(text)) cell += '\'';
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    const bool splits = letter == ';' || letter == '\t' || letter == '\r' || letter == '\n';
    const bool is_control = static_cast<unsigned char>(letter) < ' ' && !splits;
    cell += is_control ? '?' : letter;
    if (letter == '"') cell += '"';
    if (splits && StartsFormula(std::string_view(text).substr(at + 1))) cell += '\'';
  }
  return cell.find_first_of(",;\"\t\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

std::string ValueCell(const Values& values, const std::string& name) {
  const auto found = values.find(name);
  if (found == values.end()) return "";
  const auto* text = std::get_if<std::string>(&found->second);
  return text != nullptr ? TextCell(*text) : ToText(found->second);
}

std::string TimeCells(const v1::Measurement& m) {
  if (m.status() != v1::TRIAL_STATUS_OK || m.time_ms() == 0) return ",,";
  return fmt::format("{},{},{}", m.time_ms(), m.time_low_ms(), m.time_high_ms());
}

class CsvWriter final : public TrialWriter {
 public:
  explicit CsvWriter(const ExportedJob& job) : parameters_(NamesOf(job.job.parameters())) {
    for (const ExportedPlace& place : job.places) {
      for (const auto& entry : place.workload) workload_names_.insert(entry.first);
    }
    for (const v1::Final& held : job.finals) {
      for (const v1::Final::Contender& contender : held.contenders()) {
        for (int w = 0; w < std::min(held.workloads_size(), contender.measurements_size()); ++w) {
          final_cells_[{{held.device(), held.toolkit(), FromProto(held.workloads(w).values())},
                        FromProto(contender.config())}] = TimeCells(contender.measurements(w));
        }
      }
    }
    const std::set<ExportedPlace> places(job.places.begin(), job.places.end());
    for (const v1::SearchStatus& search : job.status.searches()) {
      for (const v1::Result& result : search.results()) {
        const RowKey key = {{search.device(), search.toolkit(), FromProto(result.workload())},
                            FromProto(result.config())};
        if (!places.contains(key.first)) continue;
        unlisted_winners_.insert(key);
        final_cells_[key] = TimeCells(result.measurement());
      }
    }
  }

  void Add(const v1::Trial& trial) override {
    const v1::Measurement& m = trial.measurement();
    const RowKey key = {{trial.device(), trial.toolkit(), FromProto(trial.workload())},
                        FromProto(trial.config())};
    CsvRow& row = rows_.emplace_back();
    row.front = fmt::format("{},{},{},{}", KeyCells(key), ToWord(m.status()), TimeCells(m),
                            m.sample_count());
    row.metrics = MetricsOf(m.metrics());
    for (const auto& entry : row.metrics) metric_names_.insert(entry.first);
    row.back = fmt::format(",{},{},{},{},{},{},{}\r\n", m.compile_ms(), trial.reused(),
                           TextCell(trial.host()),
                           trial.has_finish_time() ? UtcText(FromProto(trial.finish_time())) : "",
                           TextCell(m.message()), unlisted_winners_.erase(key) > 0,
                           final_cells_.contains(key) ? final_cells_.at(key) : ",,");
  }

  std::string Finish() override {
    // A stored best can win a search that has no trial of it.
    for (const RowKey& key : unlisted_winners_) {
      rows_.push_back({.front = KeyCells(key) + ",ok,,,,",
                       .metrics = {},
                       .back = fmt::format(",,,,,,true,{}\r\n", final_cells_.at(key))});
    }
    std::string text = Headings();
    for (const CsvRow& row : rows_) {
      text += row.front;
      for (const std::string& name : metric_names_) text += ',' + ValueCell(row.metrics, name);
      text += row.back;
    }
    // Without this mark Excel reads a legacy encoding. Scripts stumble over it, so ASCII has none.
    if (std::ranges::any_of(text, [](char byte) { return (byte & 0x80) != 0; })) {
      text.insert(0, "\xEF\xBB\xBF");
    }
    return text;
  }

 private:
  // Which metrics there are is known only at the end.
  struct CsvRow {
    std::string front;
    Values metrics;
    std::string back;
  };

  using RowKey = std::pair<ExportedPlace, Values>;  // With the config.

  [[nodiscard]] std::string KeyCells(const RowKey& key) const {
    const auto& [place, config] = key;
    std::string cells = TextCell(place.device) + ',' + TextCell(place.toolkit);
    for (const std::string& name : workload_names_) cells += ',' + ValueCell(place.workload, name);
    for (const std::string& name : parameters_) cells += ',' + ValueCell(config, name);
    return cells;
  }

  [[nodiscard]] std::string Headings() const {
    std::set<std::string> taken(kPlaceColumns.begin(), kPlaceColumns.end());
    taken.insert(kTimeColumns.begin(), kTimeColumns.end());
    taken.insert(kLastColumns.begin(), kLastColumns.end());
    std::string line;
    const auto add_own = [&line](const auto& names) {
      for (const char* name : names) line.append(name).append(",");
    };
    const auto add_users = [&](const auto& names, const char* prefix) {
      for (std::string name : names) {
        while (!taken.insert(name).second) name.insert(0, prefix);
        line += TextCell(name) + ',';
      }
    };
    add_own(kPlaceColumns);
    add_users(workload_names_, "workload.");
    add_users(parameters_, "config.");
    add_own(kTimeColumns);
    add_users(metric_names_, "metrics.");
    add_own(kLastColumns);
    line.pop_back();
    return line + "\r\n";
  }

  std::vector<std::string> parameters_;
  std::set<std::string> workload_names_;
  std::set<std::string> metric_names_;
  std::map<RowKey, std::string> final_cells_;
  std::set<RowKey> unlisted_winners_;
  std::vector<CsvRow> rows_;
};

}  // namespace

std::unique_ptr<TrialWriter> MakeCsvWriter(const ExportedJob& job) {
  return std::make_unique<CsvWriter>(job);
}

}  // namespace tunefleet::client
