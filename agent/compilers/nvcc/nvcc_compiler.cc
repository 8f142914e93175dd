// nvcc makes PTX of the whole file, and then a cubin of that. Host code is parsed, but never
// compiled: the host compiler only preprocesses.

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "agent/backends/artifact.h"
#include "agent/backends/checks.h"
#include "agent/compilers/compiler.h"
#include "agent/compilers/nvcc/nvcc_options.h"
#include "agent/compilers/ptx_signature.h"
#include "agent/compilers/ptxas_report.h"
#include "agent/compilers/read_files.h"
#include "agent/compilers/search_path.h"
#include "agent/inputs/lines.h"
#include "agent/inputs/tool_messages.h"
#include "platform/device/cuda/nvcc.h"
#include "platform/system/capture.h"
#include "platform/system/file.h"
#include "platform/system/host.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::agent {
namespace {

// In the build's folder, under names that no #include asks for.
constexpr char kNvccSource[] = "tunefleet-source.cu";
constexpr char kNvccPtx[] = "tunefleet-source.ptx";
constexpr char kNvccCubin[] = "tunefleet-source.cubin";
constexpr char kPreprocessorOptions[] = "tunefleet-options";
constexpr std::string_view kJobLink = "tunefleet-job";

// So that headers are listed as they were found.
constexpr char kAsFound[] = "-fno-canonical-system-headers";

constexpr std::size_t kMostNvccListingBytes = 16 << 20;
constexpr std::size_t kMostNvccLogBytes = 64 << 10;

// The entries and symbols, each pointed to by a variable of ours. The compiler thus resolves
// namespaces and templates, keeps what is static, and tells their mangled names in the PTX.
std::string PointerLines(const std::vector<std::string>& names) {
  std::string lines = "\n";
  for (std::size_t i = 0; i < names.size(); ++i) {
    lines += fmt::format(
        "#line 1 \"the job's entry or symbol\"\n"
        "extern \"C\" {{ __device__ void* tunefleet_pointer_{} = (void*)&{}; }}\n",
        i, names[i]);
  }
  return lines;
}

// The name in "tunefleet_pointer_0 = name;" or "... = generic(name);", or nothing. It leaves the
// variable null, so that the cubin takes no address that the user's own would not.
std::string TakePointee(std::size_t pointer, std::string& ptx) {
  const std::string variable = fmt::format(" tunefleet_pointer_{}", pointer);
  const std::size_t found = ptx.find(variable + " = ");
  if (found == std::string::npos) return {};
  const std::size_t start = found + variable.size();
  const std::size_t length = ptx.find(';', start) - start;
  const std::vector<std::string> words = SplitAtAny(ptx.substr(start, length), " =()");
  ptx.erase(start, length);
  return words.empty() ? "" : words.back();
}

// As GCC reads a file of options.
std::string AsOptionFile(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) {
    text += '"';
    for (const char c : word) text.append(c == '"' || c == '\\' ? "\\" : "") += c;
    text += "\"\n";
  }
  return text;
}

// One compilation. It works in a folder of its own, since nvcc's tools load libraries from there,
// and reaches the job's files through a link.
class NvccBuild {
 public:
  NvccBuild(const Nvcc& nvcc, const CompileRequest& request, const NvccOptions& options)
      : nvcc_(nvcc), request_(request), options_(options) {
    if (request.folder.empty()) return;
    std::filesystem::create_directory_symlink(std::filesystem::absolute(request.folder),
                                              folder_.path() / kJobLink);
  }

  [[nodiscard]] Compilation Run() {
    std::vector<std::string> names = request_.entries;
    names.insert(names.end(), request_.symbols.begin(), request_.symbols.end());
    WriteFile(folder_.path() / kNvccSource, request_.source + PointerLines(names));
    WriteFile(folder_.path() / kPreprocessorOptions, AsOptionFile(PreprocessorWords()));
    const std::string more_options = fmt::format("-Xcompiler=@{}", kPreprocessorOptions);
    if (!Invoke({"-ptx", more_options, kNvccSource, "-o", kNvccPtx})) return {.log = log_};

    std::string ptx = ReadFile(folder_.path() / kNvccPtx);
    Artifact artifact{.toolkit = nvcc_.toolkit};
    std::size_t pointer = 0;
    for (const std::string& entry : request_.entries) {
      const std::string symbol = TakePointee(pointer++, ptx);
      if (auto error = AddPtxKernel(ptx, entry, symbol, artifact.kernels)) return {.log = *error};
    }
    for (const std::string& name : request_.symbols) {
      artifact.table[name] = TakePointee(pointer++, ptx);
    }
    WriteFile(folder_.path() / kNvccPtx, ptx);
    const bool ok = Invoke({"-cubin", "-Xptxas=-v", kNvccPtx, "-o", kNvccCubin});
    const std::string log = TakePtxasReport(log_, artifact.kernels);
    if (!ok) return {.log = log};
    artifact.code = ReadFile(folder_.path() / kNvccCubin);
    return {true, log, artifact.Encode(), artifact.kernels, SymbolBytesIn(artifact)};
  }

