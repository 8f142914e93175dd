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
  bool undo = false;
};

[[noreturn]] void RefuseToGuess(const BestQuery& query, const std::string& what,
                                const std::vector<std::pair<v1::BestKey, std::string>>& fitting) {
  std::string message = fmt::format(
      "{} {} fit; choose one by its job's file or name, its hash, --workload, --device, --toolkit "
      "or --profile:",
      fitting.size(), what);
  for (const auto& [key, detail] : fitting) {
    message += fmt::format("\n  {}: {}", BestKeyText(key), detail);
    if (query.kernel_hash.empty()) message += ", " + key.kernel_hash();
  }
  throw BadInput(message);
}

// The one served best that the query covers. It never guesses.
v1::Best FindServed(const BestQuery& query, Context& context) {
  const std::vector<v1::Best> served = query.ListServed(context.Connect());
  std::vector<std::pair<v1::BestKey, std::string>> fitting;
  const v1::Best* found = nullptr;
  for (const v1::Best& best : served) {
    if (!query.Covers(KeyOfBest(best))) continue;
    fitting.emplace_back(KeyOfBest(best), OneLine(best.job_name()));
    found = &best;
  }
  if (fitting.size() > 1) RefuseToGuess(query, "bests", fitting);
  if (found != nullptr) return *found;
  throw Error(Error::Code::kNotFound, "no such best is served for " + query.KernelText());
}

// The latest revoke in force under the one key that the query covers.
HistoryEntry FindRevoke(const BestQuery& query, std::optional<std::int64_t> revision,
                        TuningClient& client) {
  std::vector<HistoryEntry> found;
  std::vector<std::pair<v1::BestKey, std::string>> fitting;
  std::set<std::string> seen;
  for (HistoryEntry& entry :
       client.ListBestRevisions(query.MakeRequest<v1::ListBestRevisionsRequest>())) {
    const v1::BestRevision& made = entry.revision();
    if (!made.in_force() || !query.Covers(entry.key()) ||
        revision.value_or(made.revision()) != made.revision() ||
        !seen.insert(entry.key().kernel_hash() + BestKeyText(entry.key())).second) {
      continue;
    }
    fitting.emplace_back(entry.key(), ValuesText(FromProto(made.revoked_config())));
    found.push_back(std::move(entry));
  }
  if (found.size() > 1) RefuseToGuess(query, "revokes", fitting);
  if (!found.empty()) return found.front();
  throw Error(Error::Code::kNotFound, "no such revoke is in force for " + query.KernelText());
}

std::string ConfigOfBest(const v1::Best& best) {
  return ValuesText(FromProto(best.config()), NamesOf(best.usage().parameters()));
}

int RunRevoke(const RevokeFlags& flags, Context& context) {
  const BestQuery query(flags.which);
  if (!IsCleanText(flags.reason)) throw BadInput("--reason is not UTF-8");
  TuningClient client(context.Connect());
  v1::RevokeBestRequest request;
  std::vector<std::string> order;
  if (flags.undo) {
    const HistoryEntry revoke = FindRevoke(query, flags.revision, client);
    *request.mutable_key() = revoke.key();
    request.set_revision(revoke.revision().revision());
  } else {
    const v1::Best served = FindServed(query, context);
    *request.mutable_key() = KeyOfBest(served);
    request.set_revision(flags.revision.value_or(served.revision()));
    order = NamesOf(served.usage().parameters());
  }
  request.set_reason(flags.reason);
  request.set_undo(flags.undo);
  const v1::BestRevision revision = client.RevokeBest(request);
  if (context.json) {
    PrintJson(RevisionJson(request.key(), revision));
    return kExitDone;
  }
  std::string outcome = revision.has_best() ? ConfigOfBest(revision.best()) + " is served again."
                                            : "No earlier best of its job takes its place.";
  if (flags.undo) outcome = "It may win again when its job is next submitted.";
  Print(fmt::format("{} {}\n  for {}.\n{}\n", flags.undo ? "Lifted the revoke of" : "Revoked",
                    ValuesText(FromProto(revision.revoked_config()), order),
                    BestKeyText(request.key()), outcome));
  return kExitDone;
}

}  // namespace

void DeclareRevoke(Command& command, Context& context) {
  const auto flags = std::make_shared<RevokeFlags>();
  flags->which.Declare(command, "(default: any)");
  command.Option("--reason", "TEXT", flags->reason, "Why, for the history");
  command.Option("--revision", "N", flags->revision, "Refuse unless this is the current revision")
      .Within(1);
  command.Switch("--undo", flags->undo,
                 "Lift the latest revoke, or that of --revision; for its revoker or an admin");
  command.SetNotes(
      "The flags must fit exactly one best. The best that it had beaten, if any, is served again,\n"
      "and the config neither wins nor stands in there until the revoke is lifted.");
  command.OnRun([flags, &context] { return RunRevoke(*flags, context); });
}

}  // namespace tunefleet::client
