#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <vector>

#include "agent/backends/artifact.h"
#include "agent/backends/checks.h"
#include "agent/compilers/compiler.h"
#include "agent/compilers/nvrtc/nvcc_names.h"
#include "agent/compilers/nvrtc/nvrtc_headers.h"
#include "agent/compilers/nvrtc/nvrtc_options.h"
#include "agent/compilers/precompiled_headers.h"
#include "agent/compilers/ptx_signature.h"
#include "agent/compilers/ptxas_report.h"
#include "agent/compilers/search_path.h"
#include "agent/inputs/lines.h"
#include "platform/device/cuda/nvrtc_api.h"
#include "platform/system/working_folder.h"

namespace tunefleet::agent {
namespace {

constexpr int kFirstNvrtcWithPch = 12080;
constexpr char kPchName[] = "opening.pch";

class NvrtcProgram {
 public:
  NvrtcProgram(const NvrtcApi& nvrtc, const CompileRequest& request) : nvrtc_(nvrtc) {
    std::vector<const char*> names;
    std::vector<const char*> texts;
    for (const StandardHeader& header : NvrtcHeadersFor(request)) {
      names.push_back(header.name);
      texts.push_back(header.text);
    }
    const std::string name = request.file_name.empty() ? "kernel.cu" : request.file_name;
    Check(nvrtc.nvrtcCreateProgram(&program_, request.source.c_str(), name.c_str(),
                                   static_cast<int>(names.size()), texts.data(), names.data()));
  }
  NvrtcProgram(const NvrtcProgram&) = delete;
  NvrtcProgram& operator=(const NvrtcProgram&) = delete;
  ~NvrtcProgram() { nvrtc_.nvrtcDestroyProgram(&program_); }

  // Instantiates and keeps what `expression` names, so that SymbolOf can tell its mangled name.
  void Want(const std::string& expression) {
    Check(nvrtc_.nvrtcAddNameExpression(program_, expression.c_str()));
  }

  // False for a fault in the source or the options.
  [[nodiscard]] bool Compile(const std::vector<std::string>& options) {
    std::vector<const char*> words(options.size());
    std::ranges::transform(options, words.begin(), &std::string::c_str);
    const nvrtcResult result =
        nvrtc_.nvrtcCompileProgram(program_, static_cast<int>(words.size()), words.data());
    if (result == NVRTC_ERROR_OUT_OF_MEMORY || result == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE) {
      throw MachineFailure(fmt::format("{}: {}", nvrtc_.nvrtcGetErrorString(result), Log()));
    }
    return result == NVRTC_SUCCESS;
  }

  [[nodiscard]] std::string SymbolOf(const std::string& expression) const {
    const char* symbol = nullptr;
    Check(nvrtc_.nvrtcGetLoweredName(program_, expression.c_str(), &symbol));
    return symbol;
  }

  [[nodiscard]] std::string Log() const {
    std::string log = Output(nvrtc_.nvrtcGetProgramLogSize, nvrtc_.nvrtcGetProgramLog);
    std::erase(log, '\0');
    return log;
  }
  [[nodiscard]] std::string Ptx() const {
    return Output(nvrtc_.nvrtcGetPTXSize, nvrtc_.nvrtcGetPTX);
  }
  [[nodiscard]] std::string Cubin() const {
    return Output(nvrtc_.nvrtcGetCUBINSize, nvrtc_.nvrtcGetCUBIN);
  }

 private:
  void Check(nvrtcResult result) const {
    if (result == NVRTC_SUCCESS) return;
    throw MachineFailure(fmt::format("NVRTC failed with {}", nvrtc_.nvrtcGetErrorString(result)));
  }

  [[nodiscard]] std::string Output(nvrtcResult (*get_size)(nvrtcProgram, std::size_t*),
                                   nvrtcResult (*get)(nvrtcProgram, char*)) const {
    std::size_t size = 0;
    Check(get_size(program_, &size));
    std::string bytes(size, '\0');
    if (size > 0) Check(get(program_, bytes.data()));
    return bytes;
  }