  // A preprocessor that fails lists nothing.
  [[nodiscard]] FileSearches Searches(HeaderScanner::Source source, HeaderScanner& scanner) const {
    source.text.insert(0, "#include <cuda_runtime.h>\n");  // As nvcc does.
    std::vector<std::string> read = ParseListedFiles(listing_).by_compiler;
    if (std::erase(read, kNvccSource) == 0) return scanner.Follow(source).searches;
    return scanner.Complete(source, read, folder_.path());
  }

 private:
  [[nodiscard]] std::vector<std::string> PreprocessorWords() const {
    std::vector<std::string> words = FlagsToListFiles();
    words.emplace_back(kAsFound);
    words.insert(words.end(), options_.macros.begin(), options_.macros.end());
    const auto add = [&](const std::string& flag, const std::filesystem::path& folder) {
      words.push_back(flag + (kJobLink / folder).string());  // An absolute one stays as it is.
    };
    for (const std::filesystem::path& folder : HeaderSearchPath(request_)) add("-I", folder);
    for (const std::string& folder : options_.folders) add("-I", folder);
    for (const std::string& folder : options_.system_folders) add("-isystem", folder);
    if (!options_.first_includes.empty()) add("-iquote", ".");
    return words;
  }

  // False for a fault in the source or the options, or a crash.
  bool Invoke(std::vector<std::string> words) {
    request_.before_attempt();
    // An unused variable is no news where a config leaves code out, or is one of our constants.
    words.insert(words.end(), {"-arch=" + options_.architecture, "-diag-suppress=177",
                               "-Wno-deprecated-gpu-targets"});
    if (GetEnv("TUNEFLEET_CUDA_LINEINFO").value_or("0") != "0") words.emplace_back("-lineinfo");
    words.insert(words.end(), options_.words.begin(), options_.words.end());
    ProcessOptions command = nvcc_.Command(words);
    command.working_dir = folder_.path();
    command.environment["TMPDIR"] = folder_.path();
    const Captured run = RunAndCapture(
        command, {.output_limit_bytes = kMostNvccListingBytes, .separate_errors = true});
    listing_ += run.output;
    const std::string log = WithJobsPaths(run.errors);
    if (run.ok()) {
      log_ += log;
      return true;
    }
    const std::string ending = "nvcc ended with " + run.status.Describe();
    // A compile error is stored and reused, so it must not stand for what may pass the next time.
    if (WasEndedFromOutside(run) || RanOutOfMemoryOrDisk(log)) {
      throw MachineFailure(ending + ": " + log.substr(0, kMostNvccLogBytes));
    }
    log_ = log.find("rror") < kMostNvccLogBytes ? log : ending + "\n" + log;
    return false;
  }

  static std::string WithJobsPaths(std::string log) {
    for (const char* after : {"/./", "/"}) {
      const std::string start = std::string(kJobLink) + after;
      for (std::size_t at = 0; (at = log.find(start, at)) != std::string::npos;) {
        log.erase(at, start.size());
      }
    }
    return log;
  }

  const Nvcc& nvcc_;
  const CompileRequest& request_;
  const NvccOptions& options_;
  TempDir folder_{"tunefleet-build"};
  std::string listing_;
  std::string log_;
};

const Nvcc& NvccOf(const Device& device) {
  const auto found = std::ranges::find(FindNvccs(), device.toolkit, &Nvcc::toolkit);
  if (found == FindNvccs().end()) throw MachineFailure(device.toolkit + " is not installed");
  return *found;
}

class NvccCompiler final : public Compiler {
 public:
  explicit NvccCompiler(const Device& device)
      : nvcc_(NvccOf(device)), architecture_(device.architecture) {
    const std::string verbose = fmt::format("-Xcompiler=-v,{}", kAsFound);
    for (std::string& folder :
         SystemHeaderFolders(nvcc_.Command({"-E", "-x", "c++", verbose, "/dev/null"}))) {
      header_folders_.push_back(std::move(folder));
    }
  }

  Compilation Compile(const CompileRequest& given) override try {
    const NvccOptions options(given.options, architecture_);
    const CompileRequest request = WithPlainOptions(given, options);
    NvccBuild build(nvcc_, request, options);
    Compilation built = build.Run();
    built.log = built.log.substr(0, kMostNvccLogBytes);
    const HeaderScanner::Source source = SourceToScan(request, header_folders_);
    built.searches = build.Searches(source, scanner_);
    AddMissingHeaders(source, built);
    return built;
  } catch (const Error& error) {
    if (error.code() != Error::Code::kInvalidArgument) throw MachineFailure(error.what());
    return {.log = error.what()};
  }

 private:
  // As the preprocessor gets it, however the job spelled its options.
  static CompileRequest WithPlainOptions(CompileRequest request, const NvccOptions& options) {
    request.options = options.macros;
    for (const std::string& folder : options.folders) request.options.push_back("-I" + folder);
    for (const std::string& folder : options.system_folders) {
      request.options.push_back("-isystem" + folder);
    }
    std::string lines;
    for (const std::string& header : options.first_includes) {
      lines += fmt::format("#include \"{}\"\n", header);
    }
    request.source = lines + "#line 1\n" + request.source;
    return request;
  }

  const Nvcc& nvcc_;
  std::string architecture_;
  Folders header_folders_ = HeaderVariables();
  HeaderScanner scanner_;
};

}  // namespace

std::unique_ptr<Compiler> OpenNvccCompiler(const Device& device) {
  return std::make_unique<NvccCompiler>(device);
}

}  // namespace tunefleet::agent
