// Random histories by two submitters. No answer, by any route, may break a rule of docs/lookups.md.

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <map>
#include <regex>
#include <set>

#include "client/exports/bests_header.h"
#include "client/lib/answer.h"
#include "client/lib/include/tunefleet/c.h"
#include "core/base/random.h"
#include "core/lookup/bests_json.h"
#include "platform/system/file.h"
#include "tests/lookups/fixture.h"
#include "tunefleet/v1/lookup_service.grpc.pb.h"

namespace tunefleet::server {
namespace {

constexpr int kSteps = 14;
constexpr int kQuestionsPerStep = 10;
const std::vector<std::int64_t> kTunedSizes = {16, 20, 32};
const std::vector<std::int64_t> kAskedSizes = {16, 20, 32, 16, 20, 32, 17, 28, 35, 48};
const std::vector<std::string> kTypes = {"float", "float", "double"};
const std::vector<std::string> kToolkits = {"gcc 1", "gcc 1", "gcc 2"};

// T, x, n and the toolkit.
using Place = std::tuple<std::string, std::int64_t, std::int64_t, std::string>;

Place PlaceOf(const Values& config, std::int64_t n, const std::string& toolkit) {
  return {std::get<std::string>(config.at("T")), std::get<std::int64_t>(config.at("x")), n,
          toolkit};
}

enum class Route { kHash, kName, kFile };

struct Asking {
  Spec spec;  // Gives the name or the file, and the toolkit.
  Route route = Route::kHash;
  std::int64_t n = 0;
  std::string default_type{};  // Empty for no default config.
};

// The rules, from all that has happened so far.
struct Model {
  struct Revoked {
    v1::Best best;
    std::string revoker;
    bool binds_all = false;
  };

  // The newest job that passes.
  [[nodiscard]] const Spec* Newest(const auto& passes) const {
    const auto found = std::ranges::find_if(jobs.rbegin(), jobs.rend(),
                                            [&](const auto& job) { return passes(job.second); });
    return found == jobs.rend() ? nullptr : &found->second;
  }

  // For each owner and name, in the order of their first jobs: the newest job that may be meant.
  [[nodiscard]] std::vector<const Spec*> Meant(const Asking& asking) const {
    std::vector<const Spec*> meant;
    for (const auto& entry : jobs) {
      const Spec& job = entry.second;
      const Spec* newest = Newest([&](const Spec& each) {
        return each.owner == job.owner && each.name == job.name &&
               (asking.default_type.empty() || each.type == asking.default_type);
      });
      if (newest == nullptr || std::ranges::count(meant, newest) > 0) continue;
      if (asking.route == Route::kHash || job.name == asking.spec.name) meant.push_back(newest);
    }
    // A name means the problem of whoever used it first.
    const std::vector<const Spec*> all = meant;
    std::erase_if(meant, [&](const Spec* job) {
      return (*std::ranges::find(all, job->name, &Spec::name))->type != job->type;
    });
    return meant;
  }

  [[nodiscard]] std::string FindFault(const Place& place, bool is_exact) const {
    const auto& [type, x, n, toolkit] = place;
    if (skips_tail && n % x != 0) return "it is wrong there";
    if (seen_wrong.contains(place)) return "it was seen to be wrong there";
    for (const Revoked& each : revoked) {
      if ((each.binds_all || !is_exact) &&
          place == PlaceOf(FromProto(each.best.config()), each.best.workload().at("n").int_value(),
                           each.best.target().toolkit())) {
        return "it was revoked there";
      }
    }
    return "";
  }

