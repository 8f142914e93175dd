#include "platform/flags/command_parser.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <list>
#include <vector>

#include "core/base/error.h"
#include "core/base/suggestion.h"
#include "platform/flags/program.h"

namespace tunefleet {
namespace {

// Shows a flag as "--name VALUE", and says in words what CLI11 would mark with codes.
class HelpFormatter : public CLI::Formatter {
 public:
  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string value_name = option->get_type_name();
    return value_name.empty() ? "" : " " + value_name;
  }

  std::string make_option_desc(const CLI::Option* option) const override {
    const std::string variable = option->get_envname();
    return option->get_description() + (variable.empty() ? "" : " [" + variable + "]");
  }
};

CLI::Option* AddFlag(CLI::App& app, const Flag& flag) {
  CLI::Option* option = app.add_option(
      flag.name,
      [&flag](const CLI::results_t& texts) {
        for (const std::string& text : texts) flag.store(flag, text);
        return true;
      },
      flag.help);
  option->type_name(flag.value_name)->required(flag.required);
  option->multi_option_policy(flag.repeated ? CLI::MultiOptionPolicy::TakeAll
                                            : CLI::MultiOptionPolicy::TakeLast);
  if (!flag.name.starts_with('-')) {
    if (flag.repeated) option->expected(1, -1)->allow_extra_args();
  } else if (flag.value_name.empty()) {
    option->expected(0);
  }
  return option;
}

std::function<int()> Printing(std::string text) {
  return [text = std::move(text)] {
    std::fputs(text.c_str(), stdout);
    return kExitDone;
  };
}

}  // namespace

// A Command with its CLI11 twin.
struct CommandParser::Level {
  Level(const Command& command, CLI::App& app, std::string path, std::vector<const Flag*> globals)
      : command(command), app(app), path(std::move(path)) {
    app.footer(command.notes_)->allow_extras()->require_subcommand(0, 1);
    const std::size_t inherited = globals.size();
    for (const Flag& flag : command.flags_) {
      AddFlag(app, flag)->envname(flag.variable);
      if (flag.global) globals.push_back(&flag);
    }
    for (std::size_t i = 0; i < inherited; ++i) AddFlag(app, *globals[i]);
    for (const Command& child : command.subcommands_) {
      CLI::App* child_app = app.add_subcommand(child.name_, child.summary_);
      child_app->group(child.summary_.empty() ? "" : "Commands");
      children.emplace_back(child, *child_app, this->path + " " + child.name_, globals);
    }
  }

  // The innermost command that was named.
  [[nodiscard]] const Level& Chosen() const {
    for (const Level& child : children) {
      if (child.app.parsed()) return child.Chosen();
    }
    return *this;
  }

  [[nodiscard]] Error UsageError(const std::string& message) const {
    return BadInput(fmt::format("{}\nSee `{} --help`.", message, path));
  }

  void RefuseLeftovers() const {
    for (const std::string& word : app.remaining()) {
      if (word == "--") continue;
      std::vector<std::string> known;
      if (word.starts_with('-')) {
        for (const CLI::Option* option : app.get_options()) known.push_back(option->get_name());
        const std::string name = word.substr(0, word.find('='));
        throw UsageError(fmt::format("unknown flag \"{}\"{}", name, DidYouMean(name, known)));
      }
      for (const Level& child : children) known.push_back(child.command.name_);
      const char* what = children.empty() ? "unexpected argument" : "unknown command";
      throw UsageError(fmt::format("{} \"{}\"{}", what, word, DidYouMean(word, known)));
    }
    for (const Level& child : children) child.RefuseLeftovers();
  }

  const Command& command;
  CLI::App& app;
  std::string path;  // "tunectl local".
  std::list<Level> children;
};

std::function<int()> CommandParser::Parse(const Command& program, int argc,
                                          const char* const* argv) {
  CLI::App app(program.summary_, program.name_);
  app.formatter(std::make_shared<HelpFormatter>());
  app.set_help_flag("-h,--help", "Show this help");
  app.set_version_flag("--version", fmt::format("{} {}\n", program.name_, Version()),
                       "Show the version");
  const Level root(program, app, program.name_, {});
  const auto help = [&root] {
    const Level& level = root.Chosen();
    return level.app.get_formatter()->make_help(&level.app, level.path, CLI::AppFormatMode::Normal);
  };
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return Printing(help());
  } catch (const CLI::CallForVersion& version) {
    return Printing(version.what());
  } catch (const CLI::ParseError& error) {
    root.RefuseLeftovers();
    throw root.Chosen().UsageError(error.what());
  } catch (const Error&) {
    root.RefuseLeftovers();  // The value of a misspelt flag may have been taken for a positional.
    throw;
  }
  root.RefuseLeftovers();
  if (!root.Chosen().command.action_) throw BadInput("name a command\n\n" + help());
  return root.Chosen().command.action_;
}

}  // namespace tunefleet
