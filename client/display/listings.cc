#include "client/display/listings.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "client/display/phrases.h"
#include "client/display/records.h"
#include "client/display/table.h"
#include "core/wire/durations.h"
#include "core/wire/values.h"
#include "core/wire/words.h"

namespace tunefleet::client {
namespace {

constexpr std::size_t kNameWidth = 32;
constexpr std::size_t kNoteWidth = 100;

std::string NoteOn(const v1::JobStatus& job) {
  if (!job.waiting_for().empty()) return "waiting for " + job.waiting_for();
  if (!job.message().empty()) return job.message();
  if (job.imported() && !job.notes().empty()) return job.notes(0);
  if (job.searches_size() < job.search_count()) {
    return job.search_count() == 1 ? "1 search" : fmt::format("{} searches", job.search_count());
  }
  std::vector<const v1::Result*> results;
  for (const v1::SearchStatus& search : job.searches()) {
    for (const v1::Result& result : search.results()) results.push_back(&result);
  }
  if (results.empty()) return "";
  if (results.size() > 1) return Counted(std::ssize(results), "result");
  const double speedup = results[0]->speedup();
  return TimeText(results[0]->measurement().time_ms()) +
         (speedup > 0 ? " (" + SpeedupText(speedup) + ")" : "");
}

// Tables under headings, in the order in which the headings first came.
class Sections {
 public:
  explicit Sections(std::vector<std::string> columns) : columns_(std::move(columns)) {}

  Table& Under(const std::string& heading) {
    const auto [place, is_new] = places_.emplace(heading, tables_.size());
    if (is_new) tables_.emplace_back(heading, Table(columns_));
    return tables_[place->second].second;
  }

  [[nodiscard]] std::string Render() const {
    std::string text;
    for (const auto& [heading, table] : tables_) {
      text += (text.empty() ? "" : "\n") + heading + "\n" + table.Render("  ");
    }
    return text;
  }

 private:
  std::vector<std::string> columns_;
  std::map<std::string, std::size_t> places_;
  std::vector<std::pair<std::string, Table>> tables_;
};

}  // namespace

std::string JobsTable(std::span<const v1::JobStatus> jobs) {
  Table table(
      {">ID", "NAME", "STATE", ">TRIALS", ">FAILED", "SUBMITTED", "BY", ">PRIORITY", "NOTE"});
  const bool has_several_submitters = std::ranges::any_of(
      jobs, [&](const v1::JobStatus& job) { return job.submitter() != jobs.front().submitter(); });
  for (const v1::JobStatus& job : jobs) {
    const v1::TrialCounts& counts = job.trials();
    std::string trials = std::to_string(counts.measured() + counts.reused());
    if (!job.has_finish_time()) trials += fmt::format("/{}", counts.planned());
    table.Add({std::to_string(job.id()), OneLine(job.name(), kNameWidth), ToWord(job.state()),
               trials, counts.failed() > 0 ? std::to_string(counts.failed()) : "",
               LocalTimeText(FromProto(job.submit_time())),
               has_several_submitters ? OneLine(job.submitter(), kNameWidth) : "",
               job.priority() != 0 ? std::to_string(job.priority()) : "",
               OneLine(NoteOn(job), kNoteWidth)});
  }
  return table.Render();
}

std::string AgentsTable(std::span<const v1::AgentStatus> agents) {
  Table table({"HOST", ">LEASES", "DEVICE", "TOOLKIT", "LANGUAGES", "OUT OF SERVICE"});
  for (const v1::AgentStatus& agent : agents) {
    if (agent.devices().empty()) table.Add({agent.host(), std::to_string(agent.leases())});
    bool is_first = true;
    for (const v1::Device& device : agent.devices()) {
      table.Add({is_first ? agent.host() : "", is_first ? std::to_string(agent.leases()) : "",
                 device.target().device(), device.target().toolkit(),
                 fmt::to_string(fmt::join(device.languages(), ", ")), device.out_of_service()});
      is_first = false;
    }
  }
  return table.Render();
}

std::string MissesTable(std::span<const v1::Miss> misses) {
  Sections sections({">COUNT", "WORKLOAD", "PROFILE", "LAST", ">QUEUED JOB"});
  for (const v1::Miss& miss : misses) {
    sections
        .Under(fmt::format("{}\non {}, {}", OneLine(miss.kernel_hash()), OneLine(miss.device()),
                           OneLine(miss.toolkit())))
        .Add({std::to_string(miss.count()), ValuesText(FromProto(miss.workload())), miss.profile(),
              LocalTimeText(FromProto(miss.last_time())),
              miss.job_id() > 0 ? std::to_string(miss.job_id()) : ""});
  }
  return sections.Render();
}

std::string HistoryText(std::span<const v1::ListBestRevisionsResponse::Entry> entries) {
  const bool is_one_kernel = std::ranges::all_of(entries, [&](const auto& entry) {
    return entry.key().kernel_hash() == entries.front().key().kernel_hash();
  });
  const auto key_text = [&](const auto& entry) {
    return (is_one_kernel ? "" : entry.key().kernel_hash() + "\n") + BestKeyText(entry.key());
  };
  std::map<std::string, std::set<std::int64_t>> bests_by_key;
  for (const auto& entry : entries) bests_by_key[key_text(entry)].insert(entry.key().best_id());
  Sections sections({">REVISION", "WHEN", "CHANGE", ">TIME", ">JOB", "SERVED", "NOTE"});
  for (const auto& entry : entries) {
    const v1::BestRevision& revision = entry.revision();
    const v1::Best& best = revision.best();
    const std::vector<std::string> order = NamesOf(best.usage().parameters());
    std::string note = revision.reason();
    if (revision.change() == v1::BEST_CHANGE_REVOKED) {
      note = fmt::format("was {}{}{}", ValuesText(FromProto(revision.revoked_config()), order),
                         note.empty() ? "" : ": ", note);
    }
    if (revision.change() == v1::BEST_CHANGE_LIFTED) {
      note = fmt::format("{} may win again{}{}",
                         ValuesText(FromProto(revision.revoked_config()), order),
                         note.empty() ? "" : ": ", note);
    }
    std::string heading = key_text(entry);
    if (bests_by_key[heading].size() > 1) {
      heading += fmt::format("\nbest {}: the {} of {}{}", entry.key().best_id(),
                             entry.shared() ? "shared winner" : "winner", OneLine(entry.job_name()),
                             entry.owner().empty() ? "" : ", by " + OneLine(entry.owner()));
    }
    const bool serves = revision.has_best();
    sections.Under(heading).Add(
        {std::to_string(revision.revision()), LocalTimeText(FromProto(revision.change_time())),
         ToWord(revision.change()), serves ? TimeText(best.time_ms()) : "",
         serves ? std::to_string(best.job_id()) : "",
         serves ? ValuesText(FromProto(best.config()), order) : "nothing", note});
  }
  return sections.Render();
}

std::string BestKeyText(const v1::BestKey& key) {
  return PlaceText(FromProto(key.workload()), key.device(), key.toolkit()) +
         (key.profile() == "time_ms" ? "" : ", profile " + OneLine(key.profile()));
}

}  // namespace tunefleet::client
