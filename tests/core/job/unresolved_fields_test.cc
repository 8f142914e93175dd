#include "core/job/unresolved_fields.h"

#include <google/protobuf/unknown_field_set.h>
#include <gtest/gtest.h>

#include <functional>
#include <set>
#include <vector>

#include "core/job/plan.h"
#include "tests/core/job/plans.h"

namespace tunefleet {
namespace {

class UnresolvedFields : public Plans {
 protected:
  // No record can exist for a field that a later release adds.
  static void SetNewField(google::protobuf::Message& message, int value) {
    message.GetReflection()->MutableUnknownFields(&message)->AddVarint(999, value);
  }

  static std::string SetupKeyOf(const v1::Job& job) {
    const Plan plan(job);
    return plan.SetupKey({{"t", 2}}, FirstWorkload(plan), TypicalGpuLimits());
  }

  v1::Job job_ = PlanWith({}).job();
};

TEST_F(UnresolvedFields, CountWhereverTheyAre) {
  using Part = std::function<google::protobuf::Message*(v1::Job&)>;
  std::set<std::string> seen = {SetupKeyOf(job_)};
  for (const Part& part : std::vector<Part>{
           [](v1::Job& job) { return &job; }, &v1::Job::mutable_kernel, &v1::Job::mutable_launch,
           &v1::Job::mutable_measure, &v1::Job::mutable_verify,
           [](v1::Job& job) { return job.mutable_arguments(0); }}) {
    for (const int value : {1, 2}) {
      v1::Job job = job_;
      SetNewField(*part(job), value);
      EXPECT_TRUE(seen.insert(SetupKeyOf(job)).second) << part(job)->GetTypeName();
    }
  }
}

TEST_F(UnresolvedFields, DependOnWhatTheyMayNameAndNotOnTheSearch) {
  EXPECT_EQ(KeyOfUnresolvedFields(job_), "");
  job_.mutable_launch()->add_cluster("side");
  const std::string key = KeyOfUnresolvedFields(job_);
  EXPECT_NE(key, "");

  job_.set_name("renamed");
  job_.add_constraints("t < 8");
  job_.mutable_search()->set_seed(3);
  job_.mutable_parameters(0)->add_values()->set_int_value(64);
  EXPECT_EQ(KeyOfUnresolvedFields(job_), key);

  job_.add_let()->set_name("side");
  EXPECT_NE(KeyOfUnresolvedFields(job_), key);
}

}  // namespace
}  // namespace tunefleet
