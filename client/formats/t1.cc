#include "client/formats/t1.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "core/base/suggestion.h"

namespace tunefleet::formats {
namespace {

// Those that may be left out, so that a slip in one would go unnoticed.
const std::vector<std::string>& OptionalT1Keys() {
  static const std::vector<std::string> kKeys = {
      "AccessType",       "Arguments",          "Attributes", "Budget",
      "CompilerOptions",  "Conditions",         "Default",    "FillType",
      "FillValue",        "GlobalSizeType",     "GridDivX",   "GridDivY",
      "GridDivZ",         "KernelTypeNames",    "MemType",    "ProblemSize",
      "RandomSeed",       "ReferenceArguments", "Search",     "SharedMemory",
      "ValidationMethod", "ValidationThreshold"};
  return kKeys;
}

// Finds the keys that no reader asked for. Those of a list's items count once.
class UnreadKeys {
 public:
  explicit UnreadKeys(const T1Reading& t1) : t1_(t1), read_(t1.file.lines) {}

  void Search(const Field& field, const std::string& name) {
    // A single item may stand in for a list.
    const auto next = read_.lower_bound(field.path() + "[0].");
    if (field.is_list() ||
        (next != read_.end() && next->first.starts_with(field.path() + "[0]."))) {
      for (const Field& item : field.Items(kMaxExpandedBytes)) Search(item, name);
      return;
    }
    if (!field.is_map()) return;
    for (const Field& entry : field.Entries()) {
      if (entry.is_null()) continue;
      const std::string key = name + entry.path().substr(field.path().size());
      if (read_.contains(entry.path())) {
        Search(entry, key);
      } else if (const std::string advice = AdviceFor(entry.key()); !advice.empty()) {
        t1_.Warn(entry, "this key is unknown, and has no effect" + advice);
      } else if (std::ranges::count(names_, key) == 0) {
        names_.push_back(key);
      }
    }
  }

  // But for those that look misspelt, which have a warning each.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

 private:
  static std::string AdviceFor(const std::string& key) {
    const bool is_known = std::ranges::count(OptionalT1Keys(), key) > 0 || key == "GlobalSize";
    return is_known ? "" : DidYouMean(key, OptionalT1Keys());
  }

  const T1Reading& t1_;
  FieldLines read_;
  std::vector<std::string> names_;
};

void WarnOfOtherModes(const T1Reading& t1) {
  if (const auto device = t1.kernel.Find("Device")) {
    t1.Warn(*device, "a T1 file does not choose the device here; --target does");
    if (device->is_map()) (void)device->Entries();
  }
  if (const auto profiling = t1.kernel.Find("Profiling"); profiling && profiling->AsBool()) {
    t1.Warn(*profiling, "no profiling counters are collected");
  }
  if (const auto recording = t1.kernel.Find("SimulationInput")) {
    t1.Warn(*recording, "the configs really run; `tunectl simulate` replays a recording");
  }
}

// Since "Condition" for "Conditions" changes the count.
void WarnOfSlipsInSpace(const Field& root, client::JobFile& file) {
  const Field space = root.Get("ConfigurationSpace");
  for (const Field& item : space.Get("TuningParameters").Items()) (void)item.Find("Type");
  const T1Reading t1 = {root, space, file, file.job};
  UnreadKeys(t1).Search(space, "");
}

// All else would be read as KTT's.
void RefuseMisspeltDialect(const Field& kernel) {
  if (kernel.Find("ProblemSize")) return;
  FieldLines unused;
  for (const Field& entry : kernel.NotingIn(unused).Entries()) {
    const std::string advice = DidYouMean(entry.key(), std::vector<std::string>{"ProblemSize"});
    if (!advice.empty() && !entry.is_null()) entry.Refuse("this key is unknown" + advice);
  }
}

void WarnOfUnreadKeys(const T1Reading& t1) {
  (void)t1.root.Find("$schema");
  if (const auto general = t1.root.Find("General"); general && general->is_map()) {
    (void)general->Find("FormatVersion");
  }
  UnreadKeys unread(t1);
  unread.Search(t1.root, "");
  if (unread.names().empty()) return;
  t1.file.warnings.push_back(
      {"", fmt::format("these have no effect here: {}", fmt::join(unread.names(), ", "))});
}

}  // namespace

void T1Reading::Warn(const Field& field, std::string_view text) const {
  field.StandFor(field.path());
  file.warnings.push_back({field.path(), fmt::format("{}: {}", field.path(), text)});
}

bool T1Reading::HasParameter(std::string_view name) const {
  return std::ranges::count(job.parameters(), name, &v1::Parameter::name) > 0;
}

bool IsT1(const Field& root) {
  return root.is_map() && (root.Find("ConfigurationSpace") || root.Find("KernelSpecification"));
}

void ReadT1(const Field& root, const JobFolder& folder, client::JobFileMode mode,
            client::JobFile& file) {
  ReadT1Space(root, file.job);
  if (mode == client::JobFileMode::kSpace) return WarnOfSlipsInSpace(root, file);
  const T1Reading t1 = {root, root.Get("KernelSpecification"), file, file.job};
  RefuseMisspeltDialect(t1.kernel);
  ReadT1Kernel(t1, folder);
  if (mode == client::JobFileMode::kHash) return;
  ReadT1Arguments(t1);
  ReadT1Baseline(t1);
  ReadT1Search(t1);
  WarnOfOtherModes(t1);
  WarnOfUnreadKeys(t1);
}

}  // namespace tunefleet::formats
