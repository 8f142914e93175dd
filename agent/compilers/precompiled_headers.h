#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "agent/compilers/compiler.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::agent {

// How a source begins: with the definitions of its parameters, and then with headers of the
// toolkit's. Those are the same for every config, and often take most of the time to compile.
struct Opening {
  [[nodiscard]] std::string IncludeLines() const;

  std::vector<std::string> macros;   // Of the parameters.
  std::vector<std::string> headers;  // Up to the first that may be the job's own.
};

[[nodiscard]] Opening ReadOpening(const CompileRequest& request);

// Has a compiler precompile the opening headers of the few kernels that it met last, each from its
// second compilation on, and again when a header has changed. Their files are in TMPDIR for as long
// as this lives.
class PrecompiledHeaders {
 public:
  // Precompiles them into an empty folder. False if that cannot be done.
  using Make = std::function<bool(const Opening&, const std::filesystem::path& folder)>;

  // With what Make has left in `folder`, or without anything precompiled if that is empty.
  using Build = std::function<Compilation(const Opening&, const std::filesystem::path& folder)>;

  // A failure is always that of a build without them.
  [[nodiscard]] Compilation Compile(const CompileRequest& request, const Make& make,
                                    const Build& build);

 private:
  enum class State : std::uint8_t { kNew, kCompiles, kReady, kUnusable };

  struct Entry {
    std::vector<std::string> key;
    State state = State::kNew;
    std::optional<TempDir> folder{};
    FileSearches searches{};  // Of the first compilation, with what they found then.
    std::vector<FileStamp> stamps{};
  };

  [[nodiscard]] Entry& Use(const CompileRequest& request, const Opening& opening);

  std::list<Entry> entries_;  // The last used comes first.
};

}  // namespace tunefleet::agent
