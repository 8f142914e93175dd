#include "client/exports/trial_writer.h"

#include <gmock/gmock.h>
#include <google/protobuf/util/message_differencer.h>

#include <array>
#include <limits>

#include "client/exports/gzip.h"
#include "client/imports/import_request.h"
#include "core/base/error.h"
#include "core/base/random.h"
#include "core/stats/estimate.h"
#include "core/wire/values.h"
#include "platform/system/file.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::client {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

// Python and JSON readers are apt to confuse these with one another, or to lose digits of them.
const std::vector<Value>& AwkwardValues() {
  static const std::vector<Value> kValues = {1,
                                             1.0,
                                             true,
                                             "1",
                                             "True",
                                             false,
                                             -0.1,
                                             1e-7,
                                             1e22,
                                             std::numeric_limits<std::int64_t>::min(),
                                             std::numeric_limits<std::int64_t>::max(),
                                             "",
                                             "pair<int,int>",
                                             "NaN \"é\"\n\\"};
  return kValues;
}

ExportedJob JobWith(const std::vector<std::string>& parameters, std::vector<ExportedPlace> places) {
  ExportedJob job{.status = {}, .job = {}, .places = std::move(places)};
  job.status.set_name("my scale");
  job.status.set_kernel_hash("k1:a");
  job.status.set_objective("gflops");
  job.job.mutable_objective()->set_maximize(true);
  for (const std::string& name : parameters) job.job.add_parameters()->set_name(name);
  return job;
}

v1::Trial TrialAt(const ExportedPlace& place, const Values& config, v1::TrialStatus status) {
  v1::Trial trial;
  trial.set_device(place.device);
  trial.set_toolkit(place.toolkit);
  *trial.mutable_workload() = ToProto(place.workload);
  *trial.mutable_config() = ToProto(config);
  trial.mutable_measurement()->set_status(status);
  return trial;
}

void FillMeasurement(Random& random, v1::Measurement& m) {
  const auto number = [&random] { return static_cast<double>(1 + random.Below(1 << 30)) / 7e7; };
  m.set_compile_ms(number());
  for (const char* name : {"gflops", "registers", "time", "times", "x"}) {
    (*m.mutable_metrics())[name] = number();
  }
  std::vector<double> samples(1 + random.Below(12));
  for (double& sample : samples) sample = number();
  if (m.status() == v1::TRIAL_STATUS_OK) {
    const Estimate time = EstimateMedian(samples);
    m.set_time_ms(time.median);
    m.set_time_low_ms(time.low);
    m.set_time_high_ms(time.high);
  } else {
    const std::array messages = {"", "InvalidConfig", "line 1: \"é\"\n</script>"};
    m.set_message(messages.at(random.Below(messages.size())));
    samples.front() = 0;
  }
  m.set_sample_count(static_cast<int>(samples.size()));
  // The others are as `tunectl gc` leaves them.
  if (random.Below(3) > 0) m.mutable_samples_ms()->Add(samples.begin(), samples.end());
}

