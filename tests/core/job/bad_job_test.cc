#include <fmt/core.h>

#include <array>
#include <limits>

#include "core/base/random.h"
#include "core/base/text.h"
#include "tests/core/job/plans.h"

namespace tunefleet {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using testing::HasSubstr;

using BadJobs = Plans;

TEST_F(BadJobs, AreRefusedWithTheLineAndTheCause) {
  Write("x.npy", Npy("<f8", "(3,)", 24));
  Write("odd.bin", "12345");
  Write("x.csv", "1.0,2.0\n");
  struct Case {
    std::string key, value, phrase;
  };
  for (const auto& [key, value, phrase] : std::vector<Case>{
           {"parameters", "{t: 2, time_ms: 1}", "\"time_ms\""},
           {"parameters", "{t: 2, i: 1}", "\"i\""},
           {"parameters", "{t: 2, n: 1}", "workload value of that name"},
           {"parameters", "{t: 2, block-x: 1}", "cannot be a name"},
           {"parameters", R"({t: 2, u: ["1\n#error"]})", "line break"},
           {"parameters", R"({t: 2, u: ['a\']})", "backslash"},
           {"parameters", "{t: 2, volts: {values: 1, as: device_setting}}", "device setting"},
           {"constraints", "[tt > 1]", R"(unknown name "tt")"},
           {"constraints", "[t > 1, t > 4]", "\"t > 4\""},
           {"let", "{a: b, b: n}", "\"b\" must be defined above"},
           {"baseline", "{t: 3}", "not among"},
           {"baseline", "{t: 2, u: 1}", "unknown parameter"},
           {"workloads", "[{n: 1}, {m: 1}]", "the same names"},
           {"weights", "[1]", "winner: shared"},
           {"launch", "{block: t}", "either `threads`"},
           {"launch", "{block: [1, 1, 1, 1], grid: 1}", "too many dimensions"},
           {"launch", "{block: t, grid: n // 100}", "at least 1"},
           {"launch", "{block: t, grid: n / 3}", "// or ceil_div"},
           {"kernel", "{source: '', entry: k, language: opencl, options: ['-D{tt}']}", "\"tt\""},
           {"kernel", "{source: '', entry: k, language: opencl, compiler: gcc}", "no choice of"},
           {"arguments", "[{name: x, type: int}]", "`size` or a `file`"},
           {"arguments", "[{name: x, type: flaot, size: 1}]", "did you mean \"float\""},
           {"arguments", "[{name: x, type: float4, size: 1}]", "4 times the size"},
           {"arguments", "[{name: x, type: int8, value: 128}]", "does not fit int8"},
           {"arguments", "[{name: x, type: half, value: 1e5}]", "does not fit float16"},
           {"arguments", "[{name: x, type: int, size: 2**62}]", "limit"},
           {"arguments", "[{name: x, type: int, size: n, fill: 1 // i}]", "division by zero"},
           {"arguments", "[{name: x, type: int, size: n, fill: {random: [3, 3]}}]", "empty"},
           {"arguments", "[{name: x, type: int, size: n, rtol: 1}]", "only outputs"},
           {"arguments", "[{name: x, type: int, size: n, symbol: s}]", "CUDA"},
           {"arguments", "[&x {name: x, type: int, size: n}, *x]", "two arguments"},
           {"arguments", "[{name: x, type: float, file: x.npy}]", "holds float64"},
           {"arguments", "[{name: x, size: n, file: x.npy}]", "holds 3 elements"},
           {"arguments", "[{name: x, file: odd.bin}]", "needs a `type`"},
           {"arguments", "[{name: x, type: float, file: odd.bin}]", "no whole number"},
           {"arguments", "[{name: x, type: float, file: x.csv}]", "convert it with np.save"},
           {"steps", "[{arguments: [z]}]", "unknown argument"},
           {"verify", "{expected: {z: x.npy}}", "unknown output"},
           {"verify", "{rtol: -1}", "at least 0"},
           {"environment", "{A: b}", "host code"},
           {"measure", "{timeout: 0s}", "longer than 0"},
           {"measure", "{timer: returned}", "host kernel"},
           {"measure", "{stop: entropy, samples: 7}", "stop: count"},
           {"metrics", "{rate: n / time}", "\"time\""},
           {"metrics", "{rate: n**30 / time_ms}", "overflow"},
           {"objective", "{maximize: rate}", "unknown objective"},
           {"objective", "[{minimize: time_ms}, {minimize: enrgy_j}]", "mean \"energy_j\""},
           {"objective", "[{minimize: time_ms}, {maximize: time_ms}]", "both objectives"},
           {"objective", "[{minimize: a}, {minimize: b}, {minimize: c}]", "one or two"},
           {"require", "[registrs < 64]", "did you mean \"registers\""},
           {"require", "[registers <]", "requirement \"registers <\""},
           {"winner", "at_most", "how many"},
           {"winner", "{at_most: 0}", "at least 1"},
           {"search", "{max_configs: 0}", "at least 1"},
           {"search", "{strategy: randon}", "did you mean \"random\""},
           {"search", "{max_trials: 0}", "at least 1"},
           {"tune_on_miss", "{bounds: {n: [9, 1]}}", "the lower first"},
       }) {
    const Keys keys = {{key, value}};
    const std::string text = TextWith(keys);
    const std::string above = text.substr(0, text.find(key + ": " + value));
    const std::string place = fmt::format("job.yaml:{}: ", std::ranges::count(above, '\n') + 1);
    EXPECT_THAT(RefusalOf([&] { return PlanWith(keys); }),
                testing::AllOf(HasSubstr(place), HasSubstr(phrase)))
        << value;
  }
}

TEST_F(BadJobs, AJointSearchHasFewWorkloadsAndACoverOneObjective) {
  const auto refusal = [&](const Keys& keys) { return RefusalOf([&] { return PlanWith(keys); }); };
  const Keys::value_type many = {"workloads", "{n: 'range(8, 265)'}"};
  EXPECT_THAT(refusal({many, {"winner", "{at_most: 2}"}}), HasSubstr("this job has 257"));
  EXPECT_THAT(refusal({many, {"search", "{max_configs: 9}"}}), HasSubstr("this job has 257"));
  EXPECT_THAT(refusal({{"winner", "{at_most: 2}"},
                       {"objective", "[{minimize: time_ms}, {minimize: registers}]"}}),
              HasSubstr("takes one objective"));
}

TEST_F(BadJobs, AFaultOfSomeConfigsIsTheJobsOnlyInItsBaseline) {
  Keys keys = {{"launch", "{block: t, grid: n // (t - 2)}"}};
  const Plan plan = PlanWith(keys);
  EXPECT_THROW((void)plan.Resolve({{"t", 2}}, FirstWorkload(plan), {}), Error);
  EXPECT_EQ(plan.SetupKey({{"t", 2}}, FirstWorkload(plan), {}).size(), 64);
  keys["baseline"] = "{t: 2}";
  EXPECT_THAT(RefusalOf([&] { return PlanWith(keys); }), HasSubstr("division by zero"));
  keys["constraints"] = "[t > 2]";
  EXPECT_THAT(RefusalOf([&] { return PlanWith(keys); }), HasSubstr("breaks the constraint"));
}

// Only a client other than tunectl can send these.
TEST_F(BadJobs, NoFileCanLeaveTheJobsTree) {
  const v1::Job good = PlanWith({}).job();
  for (const char* path : {"../up.h", "/root.h", "a/../../up.h", "a//b", "", "source.cl/below"}) {
    v1::Job job = good;
    job.mutable_kernel()->add_files()->set_path(path);
    EXPECT_THROW((void)Plan(job), Error) << path;
  }
  Write("k.cl", "");
  Write("d_1/h.h", "");
  const Plan plan = PlanWith({{"kernel", "{file: k.cl, entry: k, include_dirs: ['d_{t}']}"},
                              {"launch", "{block: 1, grid: 1}"}});
  EXPECT_THROW((void)plan.Resolve({{"t", "1/../.."}}, FirstWorkload(plan), {}), Error);
}

// Gives one field, at any depth, an awkward value.
void DamageField(Message& message, Random& random) {
  static const std::vector<std::string> kTexts = {"",    "t",  "n",      "y",    "{t}",
                                                  "{",   "..", "1 // 0", "a\nb", "[1]",
                                                  "'s'", "-1", "2**62",  "c",    "len(x)"};
  constexpr std::array<std::int64_t, 5> kNumbers = {0, 1, -1, 99,
                                                    std::numeric_limits<std::int64_t>::max()};
  const auto& type = *message.GetDescriptor();
  const auto& access = *message.GetReflection();
  const FieldDescriptor* field = type.field(static_cast<int>(random.Below(type.field_count())));
  const std::int64_t number = kNumbers[random.Below(kNumbers.size())];
  const std::string& text = kTexts[random.Below(kTexts.size())];
  const bool is_message = field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE;
  const bool is_string = field->cpp_type() == FieldDescriptor::CPPTYPE_STRING;
  if (random.Below(8) == 0) {
    access.ClearField(&message, field);
  } else if (field->is_repeated()) {
    const int at = static_cast<int>(random.Below(access.FieldSize(message, field) + 1));
    if (is_string) access.AddString(&message, field, text);
    if (!is_message) return;
    DamageField(at == access.FieldSize(message, field)
                    ? *access.AddMessage(&message, field)
                    : *access.MutableRepeatedMessage(&message, field, at),
                random);
  } else if (is_message) {
    DamageField(*access.MutableMessage(&message, field), random);
  } else if (is_string) {
    access.SetString(&message, field, text);
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT64) {
    access.SetInt64(&message, field, number);
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT32) {
    access.SetInt32(&message, field, static_cast<std::int32_t>(number));
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_ENUM) {
    access.SetEnumValue(&message, field, static_cast<int>(random.Below(6)));
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE) {
    access.SetDouble(&message, field, 1 / static_cast<double>(number));
  }
}

TEST_F(BadJobs, ADamagedMessageIsPlannedOrRefusedCleanly) {
  Write("x.npy", Npy("<f4", "(10,)", 40));
  const std::array originals = {
      PlanWith({{"arguments",
                 "[{name: y, type: float, size: n, access: write}, {name: x, file: x.npy}]"},
                {"verify", "{reference: {entry: naive}}"}})
          .job(),
      PlanWith({{"kernel", ""}, {"launch", ""}, {"arguments", ""}, {"command", "{run: ./a}"}})
          .job()};
  Random random(1);
  int accepted = 0;
  for (int round = 0; round < 4000; ++round) {
    v1::Job job = originals[round % 4 == 0 ? 1 : 0];
    for (int i = 0; i <= round % 3; ++i) DamageField(job, random);
    const std::string outcome = RefusalOf([&] {
      const Plan plan(job);
      plan.CheckWithoutDevice();
      (void)plan.SetupKey(FirstConfig(plan), FirstWorkload(plan), {});
      return plan.UsageFor(FirstWorkload(plan));
    });
    accepted += outcome == "accepted" ? 1 : 0;
    EXPECT_TRUE(IsCleanText(outcome)) << job.DebugString();
  }
  EXPECT_THAT(accepted, testing::AllOf(testing::Gt(200), testing::Lt(3000)));
}

}  // namespace
}  // namespace tunefleet
