#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "agent/backends/artifact.h"
#include "agent/backends/checks.h"
#include "agent/compilers/compiler.h"
#include "agent/compilers/hiprtc/code_object.h"
#include "agent/compilers/hiprtc/hip_headers.h"
#include "agent/compilers/hiprtc/parameter_types.h"
#include "agent/compilers/search_path.h"
#include "agent/inputs/lines.h"
#include "platform/device/hip/hiprtc_api.h"
#include "platform/system/working_folder.h"

namespace tunefleet::agent {
namespace {

// hiprtc appends a line to the source for each name that it is asked for.
constexpr char kWantedNamesFile[] = "<names>";

class HiprtcProgram {
 public:
  explicit HiprtcProgram(const CompileRequest& request) {
    std::vector<const char*> names;
    std::vector<const char*> texts;
    for (const StandardHeader& header : HipHeadersFor(request)) {
      names.push_back(header.name);
      texts.push_back(header.text);
    }
    const std::string source = fmt::format("{}{}#line 1 \"{}\"\n", request.source,
                                           ParameterTypesSource(request.entries), kWantedNamesFile);
    // The name becomes a path in a temporary folder. The source's #line has the user's.
    Check(hiprtc_.create(&program_, source.c_str(), "kernel.hip", static_cast<int>(names.size()),
                         texts.data(), names.data()));
  }
  HiprtcProgram(const HiprtcProgram&) = delete;
  HiprtcProgram& operator=(const HiprtcProgram&) = delete;
  ~HiprtcProgram() { hiprtc_.destroy(&program_); }

  // Instantiates and keeps what `name` names, so that SymbolOf can tell its mangled name.
  void Want(const std::string& name) { Check(hiprtc_.add_name(program_, name.c_str())); }

  // False for a fault in the source or the options.
  [[nodiscard]] bool Compile(const std::vector<std::string>& options) {
    std::vector<const char*> words(options.size());
    std::ranges::transform(options, words.begin(), &std::string::c_str);
    const HiprtcResult result =
        hiprtc_.compile(program_, static_cast<int>(words.size()), words.data());
    if (result == kHiprtcOutOfMemory) throw MachineFailure("hiprtc ran out of memory");
    return result == kHiprtcSuccess;
  }

  // Empty unless it is a kernel or a variable on the device.
  [[nodiscard]] std::string SymbolOf(const std::string& name) const {
    const char* symbol = nullptr;
    return hiprtc_.get_symbol(program_, name.c_str(), &symbol) == kHiprtcSuccess ? symbol : "";
  }

  [[nodiscard]] std::string Log() const {
    std::string log = Output(hiprtc_.get_log_size, hiprtc_.get_log);
    std::erase(log, '\0');
    return log;
  }
  [[nodiscard]] std::string Code() const { return Output(hiprtc_.get_code_size, hiprtc_.get_code); }

 private:
  static void Check(HiprtcResult result) {
    if (result != kHiprtcSuccess) throw MachineFailure(fmt::format("hiprtc error {}", result));
  }

  [[nodiscard]] std::string Output(decltype(HiprtcApi::get_log_size) get_size,
                                   decltype(HiprtcApi::get_log) get) const {
    std::size_t size = 0;
    Check(get_size(program_, &size));
    std::string bytes(size, '\0');
    if (size > 0) Check(get(program_, bytes.data()));
    return bytes;
  }

