#include "agent/compilers/compiler.h"

#include "agent/backends/checks.h"
#include "agent/inputs/elf_file.h"
#include "compilers_table.inc"

namespace tunefleet::agent {

#define TUNEFLEET_DECLARE(name, function) decltype(OpenCompiler) function;
TUNEFLEET_TABLE(TUNEFLEET_DECLARE)

std::unique_ptr<Compiler> OpenCompiler(const Device& device) try {
  for (const std::string& key :
       {device.toolkit.substr(0, device.toolkit.find(' ')), device.backend}) {
#define TUNEFLEET_CHOOSE(name, function) \
  if (key == (name)) return function(device);
    TUNEFLEET_TABLE(TUNEFLEET_CHOOSE)
  }
  throw MachineFailure("this build has no compiler " + device.toolkit);
} catch (const Error& error) {
  FailToOpen(device, error);
}

SymbolBytes SymbolBytesIn(const Artifact& artifact) {
  SymbolBytes bytes;
  if (artifact.table.empty()) return bytes;
  for (const auto& [compiled_name, entry] : ElfFile::Of(artifact.code).Symbols(SHT_SYMTAB)) {
    for (const auto& [name, symbol] : artifact.table) {
      if (symbol == compiled_name && entry.st_size > 0) bytes[name] = entry.st_size;
    }
  }
  return bytes;
}

std::string CompileOwnKernel(const Device& device, const std::string& source,
                             const std::string& entry) {
  const std::string language(LanguageOfBackend(device.backend).name);
  const Compilation built =
      OpenCompiler(device)->Compile({.language = language, .source = source, .entries = {entry}});
  if (!built.ok) throw MachineFailure("cannot compile " + entry + ": " + built.log);
  return built.artifact;
}

}  // namespace tunefleet::agent
