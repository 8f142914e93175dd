#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "agent/backends/artifact.h"
#include "agent/backends/checks.h"
#include "agent/backends/opencl/session.h"
#include "agent/compilers/compiler.h"
#include "agent/compilers/opencl/kernel_query.h"
#include "agent/compilers/ptxas_report.h"
#include "agent/compilers/search_path.h"
#include "agent/inputs/lines.h"
#include "agent/pocl/builtin_header.h"
#include "agent/pocl/pocl.h"
#include "agent/pocl/precompile.h"
#include "platform/system/file.h"
#include "platform/system/working_folder.h"

namespace tunefleet::agent {
namespace {

using HeaderTexts = std::map<std::string, std::string>;

// Every file in the request's folder, if the source could include any.
HeaderTexts ReadHeaders(const CompileRequest& request) {
  HeaderTexts headers;
  const auto includes = [](const std::string& text) { return Mentions(text, "include"); };
  if (request.folder.empty() ||
      (!includes(request.source) && std::ranges::none_of(request.options, includes))) {
    return headers;
  }
  for (const auto& file : std::filesystem::recursive_directory_iterator(request.folder)) {
    if (!file.is_regular_file()) continue;
    headers[file.path().lexically_relative(request.folder)] = ReadFile(file.path());
  }
  return headers;
}

// One option of the job's may hold several: "-DA=1 -DB=2".
std::vector<std::string> SplitOption(const std::string& option) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; start < option.size();) {
    std::size_t end = option.size();
    for (const char* next : {" -D", " -U", " -I", " -cl-", " -w", " -Werror"}) {
      end = std::min(end, option.find(next, start));
    }
    parts.push_back(option.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

// A driver gets its options as one string, and few agree on how to quote in it. So a definition
// with a space in its value goes into the source.
CompileRequest WithSpacesProtected(CompileRequest request) {
  std::string definitions;
  for (const std::string& option : std::exchange(request.options, {})) {
    for (const std::string& part : SplitOption(option)) {
      const std::size_t start = std::min(part.find_first_not_of(' ', 2), part.size());
      const std::string operand = part.substr(start, part.find_last_not_of(' ') + 1 - start);
      const std::size_t equals = operand.find('=');
      const bool spaced =
          operand.find_first_of(" \t") != std::string::npos && !Mentions(operand, "\"");
      if (spaced && part.starts_with("-D") && equals != std::string::npos) {
        definitions +=
            fmt::format("#define {} {}\n", operand.substr(0, equals), operand.substr(equals + 1));
      } else if (spaced && part.starts_with("-I")) {
        request.options.push_back(fmt::format("-I \"{}\"", operand));
      } else {
        request.options.push_back(part);
      }
    }
  }
  if (!definitions.empty()) request.source = definitions + "#line 1\n" + request.source;
  return request;
}

// Folders stay relative, so that the options are the same wherever the job's files lie: drivers key
// their caches on them, and cannot all be told of a path with a space in it.
std::string OpenClOptions(const Device& device, const CompileRequest& request,
                          const HeaderTexts& headers, std::size_t hash_of_nodes_headers) {
  std::string options = "-cl-kernel-arg-info";
  if (device.toolkit.starts_with("nvidia ")) {
    // NVIDIA's cache does not look into headers.
    std::string all = std::to_string(hash_of_nodes_headers);
    for (const auto& [path, text] : headers) all.append(path).append(text);
    options += fmt::format(" -cl-nv-verbose -DTUNEFLEET_HEADERS={}", std::hash<std::string>()(all));
  }
  for (const std::string folder : HeaderSearchPath(request)) {
    options += Mentions(folder, " ") ? fmt::format(" -I \"{}\"", folder) : " -I " + folder;
  }
  for (const std::string& option : request.options) options += " " + option;
  return options;
}

class OpenClCompiler final : public Compiler {
 public:
  explicit OpenClCompiler(const Device& device)
      : session_(device, {}), builtins_(BuiltinHeader::Of(device)), precompiler_(device) {}

  Compilation Compile(const CompileRequest& given) override {
    CompileRequest request = WithSpacesProtected(given);
    const HeaderScanner::Source source = SourceToScan(request, UsualHeaderFolders());
    HeaderScanner::Reach reach = scanner_.Follow(source);
    Compilation built = Build(request, ReadHeaders(given), reach.text_hash);
    built.searches = std::move(reach.searches);
    AddMissingHeaders(source, built);
    return built;
  }

 private:
  Compilation Build(CompileRequest& request, HeaderTexts headers,
                    std::size_t hash_of_nodes_headers) {
    std::string options = OpenClOptions(session_.device(), request, headers, hash_of_nodes_headers);
    const OpenClSession::Build build = BuildInFolder(request, options, headers);
    if (build.status == CL_INVALID_BUILD_OPTIONS) {
      return {.log = fmt::format("the compiler does not take the job's options: {}",
                                 build.log.empty() ? options : build.log)};
    }
    // NVIDIA reports a failure of its assembler as an invalid binary.
    if (build.status == CL_BUILD_PROGRAM_FAILURE || build.status == CL_INVALID_BINARY) {
      return {.log = build.log.empty() ? OpenClErrorName(build.status)
                                       : TakePtxasReport(build.log, {})};
    }
    session_.Check(build.status, "compiling");

    Artifact artifact{.toolkit = session_.device().toolkit, .options = options};
    for (const std::string& entry : request.entries) {
      cl_int status = CL_SUCCESS;
      const OpenClOwned<cl_kernel> kernel(
          OpenCl().clCreateKernel(build.program.get(), entry.c_str(), &status));
      if (status == CL_INVALID_KERNEL_NAME) return {.log = NoSuchKernel(build, entry)};
      session_.Check(status, "creating a kernel");
      artifact.kernels.push_back(QueryOpenClKernel(kernel.get(), session_.id(), entry));
    }
    const auto build_with = [&](const std::string& more) {
      const WorkingFolder inside(request.folder);
      request.before_attempt();
      OpenClSession::Build again = session_.BuildSource(request.source + more, options);
      return again.status == CL_SUCCESS ? std::move(again.program) : nullptr;
    };
    if (request.passes_structs) MeasureOpenClStructs(build_with, session_.id(), artifact.kernels);
    const std::string log = TakePtxasReport(build.log, artifact.kernels);
    if (IsPocl(session_.device().toolkit)) {
      std::vector<LaunchShape> shapes;
      for (const auto& [entry, shape] : request.shapes)
        shapes.push_back({entry, shape.grid, shape.block});
      precompiler_.CompileShapes(request.folder, request.source, options, shapes);
      artifact.code = request.source;
      artifact.table = std::move(headers);
    } else {
      artifact.code = BinaryOf(build.program.get());
    }
    return {true, log, artifact.Encode(), artifact.kernels};
  }

  // Leaves the source and the options as they were built. An error counts only with all the
  // builtins declared, since a header of the node's may call any.
  OpenClSession::Build BuildInFolder(CompileRequest& request, std::string& options,
                                     const HeaderTexts& headers) {
    const WorkingFolder inside(request.folder);
    if (builtins_) {
      std::vector<std::string_view> texts = {request.source, options};
      for (const auto& [path, text] : headers) texts.emplace_back(text);
      std::string source = builtins_->ExcerptFor(texts) + request.source;
      std::string skipping = fmt::format("{} {}", BuiltinHeader::kSkipOption, options);
      OpenClSession::Build build = session_.BuildSource(source, skipping);
      if (build.status == CL_SUCCESS) {
        request.source = std::move(source);
        options = std::move(skipping);
        return build;
      }
      request.before_attempt();
    }
    return session_.BuildSource(request.source, options);
  }

  static std::string NoSuchKernel(const OpenClSession::Build& build, const std::string& entry) {
    std::string names = OpenClText(OpenCl().clGetProgramInfo, build.program.get(),
                                   cl_program_info{CL_PROGRAM_KERNEL_NAMES});
    std::ranges::replace(names, ';', ' ');
    return fmt::format("there is no __kernel \"{}\"; the source has: {}", entry,
                       names.empty() ? "none" : names);
  }

  std::string BinaryOf(cl_program program) const {
    std::string binary(OpenClNumber<std::size_t>(OpenCl().clGetProgramInfo, program,
                                                 cl_program_info{CL_PROGRAM_BINARY_SIZES}),
                       '\0');
    if (binary.empty()) throw MachineFailure("the OpenCL driver gives no program binary");
    char* place = binary.data();
    session_.Check(OpenCl().clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(place),
                                             static_cast<void*>(&place), nullptr),
                   "exporting the program");
    return binary;
  }

  OpenClSession session_;
  std::optional<BuiltinHeader> builtins_;
  Precompiler precompiler_;
  HeaderScanner scanner_;
};

}  // namespace

std::unique_ptr<Compiler> OpenOpenClCompiler(const Device& device) {
  return std::make_unique<OpenClCompiler>(device);
}

}  // namespace tunefleet::agent
