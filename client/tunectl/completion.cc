#include "platform/flags/completion.h"

#include <memory>

#include "client/tunectl/subcommands.h"
#include "platform/flags/program.h"

namespace tunefleet::client {

void DeclareCompletion(Command& command, Context& context) {
  const auto shell = std::make_shared<std::string>();
  command.Positional("SHELL", *shell, "bash, zsh or fish").Suggest({"bash", "zsh", "fish"});
  command.SetNotes(
      "The package installs these scripts. Otherwise add a line to your shell's start-up file:\n"
      "  source <(tunectl completion bash)    # or zsh, after compinit\n"
      "  tunectl completion fish | source");
  command.OnRun([shell, &command, &context] {
    const std::string script = CompletionScript(command.program(), *shell);
    context.json ? PrintJson(Json::Object().Set("script", script)) : Print(script);
    return kExitDone;
  });
}

}  // namespace tunefleet::client
