#include "client/lib/answer.h"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <optional>
#include <utility>

#include "client/lib/answer_cache.h"
#include "client/lib/answer_memory.h"
#include "client/lib/bests_file.h"
#include "client/lib/include/tunefleet/c.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/identity/kernel_hash.h"
#include "core/lookup/config_filter.h"
#include "core/wire/encoding.h"
#include "platform/system/file.h"
#include "platform/system/host.h"

namespace tunefleet::library {
namespace {

using Request = v1::GetBestConfigRequest;
using Reply = std::optional<v1::GetBestConfigResponse>;

constexpr int kMatchBits = 30;

template <typename AnyRequest>
AnyRequest RequestNaming(const std::string& kernel) {
  AnyRequest request;
  if (IsKernelHash(kernel)) {
    request.set_kernel_hash(kernel);
  } else {
    request.set_job_name(kernel);
  }
  return request;
}

// All but the target.
Request RequestFor(const Query& query) {
  if (query.kernel.empty()) throw BadInput("the query names no kernel");
  if (!IsCleanText(query.kernel + ' ' + query.profile)) {
    throw BadInput("the kernel and the profile must be UTF-8");
  }
  auto request = RequestNaming<Request>(query.kernel);
  *request.mutable_workload() = ToProto(query.FullWorkload());
  for (const auto& entry : query.default_config) {
    try {
      RequireSoundValues({entry}, "default value");
      (*request.mutable_default_config())[entry.first] = ToProto(entry.second);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): no job can have such a value.
    }
  }
  request.set_profile(query.profile);
  for (int kind = 1; kind <= kMatchBits; ++kind) {
    const auto match = static_cast<v1::Match>(kind);
    if ((query.accept & MatchBit(match)) != 0) request.add_accept(match);
  }
  return request;
}

v1::ListBestsRequest AnyBestOf(const std::string& kernel) {
  auto request = RequestNaming<v1::ListBestsRequest>(kernel);
  request.set_page_size(1);
  return request;
}

// What the kernel was tuned with. Empty if there are no bests.
v1::Target TunedWith(const v1::ListBestsResponse& page) {
  return page.bests().empty() ? v1::Target() : page.bests(0).target();
}

// Like `tuned` in what `given` leaves open. An empty one is any.
TargetChoice ChoiceLike(const TargetChoice& given, const v1::Target& tuned) {
  TargetChoice choice = given;
  if (given.LeavesBackendOpen()) choice.backend = tuned.backend();
  if (choice.LeavesCompilerOpen() && choice.backend == tuned.backend()) {
    choice.compiler = OtherCompilerOf(tuned.toolkit());
  }
  return choice;
}

// Empty if there is no home folder.
std::filesystem::path CacheFolder(const Query& query) try {
  if (!query.cache_dir.empty()) return query.cache_dir;
  if (const auto folder = GetEnv("TUNEFLEET_LOOKUP_CACHE")) return *folder;
  MakePrivateFolder(TunefleetHome());
  return TunefleetHome() / "answers";
} catch (const std::exception&) {
  return {};
}

// The program is going to read the names of its default config.
void RequireLike(const Values& default_config, const Values& config) {
  for (const auto& [name, usual] : default_config) {
    const auto tuned = config.find(name);
    if (tuned == config.end()) {
      throw BadInput(fmt::format("it has no \"{}\", which the default config has", name));
    }
    if (AsNumber(tuned->second).has_value() != AsNumber(usual).has_value()) {
      throw BadInput(fmt::format("its \"{}\" is not of the default config's type", name));
    }
  }
}

// One query's way through the sources. Each Try function is true if its source has had the last
// word, which may be that there is no best.
//
// If the query leaves the backend open, each source says which the kernel was tuned with, so that
// no other vendor's driver is loaded. Likewise for the compiler.
class Inquiry {
 public:
  Inquiry(const Query& query, Answer& answer)
      : query_(query), answer_(answer), allowance_(query.deadline), request_(RequestFor(query)) {}

  void Run() {
    const std::string server = NamedServer(query_.server);
    const std::string bests =
        query_.bests_path.empty() ? GetEnv("TUNEFLEET_BESTS").value_or("") : query_.bests_path;
    if (server.empty() && !bests.empty()) {
      TryFile(bests, TUNEFLEET_SOURCE_FILE);
      return;
    }
    if (TryMemory(server)) return;
    const AnswerCache cache(CacheFolder(query_));
    AimAhead(cache);
    if (TryServer(server, cache) || (server.empty() && TryLocalCopy()) || TryCache(cache)) return;
    if (!bests.empty()) TryFile(bests, TUNEFLEET_SOURCE_FILE);
  }

