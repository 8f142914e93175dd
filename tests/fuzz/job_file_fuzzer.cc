// Any bytes as a job file, or as a .npy file, give a plan or a clean Error.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>

#include "client/formats/job_file.h"
#include "client/formats/sections.h"
#include "client/formats/text_encoding.h"
#include "core/base/text.h"
#include "core/job/first_space.h"
#include "core/job/npy.h"
#include "core/job/plan.h"
#include "platform/system/file.h"
#include "platform/system/temp_dir.h"

namespace tunefleet {
namespace {

// The files that job_file.dict names. The folder is nested, so that a pattern which matches ".."
// still stays among them.
const std::filesystem::path& JobPath() {
  static const TempDir kRoot("tunefleet-fuzz");
  static const std::filesystem::path kPath = [] {
    const std::filesystem::path folder = kRoot.path() / "a/b/c";
    std::filesystem::create_directories(folder / "include");
    for (const char* name : {"k.c", "k.cl", "k.cu", "k.f90", "v_1.cl", "include/h.h"}) {
      WriteFile(folder / name, "#include \"h.h\"\n#pragma unroll loop_unroll_factor\n");
    }
    WriteFile(folder / "x.bin", std::string(64, '\1'));
    using namespace std::string_literals;
    WriteFile(folder / "x.npy",
              "\x93NUMPY\x01\x00\x37\x00"s +
                  "{'descr': '<f4', 'fortran_order': False, 'shape': (2,)}12345678");
    return folder / "job.yaml";
  }();
  return kPath;
}

// A file that could name a path outside that folder gets a kernel that needs no disk.
v1::Job JobWithoutFiles(const std::string& text) {
  const formats::Document document = formats::ParseYaml(text);
  if (document.root() == nullptr) throw BadInput("the file is empty");
  formats::FieldLines lines;
  const formats::Field root(*document.root(), lines);
  v1::Job job;
  formats::ReadSpaceSections(root, job);
  formats::ReadRunSections(root, job);
  formats::ReadSettingSections(root, job);
  v1::Kernel& kernel = *job.mutable_kernel();
  kernel.set_language(job.has_launch() ? "opencl" : "c");
  kernel.set_entry("k");
  kernel.add_sources("k");
  kernel.add_files()->set_path("k");
  return job;
}

void UsePlan(const Plan& plan) {
  plan.CheckWithoutDevice();
  const Values& limits = TypicalGpuLimits();
  const Values& workload = plan.groups().front().workloads.front();
  const Space space = plan.SpaceFor(plan.groups().front(), limits);
  const Values config = space.ConfigOf(space.At(space.size() - 1));
  (void)plan.SetupKey(config, workload, limits);
  (void)plan.UsageFor(workload);
  (void)plan.RanksByTime(workload, limits);
  (void)FindExceededLimit(plan.Resolve(config, workload, limits), limits);
}

void FuzzJobFile(std::string_view bytes) {
  try {
    if (bytes.starts_with(kNpyMagic)) {
      (void)ParseNpyHeader(bytes, static_cast<std::int64_t>(bytes.size()));
      return;
    }
    const std::string text = formats::DecodeText(bytes);
    const bool may_leave =
        text.find_first_of("/\\") != std::string::npos || text.find("..") != std::string::npos;
    UsePlan(Plan(may_leave ? JobWithoutFiles(text) : client::ParseJobFile(bytes, JobPath()).job));
  } catch (const Error& error) {
    if (error.code() != Error::Code::kInvalidArgument || !IsCleanText(error.what())) std::abort();
  }
}

}  // namespace
}  // namespace tunefleet

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  tunefleet::FuzzJobFile(std::string(data, data + size));
  return 0;
}
