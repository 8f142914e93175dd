#include "client/tunectl/best_query.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <tuple>

#include "client/connection/lookup_client.h"
#include "client/formats/job_file.h"
#include "client/tunectl/job_paths.h"
#include "core/base/pattern.h"
#include "core/base/text.h"
#include "core/identity/kernel_hash.h"
#include "core/job/job_rules.h"
#include "core/wire/values.h"

namespace tunefleet::client {
namespace {

// A bare word is a job's name even if a folder or a program here has that name too.
bool NamesJobFile(const std::string& kernel) {
  std::error_code missing;
  return HasJobExtension(kernel) || ((kernel == "." || kernel.find('/') != std::string::npos) &&
                                     std::filesystem::exists(kernel, missing));
}

// Where the next ",NAME=" starts. Other commas belong to a value, as in "T=pair<int,int>".
std::size_t EndOfAssignment(std::string_view text) {
  constexpr std::string_view kInName =
      " abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  for (std::size_t comma = text.find(','); comma < text.size(); comma = text.find(',', comma + 1)) {
    const std::size_t end = text.find_first_not_of(kInName, comma + 1);
    if (end < text.size() && text[end] == '=') return comma;
  }
  return text.size();
}

std::string_view WithoutSpaces(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

}  // namespace

void BestFlags::Declare(Command& command, const std::string& otherwise) {
  command.Positional("JOB|HASH|NAME", kernel, "A job file, a kernel hash, or a job's name");
  command.Option("--workload", "NAME=VALUE", workload, "A value of the workload (repeatable)");
  command.Option("--device", "NAME", device, "A device's name, or a pattern with * " + otherwise);
  command.Option("--toolkit", "NAME", toolkit, "A toolkit's name, or a pattern " + otherwise);
  command.Option("--profile", "NAME", profile, "The profile (default: the job file's)");
}

BestQuery::BestQuery(const BestFlags& flags)
    : workload(ReadWorkloadFlags(flags.workload)),
      device(flags.device),
      toolkit(flags.toolkit),
      profile(flags.profile) {
  if (IsKernelHash(flags.kernel)) {
    kernel_hash = flags.kernel;
  } else if (NamesJobFile(flags.kernel)) {
    job = ReadJobFile(FindJobFile(flags.kernel), JobFileMode::kHash).job;
    // A T1 file's arguments are read only with their data.
    if (job->has_kernel() && job->arguments().empty())
      job = ReadJobFile(FindJobFile(flags.kernel)).job;
    kernel_hash = KernelHash(*job);
    rules = RulesOf(*job);
    if (profile.empty()) profile = rules->profile();
    rules->set_profile(profile);
  } else if (flags.kernel.empty() || flags.kernel.starts_with("k1:")) {
    throw BadInput(fmt::format(
        R"("{}" is not a job file, a job's name, or a kernel hash ("k1:" and 64 hex digits))",
        flags.kernel));
  } else {
    job_name = flags.kernel;
  }
  for (const std::string& text : {job_name, device, toolkit, profile}) {
    if (!IsCleanText(text)) throw BadInput(fmt::format("\"{}\" is not UTF-8", text));
  }
}

bool BestQuery::Covers(const v1::BestKey& key) const {
  const Values stored = FromProto(key.workload());
  const auto agrees = [&stored](const auto& given) {
    const auto found = stored.find(given.first);
    return found != stored.end() && CanMean(given.second, found->second);
  };
  return CoversTarget(key.device(), key.toolkit()) &&
         (profile.empty() || profile == key.profile()) && std::ranges::all_of(workload, agrees);
}

bool BestQuery::CoversTarget(const std::string& its_device, const std::string& its_toolkit) const {
  return (device.empty() || MatchesPattern(device, its_device)) &&
         (toolkit.empty() || MatchesPattern(toolkit, its_toolkit));
}

std::vector<v1::Best> BestQuery::ListServed(Connection& connection) const {
  LookupClient client(connection);
  std::vector<v1::Best> all = client.ListBests(MakeRequest<v1::ListBestsRequest>());
  const auto key_of = [](const v1::Best& best) {
    return std::tuple(best.kernel_hash(), best.profile(), best.target().device(),
                      best.target().toolkit(), FromProto(best.workload()));
  };
  std::vector<v1::Best> served;
  for (auto first = all.begin(), last = first; first != all.end(); first = last) {
    last = std::find_if(first, all.end(),
                        [&](const v1::Best& best) { return key_of(best) != key_of(*first); });
    std::optional<v1::GetBestConfigResponse> answer;
    if (last - first > 1) {
      auto request = MakeRequest<v1::GetBestConfigRequest>();
      *request.mutable_target() = first->target();
      *request.mutable_workload() = first->workload();
      request.set_profile(first->profile());
      request.add_accept(v1::MATCH_EXACT);
      request.set_browsing(true);
      answer = client.GetBestConfig(request);
    }
    std::copy_if(first, last, std::back_inserter(served),
                 [&](const v1::Best& best) { return !answer || answer->best().id() == best.id(); });
  }
  return served;
}

bool BestQuery::MayMeanFolder() const {
  std::error_code missing;
  return !job_name.empty() &&
         std::filesystem::exists(std::filesystem::path(job_name) / "job.yaml", missing);
}

std::string BestQuery::KernelText() const {
  if (MayMeanFolder()) {
    return fmt::format("the job name \"{0}\" (the folder is {0}/)", job_name);
  }
  return kernel_hash.empty() ? fmt::format("the job name \"{}\"", job_name)
                             : "kernel " + kernel_hash;
}

v1::BestKey KeyOfBest(const v1::Best& best) {
  v1::BestKey key;
  key.set_kernel_hash(best.kernel_hash());
  key.set_device(best.target().device());
  key.set_toolkit(best.target().toolkit());
  *key.mutable_workload() = best.workload();
  key.set_profile(best.profile());
  key.set_best_id(best.id());
  return key;
}

bool CanMean(const Value& typed, const Value& stored) {
  if (const auto* text = std::get_if<std::string>(&stored)) return ValueFromText(*text) == typed;
  // Two integers are never compared as doubles, which would round them.
  return typed.index() == stored.index() ? typed == stored : AsNumber(typed) == AsNumber(stored);
}

Values ReadWorkloadFlags(const std::vector<std::string>& flags) {
  Values workload;
  for (const std::string& flag : flags) {
    for (std::size_t start = 0; start <= flag.size();) {
      const std::string_view rest = std::string_view(flag).substr(start);
      const std::string_view piece = rest.substr(0, EndOfAssignment(rest));
      start += piece.size() + 1;
      const std::size_t equals = std::min(piece.find('='), piece.size());
      const std::string name(WithoutSpaces(piece.substr(0, equals)));
      if (name.empty() || equals + 1 >= piece.size() || !IsCleanText(piece)) {
        throw BadInput(fmt::format("--workload \"{}\": write NAME=VALUE, as in n=512", flag));
      }
      const std::string_view text = WithoutSpaces(piece.substr(equals + 1));
      const Value value = ValueFromText(text);
      if (std::holds_alternative<double>(value) && text.find_first_of(".eE") == text.npos) {
        throw BadInput(fmt::format("--workload \"{}\": an integer has at most 64 bits", flag));
      }
      if (!workload.emplace(name, value).second) {
        throw BadInput(fmt::format("--workload gives \"{}\" twice", name));
      }
    }
  }
  return workload;
}

}  // namespace tunefleet::client
