#include "agent/compilers/compiler.h"

#include "agent/backends/checks.h"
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

std::string CompileOwnKernel(const Device& device, const std::string& source,
                             const std::string& entry) {
  const std::string language(LanguageOfBackend(device.backend).name);
  const Compilation built =
      OpenCompiler(device)->Compile({.language = language, .source = source, .entries = {entry}});
  if (!built.ok) throw MachineFailure("cannot compile " + entry + ": " + built.log);
  return built.artifact;
}

}  // namespace tunefleet::agent