  // Empty if the answer breaks no rule.
  [[nodiscard]] std::string FindBreach(const Asking& asking,
                                       const v1::GetBestConfigResponse& answer) const {
    const Place place = PlaceOf(FromProto(answer.config()), asking.n, asking.spec.toolkit);
    const std::string& type = std::get<0>(place);
    const std::int64_t x = std::get<1>(place);
    std::string fault = FindFault(place, answer.match() == v1::MATCH_EXACT);
    if (!fault.empty()) return fault;
    const Spec& finder = jobs.at(answer.best().job_id());
    const Spec* rules = Newest([&](const Spec& each) {
      return std::tie(each.owner, each.name, each.type) ==
             std::tie(finder.owner, finder.name, type);
    });
    if (!rules->Allows(x, asking.n)) return "the newest job of its name does not allow it";
    if (!asking.default_type.empty() && type != asking.default_type) return "it is of another type";
    if (asking.route == Route::kFile) {
      const bool fits = type == asking.spec.type && asking.spec.Allows(x, asking.n);
      return fits ? "" : "the file could not have produced it";
    }
    const std::vector<const Spec*> meant = Meant(asking);
    if (meant.empty() ||
        std::ranges::any_of(meant, [&](const Spec* job) { return job->type != type; })) {
      return "another problem may be meant";
    }
    const Spec* senior = Newest([&](const Spec& each) {
      return each.owner == meant.front()->owner && std::ranges::count(meant, &each) > 0;
    });
    if (asking.route == Route::kName)
      return senior->Allows(x, asking.n) ? "" : "the name forbids it";
    const bool is_loosened = finder.owner != senior->owner && senior->divides && asking.n % x != 0;
    return is_loosened ? "it breaks the first owner's constraint" : "";
  }

  std::map<std::int64_t, Spec> jobs;  // By id.
  bool skips_tail = false;
  std::set<Place> broken;
  std::set<Place> seen_wrong;
  std::vector<Revoked> revoked;
};

class ServedLookups final : public v1::LookupService::Service {
 public:
  explicit ServedLookups(Lookups& lookups) : lookups_(lookups) {}

  grpc::Status GetBestConfig(grpc::ServerContext* /*context*/,
                             const v1::GetBestConfigRequest* request,
                             v1::GetBestConfigResponse* response) override try {
    response->ParseFromString(lookups_.Find(*request));
    return grpc::Status::OK;
  } catch (const Error& error) {
    return {grpc::NOT_FOUND, error.what()};
  }

 private:
  Lookups& lookups_;
};

class LookupHistoryTest : public LookupsFixture, public ::testing::WithParamInterface<int> {
 protected:
  bool IsRight(const Values& config, std::int64_t n, const std::string& toolkit) override {
    const Place place = PlaceOf(config, n, toolkit);
    if (!model.broken.contains(place) && (!model.skips_tail || n % std::get<1>(place) == 0))
      return true;
    model.seen_wrong.insert(place);
    return false;
  }

  // Each size has another fastest config.
  double TimeOf(const Question& q) override {
    return static_cast<double>(1 + (q.x * 3 + q.n) % 11);
  }

  template <typename T>
  T AnyOf(const std::vector<T>& items) {
    return items[random.Below(items.size())];
  }
  bool OneIn(std::uint64_t count) { return random.Below(count) == 0; }

  // x=1 is always right, and is never revoked, so every job succeeds.
  Spec AnySpec() {
    return {.owner = OneIn(2) ? "alice" : "bob",
            .name = OneIn(3) ? "other" : "scale",
            .type = AnyOf(kTypes),
            .x = AnyOf<std::vector<std::int64_t>>({{1, 2, 4, 8}, {1, 2, 4}, {1, 8}, {1, 2}}),
            .divides = OneIn(2),
            .n = AnyOf<std::vector<std::int64_t>>({{16}, {20}, {32}, {16, 20}, {16, 32}}),
            .shared = OneIn(5),
            .toolkit = AnyOf(kToolkits),
            .remeasure = OneIn(2)};
  }

  static v1::GetBestConfigRequest RequestOf(const Asking& asking) {
    v1::GetBestConfigRequest request = std::array{ByHash, ByName, ByFile}.at(
        static_cast<std::size_t>(asking.route))(asking.spec, asking.n);
    if (!asking.default_type.empty()) {
      (*request.mutable_default_config())["T"].set_string_value(asking.default_type);
    }
    return request;
  }

