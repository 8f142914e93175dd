#include <gtest/gtest.h>

#include <string>

#include "agent/executor/compile_pool.h"
#include "agent/runner/job_files.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::agent {
namespace {

TEST(CompilingApart, JobsThatTakeTurnsKeepTheirWorkers) {
  const TempDir locks;
  DeviceLock cpu(locks.path(), "cpu");
  CompilePool pool(1, cpu, {.confinement = {.isolation = {.landlock = true}}});
  const auto worker_of = [&](const std::string& job) {
    const CompileWorker* given = nullptr;
    const auto note = [&](CompileWorker& worker) {
      given = &worker;
      return v1::Measurement();
    };
    (void)pool.Run(job, note, {});
    return given;
  };
  const CompileWorker* first = worker_of("a");
  const CompileWorker* second = worker_of("b");
  EXPECT_NE(first, second);
  EXPECT_EQ(worker_of("a"), first);
  EXPECT_EQ(worker_of("c"), second);
  EXPECT_EQ(worker_of("a"), first);
}

TEST(CompilingApart, CachesAreSharedOnlyByJobsWithTheSameCode) {
  v1::Job job;
  job.mutable_kernel()->set_entry("f");
  job.add_parameters()->add_values()->set_int_value(1);
  const auto is_shared_after = [&](const auto& change) {
    v1::Job other = job;
    change(other);
    return CodeDigest(other) == CodeDigest(job);
  };
  EXPECT_TRUE(is_shared_after([](v1::Job& other) {
    other.set_name("renamed");
    other.mutable_parameters(0)->add_values()->set_int_value(2);
    (*other.add_workloads()->mutable_values())["n"].set_int_value(8);
  }));
  EXPECT_FALSE(is_shared_after(
      [](v1::Job& other) { other.mutable_parameters(0)->add_values()->set_string_value("g()"); }));
  EXPECT_FALSE(is_shared_after([](v1::Job& other) {
    other.mutable_verify()->mutable_reference()->mutable_kernel()->add_options("-fplugin=x");
  }));
  EXPECT_FALSE(
      is_shared_after([](v1::Job& other) { (*other.mutable_environment())["LD_PRELOAD"] = "x"; }));
}

}  // namespace
}  // namespace tunefleet::agent