 private:
  [[nodiscard]] bool IsOpen() const {
    return query_.target.LeavesBackendOpen() || query_.target.LeavesCompilerOpen();
  }

  // Gives the request its target.
  void AimAt(const v1::Target& tuned) {
    const TargetChoice choice = ChoiceLike(query_.target, tuned);
    const std::pair aim(choice.backend, choice.compiler);
    if (request_.has_target() && (tuned.backend().empty() || aim == aim_)) return;
    *request_.mutable_target() = allowance_.FindTarget(choice);
    aim_ = aim;
  }

  // After waiting for a server in vain, there would be no time left for this.
  void AimAhead(const AnswerCache& cache) {
    const std::optional<v1::Target> tuned =
        IsOpen() ? cache.GetTunedWith(query_.kernel) : std::nullopt;
    if (!query_.target.LeavesBackendOpen()) {
      AimAt(tuned.value_or(v1::Target()));
    } else if (tuned) {
      try {
        AimAt(*tuned);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the server may name another.
      }
    }
  }

  // An answer from memory is not written again, so each cache folder has its own.
  [[nodiscard]] std::string KeyInMemory(const google::protobuf::MessageLite& request) const {
    return std::string(request.GetTypeName()) + '\0' + query_.cache_dir + '\0' +
           CanonicalBytes(request);
  }

  bool TryMemory(const std::string& named) try {
    if (!IsAnythingRemembered()) return false;
    const std::string source = ServerVisit(named, allowance_).Source();
    const auto recall = [&](const auto& request, auto& reply) {
      const std::optional<std::string> bytes = Recall(source, KeyInMemory(request));
      return bytes && reply.ParseFromString(*bytes);
    };
    v1::Target tuned;
    if (IsOpen() && !recall(AnyBestOf(query_.kernel), tuned)) return false;
    AimAt(tuned);
    v1::GetBestConfigResponse response;
    if (!recall(request_, response)) return false;
    Take(response, TUNEFLEET_SOURCE_SERVER);
    return true;
  } catch (const Error&) {
    return false;  // The other sources will meet it too, and say so.
  }

  bool TryServer(const std::string& named, const AnswerCache& cache) {
    Reply reply;
    try {
      reply = AskServer(named);
    } catch (const std::exception& failure) {
      Note(failure.what());
      // The name may now have several profiles, and the cached one need not be the program's.
      const auto* error = dynamic_cast<const Error*>(&failure);
      if (!request_.has_job_name() || error == nullptr ||
          error->code() != Error::Code::kInvalidArgument) {
        return false;
      }
    }
    // Without a reply this erases the entry: a best that was revoked must not come back.
    cache.Put(request_, reply);
    if (!reply) return true;
    // For the compiler that was asked for: a fallback's would lead to another entry.
    v1::Target tuned = reply->best().target();
    tuned.set_toolkit(IsOpen() ? aim_.second : tuned.toolkit());
    cache.PutTunedWith(query_.kernel, tuned);
    Take(*reply, TUNEFLEET_SOURCE_SERVER);
    return true;
  }

  Reply AskServer(const std::string& named) {
    ServerVisit server(named, allowance_);
    Replies replies;
    if (IsOpen()) {
      v1::ListBestsResponse any;
      server.Call("LookupService/ListBests", AnyBestOf(query_.kernel), any);
      AimAt(TunedWith(any));
      replies[KeyInMemory(AnyBestOf(query_.kernel))] = TunedWith(any).SerializeAsString();
    }
    try {
      v1::GetBestConfigResponse response;
      server.Call("LookupService/GetBestConfig", request_, response);
      const std::uint64_t generation = response.generation();
      response.clear_generation();  // Or each change would have all ranks write to the cache.
      // The others are misses, each of which the server must count.
      if (generation != 0 && response.match() == v1::MATCH_EXACT) {
        replies[KeyInMemory(request_)] = response.SerializeAsString();
        Remember(server.Source(), generation, replies,
                 [&] { return server.WatchForChange(generation); });
      }
      return response;
    } catch (const Error& error) {
      if (error.code() != Error::Code::kNotFound) throw;
      Note(error.what());
      return std::nullopt;
    }
  }