  void SubmitOne() {
    const Spec spec = AnySpec();
    const Asking asking = {.spec = spec, .n = spec.n[0], .default_type = spec.type};
    const auto before = Ask(RequestOf(asking));
    const std::vector<const Spec*> meant = model.Meant(asking);
    const v1::JobStatus job = Submitted(spec);
    story += fmt::format("job {}: {} {} {} x={} n={}{}{}{} on {}\n", job.id(), spec.owner,
                         spec.name, spec.type, fmt::join(spec.x, ","), fmt::join(spec.n, ","),
                         spec.divides ? " divides" : "", spec.shared ? " shared" : "",
                         spec.remeasure ? " remeasure" : "", spec.toolkit);
    ASSERT_EQ(job.state(), v1::JOB_STATE_SUCCEEDED) << job.message() << '\n' << story;
    model.jobs[job.id()] = spec;
    for (const std::int64_t n : spec.n) {
      const auto own = Ask(ByFile(spec, n));
      ASSERT_TRUE(own && own->match() == v1::MATCH_EXACT) << refusal << '\n' << story;
    }

    // The first owner's best is not swapped for a slower one, or taken over, by another's job.
    if (!before || before->match() != v1::MATCH_EXACT) return;
    const std::string& owner = model.jobs.at(before->best().job_id()).owner;
    const Place place = PlaceOf(FromProto(before->config()), asking.n, spec.toolkit);
    if (owner == spec.owner || owner != meant.front()->owner || model.seen_wrong.contains(place) ||
        model.Meant(asking).front()->owner != owner) {
      return;
    }
    const auto after = Ask(RequestOf(asking));
    ASSERT_TRUE(after) << refusal << '\n' << story;
    EXPECT_TRUE(after->best().id() == before->best().id() ||
                after->best().time_ms() < before->best().time_ms())
        << story;
  }

  // Breaks or revokes a config that is served, or lifts a revoke.
  void Disturb() {
    const Spec& spec = std::next(model.jobs.begin(), std::ssize(model.jobs) - 1)->second;
    const auto answer = Ask(ByFile(spec, spec.n[0]));
    if (!model.revoked.empty() && OneIn(4)) {
      Revoke(model.revoked.back().best, model.revoked.back().revoker, /*undo=*/true);
      model.revoked.pop_back();
      story += "the last revoke is lifted\n";
    } else if (!answer || answer->config().at("x").int_value() == 1) {
      return;
    } else if (OneIn(2)) {
      const std::scoped_lock lock(mutex);
      for (const std::int64_t n : kTunedSizes) {
        if (OneIn(3)) continue;
        model.broken.insert(PlaceOf(FromProto(answer->config()), n, spec.toolkit));
        story += fmt::format("{} breaks for n={}\n", ToText(FromProto(answer->config())), n);
      }
    } else {
      const std::string who = OneIn(2) ? "admin" : model.jobs.at(answer->best().job_id()).owner;
      Revoke(answer->best(), who);
      model.revoked.push_back(
          {answer->best(), who, who == "admin" || who == model.jobs.begin()->second.owner});
      story += fmt::format("{} revokes the best of job {} for n={}\n", who, answer->best().job_id(),
                           answer->best().workload().at("n").int_value());
    }
  }

  // As `tunectl export` writes it.
  std::string Exported(const v1::GetBestConfigRequest& asked, Route route) {
    v1::ListBestsRequest request;
    request.set_include_rules(true);
    if (route == Route::kName) request.set_job_name(asked.job_name());
    if (route == Route::kFile) {
      request.set_kernel_hash(asked.kernel_hash());
      *request.mutable_job() = asked.job();
    }
    const v1::ListBestsResponse page = lookups.List(request);
    return BestsToJson(
        {{page.bests().begin(), page.bests().end()}, {page.rules().begin(), page.rules().end()}});
  }

  library::Query QueryOf(const Asking& asking) const {
    library::Query query;
    query.kernel = asking.route == Route::kName ? asking.spec.name : ByHash({}, 0).kernel_hash();
    query.workload = {{"n", asking.n}};
    if (!asking.default_type.empty()) query.default_config = {{"T", asking.default_type}};
    query.target = {.device = "model", .toolkit = asking.spec.toolkit};
    query.cache_dir = folder.path() / "cache";
    query.deadline = std::chrono::seconds(60);
    query.server = address;
    return query;
  }

