#include "server/access/rules.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace tunefleet::server {
namespace {

struct RuleEntry {
  std::string_view method;
  v1::Role least;
};

// docs/security.md repeats this, and a test holds the server to that page. gRPC's own services,
// health and reflection, are for anyone: probes have no token, and the contract is public.
constexpr auto kRules = std::to_array<RuleEntry>({
    {"LookupService/GetBestConfig", v1::ROLE_LOOKUP},
    {"LookupService/BatchGetBestConfigs", v1::ROLE_LOOKUP},
    {"LookupService/AwaitChange", v1::ROLE_LOOKUP},
    {"LookupService/ListBests", v1::ROLE_LOOKUP},
    {"LookupService/ListMisses", v1::ROLE_SUBMIT},

    {"TuningService/ListBestRevisions", v1::ROLE_LOOKUP},
    {"TuningService/SubmitJob", v1::ROLE_SUBMIT},
    {"TuningService/GetJob", v1::ROLE_SUBMIT},
    {"TuningService/ListJobs", v1::ROLE_SUBMIT},
    {"TuningService/WatchJob", v1::ROLE_SUBMIT},
    {"TuningService/CancelJob", v1::ROLE_SUBMIT},
    {"TuningService/FinishJob", v1::ROLE_SUBMIT},
    {"TuningService/DeleteJob", v1::ROLE_SUBMIT},
    {"TuningService/ListTrials", v1::ROLE_SUBMIT},
    {"TuningService/ListFinals", v1::ROLE_SUBMIT},
    {"TuningService/ImportTrials", v1::ROLE_SUBMIT},
    {"TuningService/ReportHints", v1::ROLE_SUBMIT},
    {"TuningService/ListAgents", v1::ROLE_SUBMIT},
    {"TuningService/FindMissingBlobs", v1::ROLE_SUBMIT},
    {"TuningService/UploadBlob", v1::ROLE_SUBMIT},
    {"TuningService/RevokeBest", v1::ROLE_SUBMIT},

    {"AgentService/Work", v1::ROLE_AGENT},
    {"AgentService/FetchJob", v1::ROLE_AGENT},
    {"AgentService/FetchBlob", v1::ROLE_AGENT},

    {"AdminService/CollectGarbage", v1::ROLE_ADMIN},
    {"AdminService/CreateToken", v1::ROLE_ADMIN},
    {"AdminService/ListTokens", v1::ROLE_ADMIN},
    {"AdminService/RevokeToken", v1::ROLE_ADMIN},
});

}  // namespace

Rule Rule::Of(const google::protobuf::Descriptor& request) {
  const google::protobuf::FileDescriptor& file = *request.file();
  std::vector<const google::protobuf::MethodDescriptor*> takers;
  for (int s = 0; s < file.service_count(); ++s) {
    for (int m = 0; m < file.service(s)->method_count(); ++m) {
      const auto* method = file.service(s)->method(m);
      if (method->input_type() == &request) takers.push_back(method);
    }
  }
  if (takers.size() != 1) return {.method = "the RPC of " + std::string(request.name())};
  const std::string name(takers[0]->name());
  const std::string path = std::string(takers[0]->service()->name()) + "/" + name;
  const auto* entry = std::ranges::find(kRules, path, &RuleEntry::method);
  return {.method = name, .least = entry == kRules.end() ? v1::ROLE_UNSPECIFIED : entry->least};
}

bool Rule::Allows(v1::Role role) const {
  return least != v1::ROLE_UNSPECIFIED && (role == least || role == v1::ROLE_ADMIN ||
                                           (role == v1::ROLE_SUBMIT && least == v1::ROLE_LOOKUP));
}

}  // namespace tunefleet::server