// Every status with every value, at each place.
std::vector<v1::Trial> EveryKindOfTrial(const ExportedJob& job) {
  Random random(1);
  std::vector<v1::Trial> trials;
  for (const ExportedPlace& place : job.places) {
    for (int status = v1::TRIAL_STATUS_OK; status <= v1::TrialStatus_MAX; ++status) {
      for (const Value& value : AwkwardValues()) {
        v1::Trial& trial = trials.emplace_back(
            TrialAt(place, {{"x", value}, {"a", status}}, static_cast<v1::TrialStatus>(status)));
        FillMeasurement(random, *trial.mutable_measurement());
        trial.mutable_finish_time()->set_seconds(1'700'000'000 + status);
        trial.mutable_finish_time()->set_nanos(123'456'000);
      }
    }
  }
  return trials;
}

std::string Written(TrialWriter& writer, const std::vector<v1::Trial>& trials) {
  for (const v1::Trial& trial : trials) writer.Add(trial);
  return writer.Finish();
}

void ExpectImportGives(const std::string& bytes, const std::vector<v1::Trial>& trials) {
  const TempDir folder;
  WriteFile(folder.path() / "file", bytes);
  const ImportRequest request(folder.path() / "file", {});
  const v1::ImportTrialsRequest::Header header = request.Header();
  EXPECT_EQ(header.name(), "my scale");
  EXPECT_EQ(header.kernel_hash(), "k1:a");
  EXPECT_EQ(header.objective().metric(), "gflops");
  EXPECT_TRUE(header.objective().maximize());
  EXPECT_EQ(header.parameters(0).name(), "x");
  ASSERT_EQ(header.trial_count(), trials.size());
  for (std::size_t index = 0; index < trials.size(); ++index) {
    std::string differences;
    google::protobuf::util::MessageDifferencer differencer;
    differencer.ReportDifferencesToString(&differences);
    ASSERT_TRUE(differencer.Compare(trials[index], request.TrialAt(index))) << differences;
  }
}

TEST(TrialWriter, AnImportOfAnExportLosesNothing) {
  const ExportedJob job = JobWith({"x", "a"}, {{"Card", "nvrtc 13.0", {{"T", "half"}, {"n", 8}}}});
  const std::vector<v1::Trial> trials = EveryKindOfTrial(job);
  ExpectImportGives(Written(*MakeT4Writer(job), trials), trials);
  ExpectImportGives(Written(*MakeCacheWriter(job), trials), trials);
}

TEST(TrialWriter, T4KeepsTargetsAndWorkloadsApart) {
  const ExportedJob job = JobWith(
      {"x", "a"}, {{"A", "cc", {{"n", 1}}}, {"A", "cc", {{"n", 1.0}}}, {"B", "cc", {{"n", 1}}}});
  const std::vector<v1::Trial> trials = EveryKindOfTrial(job);
  ExpectImportGives(Gzipped(Written(*MakeT4Writer(job), trials)), trials);
}

TEST(TrialWriter, TextThatLooksLikeNumbersStaysText) {
  const ExportedJob job = JobWith({"x"}, {{"A", "cc", {}}});
  const std::vector trials = {TrialAt(job.places[0], {{"x", "16"}}, v1::TRIAL_STATUS_CRASHED)};
  ExpectImportGives(Written(*MakeT4Writer(job), trials), trials);
}

TEST(TrialWriter, ACacheHasPythonsKeysAndNoParameterOfItsOwnNames) {
  const ExportedJob job = JobWith({"x", "b", "c"}, {{"A", "cc", {}}});
  const Values config = {{"x", true}, {"b", 1e-7}, {"c", 2.0}};
  EXPECT_THAT(
      Written(*MakeCacheWriter(job), {TrialAt(job.places[0], config, v1::TRIAL_STATUS_CRASHED)}),
      testing::AllOf(HasSubstr("\"True,1e-07,2.0\": {"), testing::EndsWith("}}\n}")));
  EXPECT_THROW(std::ignore = MakeCacheWriter(JobWith({"time"}, job.places)), Error);
}

TEST(TrialWriter, CsvHoldsNoFormulaAndQuotesWhatItMust) {
  const ExportedJob job = JobWith({"status", "x"}, {{"=cmd()", "a,b", {{"x", -1}}}});
  v1::Trial failed =
      TrialAt(job.places[0], {{"status", " @sum"}, {"x", "-O2"}}, v1::TRIAL_STATUS_CRASHED);
  failed.mutable_measurement()->set_message("say \"hi\";=1+1\n+2\x1b");
  v1::Trial ok = TrialAt(job.places[0], {{"status", true}, {"x", -0.5}}, v1::TRIAL_STATUS_OK);
  ok.mutable_measurement()->set_time_ms(0.1);
  (*ok.mutable_measurement()->mutable_metrics())["+gain"] = -3;
  EXPECT_EQ(Written(*MakeCsvWriter(job), {failed, ok}),
            "device,toolkit,x,config.status,config.x,status,time_ms,time_low_ms,time_high_ms,"
            "samples,'+gain,compile_ms,reused,host,finish_time,message,winner,"
            "final_time_ms,final_time_low_ms,final_time_high_ms\r\n"
            "'=cmd(),\"a,b\",-1,' @sum,'-O2,crashed,,,,0,,0,false,,,"
            "\"say \"\"hi\"\";'=1+1\n'+2?\",false,,,\r\n"
            "'=cmd(),\"a,b\",-1,true,-0.5,ok,0.1,0,0,0,-3.0,0,false,,,,false,,,\r\n");
  ok.set_host("nœud");
  EXPECT_THAT(Written(*MakeCsvWriter(job), {ok}), StartsWith("\xEF\xBB\xBF"
                                                             "device,"));
}

TEST(TrialWriter, CsvHasARowForAWinnerWithoutATrial) {
  ExportedJob job = JobWith({"x"}, {{"card", "kit", {}}});
  v1::SearchStatus& search = *job.status.add_searches();
  search.set_device("card");
  search.set_toolkit("kit");
  v1::Result& result = *search.add_results();
  *result.mutable_config() = ToProto(Values{{"x", 7}});
  result.mutable_measurement()->set_status(v1::TRIAL_STATUS_OK);
  result.mutable_measurement()->set_time_ms(2);
  EXPECT_THAT(Written(*MakeCsvWriter(job), {}),
              testing::EndsWith("\r\ncard,kit,7,ok,,,,,,,,,,true,2,0,0\r\n"));
}

TEST(Gzipped, TakesMoreThanItsBuffersHold) {
  Random random(2);
  std::string digits(3 << 20, '0');
  for (char& digit : digits) digit = static_cast<char>('0' + random.Below(10));
  const TempDir folder;
  WriteFile(folder.path() / "file",
            Gzipped(R"({"pad": ")" + digits + R"(", "tune_params": {"x": [7]}, "cache": {}})"));
  const Recording recording = ReadRecording(folder.path() / "file");
  EXPECT_FALSE(recording.interrupted);
  EXPECT_EQ(recording.parameters.at(0).values, std::vector<Value>{7});
}

}  // namespace
}  // namespace tunefleet::client