  const NvrtcApi& nvrtc_;
  nvrtcProgram program_ = nullptr;
};

// NVRTC reports a wrong name as an error in a file of its own making, with a line of that file.
std::string WithNameErrorsExplained(std::string_view log) {
  std::string text;
  bool in_excerpt = false;
  for (const std::string_view line : SplitLines(log)) {
    if (line.starts_with("__nv_name_map(")) {
      // That one only follows the real cause.
      if (text.empty() || !Mentions(line, "Error in parsing name expression")) {
        text += fmt::format("the job's entry or symbol: {}\n", TextAfter(line, "): "));
      }
      in_excerpt = true;
    } else if (!in_excerpt ||
               !(Mentions(line, "#pragma nv_mangled_name") || Trimmed(line) == "^")) {
      text.append(line).append("\n");
      in_excerpt = false;
    }
  }
  return text;
}

const NvrtcApi& NvrtcOf(const Device& device) {
  const auto major = static_cast<int>(LeadingNumber(TextAfter(device.toolkit, " ")));
  const NvrtcApi* const nvrtc = FindNvrtc(major);
  if (nvrtc != nullptr && nvrtc->toolkit == device.toolkit) return *nvrtc;
  throw MachineFailure(device.toolkit + " is not installed");
}

// The toolkit's headers take their settings from macros with such names.
bool MaySetUpHeaders(std::string_view macro) {
  constexpr std::array kPrefixes = {"_",     "CCCL", "CU", "DISABLE_",   "DOCA",
                                    "LIBCU", "NCCL", "NV", "QUALIFIERS", "THRUST"};
  return Mentions(macro, "DEBUG") || std::ranges::any_of(kPrefixes, [&](const char* start) {
           return macro.starts_with(start);
         });
}

// With Debian and conda, the toolkit's headers share a folder with those of any other library,
// whose settings may have any name.
bool IsKnownHeader(const CompileRequest& request, std::string_view header) {
  constexpr std::array kPrefixes = {"cooperative_groups",
                                    "cuComplex.h",
                                    "cub/",
                                    "cuda.h",
                                    "cuda/",
                                    "cuda_",
                                    "curand",
                                    "cute/",
                                    "cutlass/",
                                    "device_launch_parameters.h",
                                    "math_constants.h",
                                    "mma.h",
                                    "nv/",
                                    "thrust/",
                                    "vector_functions.h",
                                    "vector_types.h"};
  const auto starts_it = [&](const char* start) { return header.starts_with(start); };
  const auto is_it = [&](const StandardHeader& standard) { return header == standard.name; };
  return std::ranges::any_of(kPrefixes, starts_it) ||
         std::ranges::any_of(NvrtcHeadersFor(request), is_it);
}

// A precompiled header has to come before the parameters. That is the same program, unless the
// headers have a macro of a parameter's name.
CompileRequest WithHeadersFirst(CompileRequest request, const Opening& opening,
                                const std::filesystem::path& folder) {
  std::string lines = opening.IncludeLines();
  for (const std::string& macro : opening.macros) {
    lines += fmt::format("#ifdef {}\n#error\n#endif\n", macro);
  }
  request.source = lines + "#line 1\n" + request.source;
  request.options.push_back("--use-pch=" + (folder / kPchName).string());
  request.options.emplace_back("--pch-messages=false");
  return request;
}

class NvrtcCompiler final : public Compiler {
 public:
  explicit NvrtcCompiler(const Device& device)
      : nvrtc_(NvrtcOf(device)), architecture_(device.architecture) {}

