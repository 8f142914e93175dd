#include <fmt/core.h>

#include <memory>
#include <optional>
#include <set>

#include "client/connection/tuning_client.h"
#include "client/display/listings.h"
#include "client/display/phrases.h"
#include "client/display/records.h"
#include "client/tunectl/best_query.h"
#include "client/tunectl/subcommands.h"
#include "core/base/text.h"
#include "core/wire/values.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

struct RevokeFlags {
  BestFlags which;
  std::string reason;
  std::optional<std::int64_t> revision;
};

// The newest revision of the one served best that the query covers. It never guesses.
HistoryEntry FindServed(const BestQuery& query, TuningClient& client) {
  std::vector<HistoryEntry> served;
  std::set<std::string> seen;
  for (HistoryEntry& entry :
       client.ListBestRevisions(query.MakeRequest<v1::ListBestRevisionsRequest>())) {
    const bool is_newest = seen.insert(entry.key().kernel_hash() + BestKeyText(entry.key())).second;
    if (is_newest && entry.revision().has_best() && query.Covers(entry.key())) {
      served.push_back(std::move(entry));
    }
  }
  if (served.size() == 1) return served.front();
  if (served.empty()) {
    throw Error(Error::Code::kNotFound, "no such best is served for " + query.KernelText());
  }
  std::string message = fmt::format(
      "{} bests fit; choose one by its hash, --workload, --device, --toolkit or --profile:",
      served.size());
  for (const HistoryEntry& entry : served) {
    message += "\n  " + BestKeyText(entry.key());
    if (query.kernel_hash.empty()) message += ", " + entry.key().kernel_hash();
  }
  throw BadInput(message);
}

std::string ConfigOfBest(const v1::Best& best) {
  return ValuesText(FromProto(best.config()), NamesOf(best.usage().parameters()));
}

int RunRevoke(const RevokeFlags& flags, Context& context) {
  const BestQuery query(flags.which);
  if (!IsCleanText(flags.reason)) throw BadInput("--reason is not UTF-8");
  TuningClient client(context.Connect());
  const HistoryEntry served = FindServed(query, client);
  v1::RevokeBestRequest request;
  *request.mutable_key() = served.key();
  request.set_revision(flags.revision.value_or(served.revision().revision()));
  request.set_reason(flags.reason);
  const v1::BestRevision revision = client.RevokeBest(request);
  if (context.json) {
    PrintJson(RevisionJson(served.key(), revision));
    return kExitDone;
  }
  Print(fmt::format("Revoked {}\n  for {}.\n{}\n",
                    ValuesText(FromProto(revision.revoked_config()),
                               NamesOf(served.revision().best().usage().parameters())),
                    BestKeyText(served.key()),
                    revision.has_best() ? ConfigOfBest(revision.best()) + " is served again."
                                        : "No earlier best takes its place."));
  return kExitDone;
}

}  // namespace

void DeclareRevoke(Command& command, Context& context) {
  const auto flags = std::make_shared<RevokeFlags>();
  flags->which.Declare(command, "(default: any)");
  command.Option("--reason", "TEXT", flags->reason, "Why, for the history");
  command.Option("--revision", "N", flags->revision, "Refuse unless this is the current revision")
      .Within(1);
  command.SetNotes(
      "The flags must fit exactly one best. The best that it had beaten, if any, is served again,\n"
      "and the config stays out of finals until a job is submitted with --remeasure.");
  command.OnRun([flags, &context] { return RunRevoke(*flags, context); });
}

}  // namespace tunefleet::client
