#include "client/recordings/recording.h"

#include <fmt/core.h>

#include <istream>
#include <string_view>
#include <utility>

#include "client/recordings/cache_reader.h"
#include "client/recordings/ktt_reader.h"
#include "client/recordings/python_json_buffer.h"
#include "client/recordings/record_fields.h"
#include "client/recordings/t4_reader.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace tunefleet::client {
namespace {

constexpr int kMaxRecordingDepth = 16;

// Takes the parser's events, tells the formats apart, and keeps no record's JSON longer than it
// must.
class RecordingParser {
 public:
  // Returns whether the parser should keep what it has just parsed.
  bool OnEvent(int depth, RecordJson::parse_event_t event, RecordJson& parsed) {
    using Event = RecordJson::parse_event_t;
    if (depth > kMaxRecordingDepth) throw BadInput("is nested too deeply to be a recording");
    if (depth == 0 || depth > 2) return true;
    if (event == Event::key) {
      (depth == 1 ? section_ : record_key_) = RecordedText(parsed);
    } else if (event == Event::object_start || event == Event::array_start) {
      if (depth == 1) OpenSection(event == Event::object_start);
    } else if (depth == 1) {
      if (!in_records_) header_[section_] = parsed;
      in_records_ = false;
    } else if (in_records_) {
      if (t4_) t4_->Add(parsed);
      if (ktt_) ktt_->Add(parsed);
      if (cache_) cache_->Add(header_, record_key_, std::move(parsed));
      return false;
    }
    return true;
  }

  std::vector<Recording> Finish(bool interrupted) && {
    std::vector<Recording> recordings = FinishReader(interrupted);
    const RecordJson& about = t4_ ? MemberOrNull(header_, "metadata") : header_;
    if (!MemberOrNull(MemberOrNull(about, kOwnKey), "maximize").is_boolean()) {
      for (Recording& recording : recordings) GuessDirection(recording);
    }
    return recordings;
  }

 private:
  std::vector<Recording> FinishReader(bool interrupted) {
    // T4 is written all at once, so one that stops short is damaged, and may have lost its unit.
    if (t4_ && interrupted) throw BadInput("is a T4 file that has been cut off");
    if (t4_) return std::move(*t4_).Finish(header_);
    if (ktt_ && interrupted) throw BadInput("is a file of KTT's that has been cut off");
    if (ktt_) return {std::move(*ktt_).Finish(header_)};
    if (!cache_ && interrupted) throw BadInput("ends before its first record");
    if (!cache_) {
      throw BadInput(header_.contains("ConfigurationSpace")
                         ? "is a T1 file, which has no results; tunectl submit takes it"
                         : R"(is neither a Kernel Tuner cache nor T4 nor KTT's JSON: it has no )"
                           R"("cache" object, and no list "results" or "Results")");
    }
    std::vector<Recording> recordings;
    recordings.push_back(std::move(*cache_).Finish(header_));
    recordings.front().interrupted = interrupted;
    return recordings;
  }

  void OpenSection(bool is_object) {
    in_records_ = is_object ? section_ == "cache" : section_ == "results" || section_ == "Results";
    if (!in_records_) return;
    if (cache_ || t4_ || ktt_)
      throw BadInput(fmt::format(R"(has a second set of records, "{}")", section_));
    if (is_object) {
      cache_.emplace();
    } else if (section_ == "Results") {
      ktt_.emplace();
    } else {
      t4_.emplace();
    }
  }

  RecordJson header_ = RecordJson::object();
  std::string section_;
  std::string record_key_;
  bool in_records_ = false;
  std::optional<CacheReader> cache_;
  std::optional<T4Reader> t4_;
  std::optional<KttReader> ktt_;
};

std::vector<Recording> ParseRecordings(PythonJsonBuffer& buffer) {
  RecordingParser parser;
  std::istream stream(&buffer);
  bool interrupted = false;
  try {
    std::ignore = RecordJson::parse(stream, [&](int depth, auto event, RecordJson& parsed) {
      return parser.OnEvent(depth, event, parsed);
    });
  } catch (const RecordJson::exception& error) {
    interrupted = buffer.exhausted();
    const std::string_view cause = error.what();  // After the library's "[json.exception...] ".
    if (!interrupted) {
      throw BadInput("is not JSON: " + CleanText(cause.substr(cause.find(' ') + 1), 300));
    }
  }
  return std::move(parser).Finish(interrupted);
}

}  // namespace

Values Recording::ConfigOf(const RecordedTrial& trial) const {
  Values config;
  for (std::size_t axis = 0; axis < parameters.size(); ++axis) {
    config.emplace(parameters[axis].name, parameters[axis].values[trial.point[axis]]);
  }
  return config;
}

std::string ProblemSizeName(std::size_t axis) {
  constexpr std::string_view kAxes = "xyz";
  return "problem_size_" +
         (axis < kAxes.size() ? std::string(1, kAxes[axis]) : std::to_string(axis + 1));
}

std::vector<Recording> ReadRecordings(const std::filesystem::path& path) {
  try {
    PythonJsonBuffer buffer(path);
    return ParseRecordings(buffer);
  } catch (const Error& error) {
    const bool is_csv = path.extension() == ".csv" && std::filesystem::exists(path);
    throw Error(error.code(),
                fmt::format("{}: {}", path.string(),
                            is_csv ? "CSV is not read; export with --format t4" : error.what()));
  }
}

Recording ReadRecording(const std::filesystem::path& path) {
  std::vector<Recording> recordings = ReadRecordings(path);
  if (recordings.size() == 1) return std::move(recordings.front());
  throw BadInput(
      fmt::format("{}: holds {} targets or workloads; export one, with --device, --toolkit or "
                  "--workload",
                  path.string(), recordings.size()));
}

}  // namespace tunefleet::client
