#include <memory>

#include "client/connection/tuning_client.h"
#include "client/display/listings.h"
#include "client/display/records.h"
#include "client/tunectl/best_query.h"
#include "client/tunectl/subcommands.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

int RunHistory(const BestFlags& flags, Context& context) {
  const BestQuery query(flags);
  std::vector<HistoryEntry> entries =
      TuningClient(context.Connect())
          .ListBestRevisions(query.MakeRequest<v1::ListBestRevisionsRequest>());
  if (entries.empty() && query.MayMeanFolder()) {
    BestFlags of_folder = flags;
    of_folder.kernel += '/';
    return RunHistory(of_folder, context);
  }
  const bool has_others =
      std::erase_if(entries, [&](const auto& entry) { return !query.Covers(entry.key()); }) > 0;
  if (entries.empty()) {
    throw Error(Error::Code::kNotFound,
                "there has been no best for " + query.KernelText() +
                    (has_others ? " with this device, toolkit, workload and profile" : ""));
  }
  if (context.json) {
    Json list = Json::List();
    for (const HistoryEntry& entry : entries) list.Add(RevisionJson(entry.key(), entry.revision()));
    PrintJson(list);
  } else {
    Print(HistoryText(entries));
  }
  return kExitDone;
}

}  // namespace

void DeclareHistory(Command& command, Context& context) {
  const auto flags = std::make_shared<BestFlags>();
  flags->Declare(command, "(default: all)");
  command.OnRun([flags, &context] { return RunHistory(*flags, context); });
}

}  // namespace tunefleet::client