  void CheckHeader(const Asking& asking, const std::string& exported) {
    std::string header;
    try {
      header = client::BestsHeader(BestsFromJson(exported), {{"n", asking.n}}, "");
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), Error::Code::kNotFound);
      return;
    }
    std::smatch defined;
    ASSERT_TRUE(std::regex_search(header, defined, std::regex("#define T (.*)\n#define x (.*)\n")));
    for (const std::string& toolkit : kToolkits) {
      const Place place = {defined[1], std::stoll(defined[2]), asking.n, toolkit};
      EXPECT_EQ(model.FindFault(place, /*is_exact=*/true), "") << "in the header\n" << story;
    }
    if (asking.route == Route::kFile) {
      EXPECT_TRUE(defined[1] == asking.spec.type &&
                  asking.spec.Allows(std::stoll(defined[2]), asking.n));
    }
  }

  void CheckRoutes(const Asking& asking) {
    const v1::GetBestConfigRequest request = RequestOf(asking);
    SCOPED_TRACE(request.ShortDebugString() + '\n' + story);
    const auto served = Ask(request);
    if (served) {
      ASSERT_EQ(model.FindBreach(asking, *served), "") << served->best().ShortDebugString();
    }
    answers += served ? 1 : 0;
    const auto expect_same = [&](const library::Query& query, int source) {
      const library::Answer answer = library::FindAnswer(query);
      EXPECT_EQ(answer.source, served ? source : TUNEFLEET_SOURCE_DEFAULT) << answer.note;
      EXPECT_EQ(answer.response.best().id(), served ? served->best().id() : 0) << source;
    };

    library::Query query = QueryOf(asking);
    if (asking.route != Route::kFile) {
      expect_same(query, TUNEFLEET_SOURCE_SERVER);
      query.deadline = {};
      expect_same(query, TUNEFLEET_SOURCE_CACHE);
    }
    // A whole export answers names too, and one for a file answers its kernel's hash.
    const std::string exported =
        Exported(request, asking.route == Route::kFile ? Route::kFile : Route::kHash);
    query.server.clear();
    query.bests_path = folder.path() / fmt::format("{}.json", files++);
    WriteFile(query.bests_path, exported);
    expect_same(query, TUNEFLEET_SOURCE_FILE);
    CheckHeader(asking, Exported(request, asking.route));
  }

  Random random{static_cast<std::uint64_t>(GetParam())};
  Model model;
  std::string story;
  int answers = 0;
  int files = 0;
  TempDir folder{"tunefleet", "/tmp"};
  std::string address = "unix:" + (folder.path() / "socket").string();
  ServedLookups service{lookups};
  std::unique_ptr<grpc::Server> endpoint =
      grpc::ServerBuilder()
          .AddListeningPort(address, grpc::InsecureServerCredentials())
          .RegisterService(&service)
          .BuildAndStart();
};

TEST_P(LookupHistoryTest, NoAnswerBreaksARule) {
  model.skips_tail = GetParam() % 2 == 0;
  const std::array agents = {StartAgent("gcc 1"), StartAgent("gcc 2")};
  for (int step = 0; step < kSteps && !HasFailure(); ++step) {
    if (step > 0 && OneIn(3)) {
      Disturb();
    } else {
      SubmitOne();
    }
    for (int i = 0; i < kQuestionsPerStep && !HasFailure(); ++i) {
      Asking asking = {.spec = AnySpec(), .route = static_cast<Route>(random.Below(3))};
      asking.n = AnyOf(kAskedSizes);
      if (asking.route != Route::kFile && OneIn(2)) asking.default_type = AnyOf(kTypes);
      CheckRoutes(asking);
    }
  }
  EXPECT_GT(answers, 0) << story;
}

// TUNEFLEET_HISTORIES=200 tries more.
int HistoryCount() {
  const char* count = std::getenv("TUNEFLEET_HISTORIES");
  return count == nullptr ? 3 : std::stoi(count);
}

INSTANTIATE_TEST_SUITE_P(Seeds, LookupHistoryTest, ::testing::Range(0, HistoryCount()));
// There, only the default config leads to a best of the name.
INSTANTIATE_TEST_SUITE_P(Known, LookupHistoryTest, ::testing::Values(20));

}  // namespace
}  // namespace tunefleet::server