  // What nvcc would take is made up for only after a failure, since it can break other sources.
  Compilation Compile(const CompileRequest& given) override {
    const WorkingFolder inside(given.folder);
    const HeaderScanner::Source source =
        SourceToScan(given, {nvrtc_.include_dirs.begin(), nvrtc_.include_dirs.end()});
    const FileSearches searches = scanner_.Follow(source).searches;
    CompileRequest request = given;
    Compilation built = BuildQuickly(request, searches);
    if (!built.ok && Mentions(built.log, "requires at least C++")) {
      request.options = WithoutDialect(request.options);
      built = BuildQuickly(request, searches);
    }
    std::set<std::string> declared;
    while (!built.ok) {
      std::string lines;
      for (const std::string& line : DeclarationsMissedIn(built.log)) {
        if (declared.insert(line).second) lines += line + "\n";
      }
      if (lines.empty()) break;
      request.source = lines + "#line 1\n" + request.source;
      built = BuildQuickly(request, searches);
    }
    AddMissingHeaders(source, built);
    return built;
  }

 private:
  [[nodiscard]] Compilation BuildQuickly(const CompileRequest& request,
                                         const FileSearches& searches) {
    const auto make = [&](const Opening& opening, const std::filesystem::path& folder) {
      return Precompile(request, opening, folder);
    };
    const auto build = [&](const Opening& opening, const std::filesystem::path& folder) {
      Compilation built =
          Build(folder.empty() ? request : WithHeadersFirst(request, opening, folder));
      const bool was_turned_down = !folder.empty() && Mentions(built.log, "precompiled header");
      built.ok = built.ok && !was_turned_down;
      built.searches = searches;
      return built;
    };
    return headers_.Compile(request, make, build);
  }

  [[nodiscard]] bool Precompile(CompileRequest request, const Opening& opening,
                                const std::filesystem::path& folder) const {
    const auto is_known = [&](const std::string& header) { return IsKnownHeader(request, header); };
    if (nvrtc_.version < kFirstNvrtcWithPch || !std::ranges::all_of(opening.headers, is_known) ||
        std::ranges::any_of(opening.macros, MaySetUpHeaders)) {
      return false;
    }
    request.before_attempt();
    request.source = opening.IncludeLines();
    request.options.push_back("--create-pch=" + (folder / kPchName).string());
    request.options.emplace_back("--pch-messages=false");
    std::error_code missing;
    return NvrtcProgram(nvrtc_, request).Compile(NvrtcOptions(nvrtc_, architecture_, request)) &&
           std::filesystem::exists(folder / kPchName, missing);
  }

  [[nodiscard]] Compilation Build(const CompileRequest& request) const {
    request.before_attempt();
    NvrtcProgram program(nvrtc_, request);
    for (const std::string& entry : request.entries) program.Want(entry);
    for (const std::string& symbol : request.symbols) program.Want("&" + symbol);
    if (!program.Compile(NvrtcOptions(nvrtc_, architecture_, request))) {
      const std::string log = TakePtxasReport(WithNameErrorsExplained(program.Log()), {});
      return {.log = log.empty() ? "NVRTC failed without a message" : log};
    }

    Artifact artifact{.toolkit = nvrtc_.toolkit, .code = program.Cubin()};
    if (artifact.code.empty()) return {.log = "the job's options keep NVRTC from making a cubin"};
    const std::string ptx = program.Ptx();
    for (const std::string& entry : request.entries) {
      const std::string symbol = program.SymbolOf(entry);
      if (auto error = AddPtxKernel(ptx, entry, symbol, artifact.kernels)) return {.log = *error};
    }
    for (const std::string& name : request.symbols) {
      artifact.table[name] = program.SymbolOf("&" + name);
    }
    const std::string log = TakePtxasReport(program.Log(), artifact.kernels);
    return {true, log, artifact.Encode(), artifact.kernels, SymbolBytesIn(artifact)};
  }

  const NvrtcApi& nvrtc_;
  std::string architecture_;
  PrecompiledHeaders headers_;
  HeaderScanner scanner_;
};

}  // namespace

std::unique_ptr<Compiler> OpenNvrtcCompiler(const Device& device) {
  return std::make_unique<NvrtcCompiler>(device);
}

}  // namespace tunefleet::agent
