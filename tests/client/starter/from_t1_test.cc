#include "client/starter/from_t1.h"

#include <google/protobuf/util/message_differencer.h>

#include "core/identity/kernel_hash.h"
#include "tests/client/formats/job_files.h"

namespace tunefleet::starter {
namespace {

constexpr const char* kKttProblem = R"x({
"ConfigurationSpace": {"TuningParameters": [
  {"Name": "b", "Type": "uint", "Values": "range(2, 66, 2)", "Default": 8},
  {"Name": "f", "Type": "float", "Values": "[1, 0.5, 1e-7]"},
  {"Name": "no", "Type": "string", "Values": "['1', 'true', 'a, b: #c', 'range(3)']"},
  {"Name": "on", "Type": "bool", "Values": "[True, False]"}],
  "Conditions": [{"Expression": "b % 4 == 0 or no != 'true'"}, {"Expression": "not on or b > 2"}]},
"Budget": [{"Type": "ConfigurationCount", "BudgetValue": 9},
           {"Type": "TuningDuration", "BudgetValue": 1.5}],
"Search": {"Name": "genetic_algorithm", "Attributes": [{"Name": "popsize", "Value": "12"},
                                                       {"Name": "seed", "Value": 7}]},
"KernelSpecification": {"Language": "CUDA", "KernelName": "k", "KernelTypeNames": ["float", "int"],
  "KernelFile": "../src/k.cu", "CompilerOptions": ["-I../include -DLIST={x}", "--use_fast_math"],
  "GlobalSizeType": "OpenCL", "GlobalSize": {"X": "max(64, b)"}, "LocalSize": {"X": "b"},
  "SharedMemory": 16, "Arguments": [
  {"Name": "out", "Type": "float", "MemoryType": "Vector", "Size": 8, "FillValue": -1.5},
  {"Name": "sum", "Type": "int32", "MemoryType": "Vector", "Size": 8, "FillType": "Random"},
  {"Name": "0", "Type": "float4", "MemoryType": "Vector", "Size": 2, "FillType": "Random",
   "FillValue": 40.0, "AccessType": "ReadOnly"},
  {"Name": "raw", "Type": "float", "MemoryType": "Vector", "FillType": "BinaryRaw",
   "DataSource": "raw.bin", "AccessType": "ReadOnly"},
  {"Type": "float2", "MemoryType": "Scalar", "FillValue": 2},
  {"Type": "double", "MemoryType": "Local", "Size": 5},
  {"Name": "c", "Type": "uint8", "MemoryType": "Symbol", "FillValue": 3}],
  "ReferenceArguments": [
  {"TargetName": "out", "FillType": "Generator", "DataSource": "i * 2"},
  {"TargetName": "sum", "FillType": "BinaryRaw", "DataSource": "raw.bin"}]}})x";

constexpr const char* kKernelTunerProblem = R"x({
"ConfigurationSpace": {"TuningParameters": [{"Name": "block_size_x", "Values": "[32, 64]"},
  {"Name": "loop_unroll_factor_k", "Values": "[0, 2]"}, {"Name": "t", "Values": "[3]"}]},
"KernelSpecification": {"Language": "OpenCL", "KernelName": "k", "KernelFile": "src/k.cu",
  "CompilerOptions": ["-I../include"], "ProblemSize": [1000, "2 * t"], "GridDivY": ["t"],
  "Arguments": [
  {"Name": "y", "Type": "float", "MemoryType": "Vector", "Size": "ProblemSize[0]",
   "FillType": "Random"}, {"Type": "float", "MemoryType": "Local", "Size": 4}]}})x";

class FromT1 : public JobFiles {
 protected:
  FromT1() {
    Write("src/k.cu", "#include <k.h>\nkernel_tuner grid_size_x block_size_y");
    Write("include/k.h", "// Not beside its kernel.");
    Write("t1/raw.bin", std::string(32, '\1'));
  }

  // With the digest of each data file in place of its path.
  static v1::Job Placeless(v1::Job job) {
    std::map<std::string, std::string> digests;
    for (const v1::DataFile& data : job.data()) digests[data.path()] = data.digest();
    for (v1::Argument& argument : *job.mutable_arguments()) {
      if (!argument.file().empty()) argument.set_file(digests.at(argument.file()));
    }
    for (auto& [name, path] : *job.mutable_verify()->mutable_expected()) path = digests.at(path);
    job.clear_data();
    return job;
  }
};

TEST_F(FromT1, TheJobIsTheSameWhereverItIsWritten) {
  for (const char* problem : {kKttProblem, kKernelTunerProblem}) {
    const client::JobFile t1 = Read(problem, "t1/problem.json");
    for (const char* name : {"t1/job.yaml", "job.yaml", "far/away/other.yml"}) {
      Write(name, "");
      const ConvertedJob converted = ConvertT1(t1.path, PathOf(name));
      EXPECT_TRUE(converted.job.is_complete) << converted.job.text;
      for (const auto& [file, bytes] : converted.data_files) WriteFile(file, bytes);
      const v1::Job job = Read(converted.job.text, name).job;
      EXPECT_EQ(KernelHash(job), KernelHash(t1.job));
      std::string differences;
      google::protobuf::util::MessageDifferencer differencer;
      differencer.ReportDifferencesToString(&differences);
      EXPECT_TRUE(differencer.Compare(Placeless(t1.job), Placeless(job)))
          << differences << converted.job.text;
    }
  }
}

TEST_F(FromT1, AFaultOfTheProblemBecomesATodoAndAJobFileIsRefused) {
  std::string problem = kKttProblem;
  problem.replace(problem.find("max(64, b)"), 3, "mux");
  const ConvertedJob converted = ConvertT1(Read(problem, "t1/p.json").path, PathOf("job.yaml"));
  EXPECT_FALSE(converted.job.is_complete);
  EXPECT_THAT(converted.job.text, testing::ContainsRegex("^# TODO: .*mux"));

  const auto job = Read("{kernel: {file: src/k.cu, entry: k}}", "job.json").path;
  EXPECT_THAT(RefusalOf([&] { return ConvertT1(job, PathOf("job.yaml")); }),
              testing::HasSubstr("is a job file already"));
}

}  // namespace
}  // namespace tunefleet::starter