  // The local server stops when it is idle, and leaves its bests behind.
  bool TryLocalCopy() {
    try {
      const std::filesystem::path copy = TunefleetHome() / "bests";
      return std::filesystem::is_directory(copy) && TryFile(copy, TUNEFLEET_SOURCE_CACHE);
    } catch (const std::exception&) {
      return false;
    }
  }

  bool TryCache(const AnswerCache& cache) {
    const Reply reply = request_.has_target() ? cache.Get(request_) : std::nullopt;
    return reply && Take(*reply, TUNEFLEET_SOURCE_CACHE);
  }

  bool TryFile(const std::filesystem::path& path, int source) {
    try {
      const std::shared_ptr<const BestIndex> index = LoadBests(path, query_.kernel);
      const v1::ListBestsResponse any = index->List(AnyBestOf(query_.kernel));
      if (any.bests().empty() && !index->HasJobNamed(query_.kernel)) {
        Note(fmt::format("{} has no best for {}", path.string(), query_.kernel));
        return true;
      }
      AimAt(TunedWith(any));
      const Lookup lookup = index->Find(request_);
      if (lookup.response) {
        Take(*lookup.response, source);
      } else {
        Note(lookup.refusal);
      }
      return true;
    } catch (const std::exception& error) {
      Note(error.what());
      return false;
    }
  }

  // Makes it the answer, unless the program could not use it.
  bool Take(const v1::GetBestConfigResponse& response, int source) {
    try {
      const v1::Best& best = response.best();
      // A cached answer may have been for a program with another default config.
      const std::string contradiction =
          lookup::FindContradiction(response.fixed(), request_.default_config());
      if (!contradiction.empty()) throw BadInput(contradiction);
      // Or it may be from a node whose device has the same name and other limits.
      const ValueMap& limits = request_.target().limits();
      const lookup::Assessment assessment =
          lookup::UsageRules(best.usage())
              .Assess({response.config(), request_.workload(), limits, limits});
      if (!assessment.objection.empty()) throw BadInput(assessment.objection);
      Answer taken{.source = source,
                   .note = answer_.note,
                   .config = FromProto(response.config()),
                   .measured_workload = FromProto(best.workload()),
                   .response = response,
                   .compilation = {}};
      RequireLike(query_.default_config, taken.config);
      taken.compilation = Compilation(best.usage(), taken.config, FromProto(request_.workload()),
                                      FromProto(limits));
      answer_ = std::move(taken);
      return true;
    } catch (const Error& error) {
      Note(fmt::format("the best config is not used: {}", error.what()));
      return false;
    }
  }

  void Note(std::string_view text) {
    answer_.note.append(answer_.note.empty() ? "" : "; ").append(text);
  }

  const Query& query_;
  Answer& answer_;
  Allowance allowance_;
  Request request_;
  // The backend and the compiler of the request's target; empty for the preferred ones.
  std::pair<std::string, std::string> aim_;
};

}  // namespace

Answer FindAnswer(const Query& query) {
  Answer answer;
  try {
    Inquiry(query, answer).Run();
  } catch (const std::exception& error) {
    answer.note = error.what();
  }
  if (answer.source != TUNEFLEET_SOURCE_DEFAULT) return answer;

  answer.config = query.default_config;
  Values macros = query.default_config;
  macros.insert(query.specialize.begin(), query.specialize.end());
  try {
    answer.compilation = Compilation::OfMacros(macros);
  } catch (const Error& error) {
    answer.note += fmt::format("; the default config has no definitions: {}", error.what());
  }
  return answer;
}

v1::Target TargetOfRuns(const Query& query, Allowance& allowance, ServerVisit& server) {
  const TargetChoice& given = query.target;
  v1::ListBestsResponse any;
  if (given.LeavesBackendOpen() || given.LeavesCompilerOpen()) {
    server.Call("LookupService/ListBests", AnyBestOf(query.kernel), any);
  }
  v1::Target target = allowance.FindTarget(ChoiceLike(given, TunedWith(any)));
  if (any.bests().empty() && given.LeavesCompilerOpen() &&
      std::ranges::count(LanguageOfBackend(target.backend()).other_compilers,
                         OtherCompilerOf(given.built_with)) > 0) {
    target.set_toolkit(given.built_with);
  }
  return target;
}

int MatchBit(v1::Match match) { return match > 0 && match <= kMatchBits ? 1 << (match - 1) : 0; }

}  // namespace tunefleet::library