  const HiprtcApi& hiprtc_ = Hiprtc();
  HiprtcHandle program_ = nullptr;
};

// "/tmp/comgr-b48e14/include/math.h" becomes "math.h": the folder is gone when anyone reads it.
std::string WithoutComgrFolder(std::string_view line) {
  const std::size_t name = line.find("/comgr-");
  const std::size_t inner = line.find('/', line.find('/', name + 1) + 1);
  if (name == std::string_view::npos || inner == std::string_view::npos) return std::string(line);
  const std::size_t start = line.find_last_of(" '", name) + 1;
  return std::string(line.substr(0, start)).append(line.substr(inner + 1));
}

// Messages about the lines that the user did not write are left out, but for a wrong name.
std::string TidyHiprtcLog(std::string_view log) {
  std::string text;
  bool is_hidden = false;
  for (const std::string_view line : SplitLines(log)) {
    const bool is_excerpt = line.starts_with(' ');
    if (!is_excerpt) {
      is_hidden = line.starts_with(kParameterTypesFile) || line.starts_with(kWantedNamesFile) ||
                  Mentions(line, " generated when compiling for ");
    }
    if (line.starts_with(kWantedNamesFile) && Mentions(line, " error: ")) {
      text += fmt::format("the job's entry or symbol: error: {}\n", TextAfter(line, " error: "));
    }
    if (!is_hidden) text += (is_excerpt ? std::string(line) : WithoutComgrFolder(line)) + "\n";
  }
  return text;
}

// The architecture is the card's. Separate compilation would need linking, and there is one unit.
bool IsLeftOutForHiprtc(std::string_view option) {
  constexpr std::array kStarts = {
      "--offload-arch=", "--amdgpu-target=", "--gpu-architecture=", "-fgpu-rdc"};
  return std::ranges::any_of(kStarts, [&](const char* start) { return option.starts_with(start); });
}

class HiprtcCompiler final : public Compiler {
 public:
  explicit HiprtcCompiler(const Device& device) : architecture_(device.architecture) {
    if (Hiprtc().toolkit != device.toolkit) {
      throw MachineFailure(device.toolkit + " is not installed");
    }
  }

  Compilation Compile(const CompileRequest& request) override {
    const WorkingFolder inside(request.folder);
    Folders folders = UsualHeaderFolders();
    if (!Hiprtc().include_dir.empty()) folders.insert(folders.begin(), Hiprtc().include_dir);
    const HeaderScanner::Source source = SourceToScan(request, std::move(folders));
    FileSearches searches = scanner_.Follow(source).searches;
    Compilation built = Build(request);
    built.searches = std::move(searches);
    AddMissingHeaders(source, built);
    return built;
  }

 private:
  [[nodiscard]] std::vector<std::string> OptionsFor(const CompileRequest& request) const {
    std::vector<std::string> options = HipHeaderOptions();
    options.push_back("--offload-arch=" + architecture_);
    options.emplace_back("-std=c++17");  // As hipcc has it. A job's own comes later, and counts.
    for (const auto& folder : HeaderSearchPath(request)) options.push_back("-I" + folder.string());
    std::ranges::remove_copy_if(request.options, std::back_inserter(options), IsLeftOutForHiprtc);
    if (!Hiprtc().include_dir.empty()) options.push_back("-I" + Hiprtc().include_dir.string());
    return options;
  }

  [[nodiscard]] Compilation Build(const CompileRequest& request) const {
    request.before_attempt();
    HiprtcProgram program(request);
    for (const std::string& entry : request.entries) program.Want(entry);
    for (const std::string& symbol : request.symbols) program.Want(symbol);
    const bool ok = program.Compile(OptionsFor(request));
    const std::string log = TidyHiprtcLog(program.Log());
    if (!ok) return {.log = log.empty() ? "hiprtc failed: " + program.Log() : log};

    Artifact artifact{.toolkit = Hiprtc().toolkit, .code = program.Code()};
    if (!artifact.code.starts_with("\177ELF")) {
      return {.log = "the job's options keep hiprtc from making a code object"};
    }
    const CodeObject code(artifact.code);
    for (const std::string& entry : request.entries) {
      std::optional<KernelInfo> kernel = code.Kernel(program.SymbolOf(entry));
      if (!kernel || !kernel->parameters) {
        return {.log = fmt::format("the entry \"{}\" is no __global__ function", entry)};
      }
      kernel->entry = entry;
      AddParameterTypes(code, artifact.kernels.size(), *kernel->parameters);
      artifact.kernels.push_back(std::move(*kernel));
    }
    for (const std::string& name : request.symbols) {
      if (std::string symbol = program.SymbolOf(name); !symbol.empty()) {
        artifact.table[name] = std::move(symbol);
      }
    }
    return {true, log, artifact.Encode(), artifact.kernels, SymbolBytesIn(artifact)};
  }

  std::string architecture_;
  HeaderScanner scanner_;
};

}  // namespace

std::unique_ptr<Compiler> OpenHiprtcCompiler(const Device& device) {
  return std::make_unique<HiprtcCompiler>(device);
}

}  // namespace tunefleet::agent
