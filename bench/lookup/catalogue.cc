#include "bench/lookup/catalogue.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/identity/sha256.h"
#include "platform/device/device.h"
#include "server/store/bests.h"
#include "server/store/codec.h"
#include "server/store/problems.h"

namespace tunefleet::bench {
namespace {

constexpr std::int64_t kWorkloads = 25;
constexpr std::int64_t kTargets = 4;

v1::Target NumberedTarget(std::int64_t number) {
  v1::Target target;
  target.set_device(fmt::format("NVIDIA A100-SXM4-40GB ({} SMs, 5120-bit, ECC)", 108 - number));
  target.set_toolkit("nvrtc 13.0");
  target.set_architecture("sm_80");
  target.set_backend("cuda");
  for (const std::string& name : DeviceLimitNames()) {
    (*target.mutable_limits())[name].set_int_value(name == "max_threads" ? 1024 : 65535);
  }
  return target;
}

v1::Usage GemmUsage() {
  v1::Usage usage;
  usage.set_language("cuda");
  for (const char* name : {"block_x", "block_y", "rows", "width", "depth"}) {
    v1::Parameter& parameter = *usage.add_parameters();
    parameter.set_name(name);
    parameter.set_passing(v1::PASSING_MACRO);
  }
  usage.add_constraints("block_x * block_y <= device.max_threads");
  usage.add_constraints("n % (block_x * width) == 0 and m % (block_y * rows) == 0");
  usage.add_constraints("depth == 0 or n % depth == 0");
  v1::Step& step = *usage.add_steps();
  step.set_entry("gemm");
  for (const char* size : {"block_x", "block_y"}) step.mutable_launch()->add_block(size);
  for (const char* size : {"n // width", "m // rows"}) step.mutable_launch()->add_threads(size);
  return usage;
}

// Each kernel has one series, which has the kernel's number plus one for its id.
server::Params SeriesRow(const v1::Best& best) {
  v1::JobRules rules;
  rules.set_name(best.job_name());
  rules.set_profile(best.profile());
  rules.set_form(Sha256Hex("form"));
  rules.set_numbers(Sha256Hex("numbers"));
  *rules.mutable_parameters() = best.usage().parameters();
  for (v1::Parameter& parameter : *rules.mutable_parameters()) {
    for (const std::int64_t value : {1, 2, 4, 8, 16, 32})
      parameter.add_values()->set_int_value(value);
  }
  *rules.mutable_constraints() = best.usage().constraints();
  return {best.kernel_hash(),
          best.profile(),
          "owner",
          best.job_name(),
          rules.form() + rules.numbers(),
          best.job_id(),
          server::Stored(rules)};
}

}  // namespace

v1::Best NumberedBest(std::int64_t number) {
  const std::int64_t kernel = number / (kWorkloads * kTargets);
  v1::Best best;
  best.set_kernel_hash("k1:" + Sha256Hex(std::to_string(kernel)));
  best.set_job_name(fmt::format("gemm_{}", kernel));
  best.set_job_id(kernel + 1);
  best.set_series_id(kernel + 1);
  best.set_profile("time_ms");
  best.set_revision(1);
  *best.mutable_target() = NumberedTarget(number / kWorkloads % kTargets);
  *best.mutable_workload() =
      ToProto(Values{{"n", 256 << (number % 5)}, {"m", 256 << (number % kWorkloads / 5)}});
  *best.mutable_config() = ToProto(Values{
      {"block_x", 16}, {"block_y", 4 << (number % 3)}, {"rows", 4}, {"width", 4}, {"depth", 16}});
  best.set_time_ms(1.5);
  best.set_time_low_ms(1.4);
  best.set_time_high_ms(1.6);
  best.set_speedup(10);
  (*best.mutable_metrics())["gflops"] = 9000;
  (*best.mutable_metrics())["registers"] = 64;
  best.set_verified(v1::VERIFICATION_BASELINE);
  best.mutable_publish_time()->set_seconds(1'700'000'000);
  *best.mutable_usage() = GemmUsage();
  return best;
}

v1::GetBestConfigRequest RequestForBest(std::int64_t number, bool exact) {
  const v1::Best best = NumberedBest(number);
  v1::GetBestConfigRequest request;
  request.set_kernel_hash(best.kernel_hash());
  *request.mutable_target() = best.target();
  *request.mutable_workload() = best.workload();
  v1::Value& n = request.mutable_workload()->at("n");
  if (!exact) n.set_int_value(n.int_value() + 64);
  return request;
}

void StoreBests(server::Database& database, std::int64_t count) {
  constexpr std::int64_t kBatch = 5000;
  const std::vector<std::int64_t> target_ids = database.Transact([](server::Transaction& tx) {
    std::vector<std::int64_t> ids(kTargets);
    for (int i = 0; i < kTargets; ++i) ids[i] = SaveTarget(tx, NumberedTarget(i), true);
    return ids;
  });
  // The tables are new, so they number their rows from 1.
  for (std::int64_t first = 0; first < count; first += kBatch) {
    database.Transact([&](server::Transaction& tx) {
      std::vector<server::Params> problems;
      std::vector<server::Params> series;
      std::vector<server::Params> bests;
      std::vector<server::Params> revisions;
      const std::int64_t revision = 1;
      for (std::int64_t number = first; number < std::min(first + kBatch, count); ++number) {
        const v1::Best best = NumberedBest(number);
        const std::string workload = ToJsonText(FromProto(best.workload()));
        problems.push_back({best.kernel_hash(), target_ids[number / kWorkloads % kTargets],
                            workload, Sha256Hex(workload)});
        bests.push_back({number + 1, best.profile(), best.series_id(), revision});
        if (number % (kWorkloads * kTargets) == 0) series.push_back(SeriesRow(best));
        revisions.push_back(
            {number + 1, revision, std::string("first"), std::string(), server::Stored(best)});
      }
      tx.Insert("problems (kernel_hash, target_id, workload, workload_digest)",
                std::move(problems));
      tx.Insert("series (kernel_hash, profile, owner, name, form, job_id, rules)",
                std::move(series));
      tx.Insert("bests (problem_id, profile, series_id, revision)", std::move(bests));
      tx.Insert("best_revisions (best_id, revision, change, reason, best)", std::move(revisions));
    });
  }
  database.Transact([](server::Transaction& tx) { tx.Query("ANALYZE"); });
}

void PublishNumberedBest(server::Database& database, std::int64_t number) {
  const v1::Best best = NumberedBest(number);
  database.Transact([&](server::Transaction& tx) {
    const std::vector<std::int64_t> problems = SaveProblems(
        tx, best.kernel_hash(), SaveTarget(tx, best.target(), true), {FromProto(best.workload())});
    PublishBest(tx, problems.at(0), 0, best, v1::BEST_CHANGE_FIRST, "");
  });
}

}  // namespace tunefleet::bench
