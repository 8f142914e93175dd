#pragma once

// A compiler makes an artifact, which a backend then runs. It reads users' code, so it belongs in a
// worker process. Nothing here is thread-safe.

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/backends/artifact.h"
#include "agent/backends/backend.h"
#include "agent/inputs/file_search.h"

namespace tunefleet::agent {

struct CompileRequest {
  std::string language{};  // One of LanguageNames().
  std::string source{};    // The finished text, with the parameters and #line.

  // The source's path within `folder`. Its extension tells fixed-form Fortran from free-form, and
  // its folder is searched first for headers.
  std::string file_name{};
  std::filesystem::path folder{};  // Holds the user's headers, and is only read. May be empty.
  std::vector<std::string> include_dirs{};  // Relative to `folder`, or absolute.

  std::vector<std::string> options{};
  std::vector<std::string> entries{};    // C++ and CUDA: also "space::scale<float, 128>".
  std::vector<std::string> symbols{};    // CUDA: the variables that WriteSymbol will name.
  std::string compiler{};                // The job's choice, if it made one.
  std::vector<std::string> libraries{};  // Host code: "m", "-lfftw3" or a path.

  // The job passes a struct, so its size is worth asking for, even where that takes a second build.
  bool passes_structs = false;

  // The launches to come, for toolkits that compile again for each shape of block. That work is
  // then done here, into the toolkit's own cache, without running the kernel.
  struct Shape {
    std::string entry;
    Geometry geometry;
  };
  std::vector<Shape> shapes{};

  // For a JIT, whose `source` is the parameters as JSON: those of its one launch, without buffers.
  std::vector<Argument> arguments{};

  // A backend that runs its compiler more than once calls this before each run, so that each has
  // the whole of the caller's time limit.
  std::function<void()> before_attempt = [] {};
};

// The size of each of a request's symbols, as far as the code tells.
using SymbolBytes = std::map<std::string, std::size_t>;

// For an artifact whose code is an ELF file.
[[nodiscard]] SymbolBytes SymbolBytesIn(const Artifact& artifact);

struct Compilation {
  bool ok = false;         // If not, it is a compile_error, and `log` says why.
  std::string log{};       // The compiler's bytes: pass them through CleanText.
  std::string artifact{};  // Opaque and self-contained, for Context::Load on the same target.
  std::vector<KernelInfo> kernels{};  // One for each of the request's entries.
  SymbolBytes symbol_bytes{};
  FileSearches searches{};  // What it depends on outside the request, ok or not.
};

class Compiler {
 public:
  virtual ~Compiler() = default;

  // Has no time limit: the caller kills the process group. Temporary files go under $TMPDIR. They
  // are gone on return, but for precompiled headers, which go with the compiler. Throws only for a
  // failure of the machine.
  [[nodiscard]] virtual Compilation Compile(const CompileRequest& request) = 0;
};

// The compiler that is named by the first word of the device's toolkit, or else by its backend. Its
// folder defines a function like this one, and names it in its CMakeLists.txt.
[[nodiscard]] std::unique_ptr<Compiler> OpenCompiler(const Device& device);

// For ContextOptions::compile. `source` is in the backend's first language.
[[nodiscard]] std::string CompileOwnKernel(const Device& device, const std::string& source,
                                           const std::string& entry);

}  // namespace tunefleet::agent
