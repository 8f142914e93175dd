#include "platform/flags/completion.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "core/base/error.h"

namespace tunefleet {
namespace {

// What may follow a flag, or stand among a command's arguments.
struct Completions {
  std::vector<std::string> words;
  bool paths = false;

  void Add(const Flag& flag) {
    const std::string& name = flag.value_name.empty() ? flag.name : flag.value_name;
    words.insert(words.end(), flag.suggestions.begin(), flag.suggestions.end());
    for (const char* word : {"FILE", "DIR", "FOLDER", "PATH", "JOB", "KERNEL", "RECORDING"}) {
      paths = paths || name.find(word) != std::string::npos;
    }
  }
};

Completions ValuesOf(const Flag& flag) {
  Completions values;
  values.Add(flag);
  return values;
}

// A command, with all that can be typed after it.
struct Menu {
  std::string path;  // "tunectl local".
  std::vector<const Command*> commands{};
  std::vector<const Flag*> flags{};
  Completions arguments{};
};

void AddMenus(const Command& command, Menu menu, std::vector<Menu>& menus) {
  for (const Flag& flag : command.flags()) {
    flag.name.starts_with('-') ? menu.flags.push_back(&flag) : menu.arguments.Add(flag);
  }
  for (const Command& child : command.subcommands()) {
    if (!child.summary().empty()) menu.commands.push_back(&child);
  }
  menus.push_back(menu);
  std::erase_if(menu.flags, [](const Flag* flag) { return !flag->global; });
  for (const Command* child : menu.commands) {
    AddMenus(*child, {.path = menu.path + " " + child->name(), .flags = menu.flags}, menus);
  }
}

// "--output" of "-o,--output".
std::string LongName(const Flag& flag) {
  const std::size_t start = flag.name.find("--");
  return flag.name.substr(start, flag.name.find(',', start) - start);
}

std::string Backslashed(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c == '\n' ? ' ' : c;
  }
  return escaped;
}

// For bash and zsh.
std::string ShellWord(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? R"('\'')" : std::string(1, c);
  return word + "'";
}

std::string FishWord(std::string_view text) { return "'" + Backslashed(text, "'\\") + "'"; }

std::string Spaced(const std::vector<std::string>& words) {
  return fmt::format("{}", fmt::join(words, " "));
}

// The states of a command line: "tunectl local" after a command, "tunectl --server" before a value.
struct States {
  States(const std::vector<Menu>& menus, std::string (*quote)(std::string_view)) {
    for (const Menu& menu : menus) {
      commands.push_back(quote(menu.path));
      for (const Flag* flag : menu.flags) {
        if (!flag->value_name.empty()) values.push_back(quote(menu.path + " " + LongName(*flag)));
      }
    }
    if (values.empty()) values.push_back(quote("none"));
  }

  std::vector<std::string> commands;
  std::vector<std::string> values;
};

constexpr char kBashScript[] = R"sh(# bash completion for {name}
_{name}() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} command={name} flag='' word words='' flags='' paths=''
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    if [[ $flag ]]; then
      [[ $word == = ]] || flag=''
      continue
    fi
    case "$command $word" in
      {commands}) command+=" $word" ;;
      {values}) flag=" $word" ;;
    esac
  done
  case $command$flag in
{cases}  esac
  [[ $current != = ]] || current=''
  if [[ $current == -* || -z $words$paths ]]; then words=$flags paths=''; fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  [[ $paths ]] || return 0
  compopt -o filenames 2>/dev/null
  mapfile -t -O "${{#COMPREPLY[@]}}" COMPREPLY < <(compgen -f -- "$current")
}}
complete -F _{name} {name}
)sh";

std::string BashScript(const std::vector<Menu>& menus) {
  std::string cases;
  const auto add = [&](const std::string& state, const Completions& values,
                       const std::string& flags) {
    if (values.words.empty() && !values.paths && flags.empty()) return;
    cases +=
        fmt::format("    {}) words={} flags={} paths={} ;;\n", ShellWord(state),
                    ShellWord(Spaced(values.words)), ShellWord(flags), values.paths ? "yes" : "''");
  };
  for (const Menu& menu : menus) {
    Completions arguments = menu.arguments;
    for (const Command* command : menu.commands) arguments.words.push_back(command->name());
    std::string flags = "--help";
    for (const Flag* flag : menu.flags) {
      flags += " " + LongName(*flag);
      if (!flag->value_name.empty()) add(menu.path + " " + LongName(*flag), ValuesOf(*flag), "");
    }
    add(menu.path, arguments, flags);
  }
  const States states(menus, ShellWord);
  return fmt::format(kBashScript, fmt::arg("name", menus.front().path), fmt::arg("cases", cases),
                     fmt::arg("commands", fmt::join(states.commands, "|")),
                     fmt::arg("values", fmt::join(states.values, "|")));
}

std::string ZshAction(const Completions& values) {
  if (values.paths && values.words.empty()) return "_files";
  return "(" + Backslashed(Spaced(values.words), ":()") + ")";
}

std::string ZshFunction(const Menu& menu) {
  std::string name = "_" + menu.path;
  std::ranges::replace(name, ' ', '_');
  std::vector<std::string> specs = {"--help[Show this help]"};
  for (const Flag* flag : menu.flags) {
    const bool has_value = !flag->value_name.empty();
    specs.push_back(fmt::format("{}{}{}[{}]", flag->repeated ? "*" : "", LongName(*flag),
                                has_value ? "=" : "", Backslashed(flag->help, "[]:\\")));
    if (!has_value) continue;
    specs.back() += ":" + Backslashed(flag->value_name, ":") + ":" + ZshAction(ValuesOf(*flag));
  }
  std::string commands;
  for (const Command* command : menu.commands) {
    commands += "\n    " + ShellWord(command->name() + ":" + command->summary());
  }
  if (commands.empty()) {
    specs.push_back("*:argument:" + ZshAction(menu.arguments));
  } else {
    specs.insert(specs.end(), {"1:command:->command", "*::argument:->rest"});
  }
  std::string text = name + "() {\n  local curcontext=$curcontext state state_descr line\n";
  text += "  local -A opt_args\n  _arguments -C";
  for (const std::string& spec : specs) text += " \\\n    " + ShellWord(spec);
  if (commands.empty()) return text + "\n}\n\n";
  return text + fmt::format(R"sh( && return
  local -a subcommands=({commands}
  )
  case $state in
    command) _describe command subcommands ;;
    rest) (( $+functions[{name}_$line[1]] )) && {name}_$line[1] ;;
  esac
}}

)sh",
                            fmt::arg("name", name), fmt::arg("commands", commands));
}

std::string ZshScript(const std::vector<Menu>& menus) {
  const std::string& name = menus.front().path;
  std::string script = "#compdef " + name + "\n\n";
  for (const Menu& menu : menus) script += ZshFunction(menu);
  // From a folder of `fpath` the file is itself the function; otherwise it was sourced.
  return script +
         fmt::format(
             "if [[ $funcstack[1] == _{0} ]]; then _{0} \"$@\"; else compdef _{0} {0}; fi\n", name);
}

constexpr char kFishStart[] = R"sh(# fish completion for {name}
function __{name}_is_at --argument-names wanted
    set -l command {name}
    set -l skip 0
    for word in (commandline -opc)[2..-1]
        if test $skip = 1
            set skip 0
        else if contains -- "$command $word" {commands}
            set command "$command $word"
        else if contains -- "$command $word" {values}
            set skip 1
        end
    end
    test "$command" = "$wanted"
end
complete -c {name} -f -l help -d 'Show this help'
)sh";

std::string FishValues(const Completions& values) {
  return (values.paths ? " -F" : " -f") +
         (values.words.empty() ? "" : " -a " + FishWord(Spaced(values.words)));
}

std::string FishScript(const std::vector<Menu>& menus) {
  const std::string& name = menus.front().path;
  const States states(menus, FishWord);
  std::string script =
      fmt::format(kFishStart, fmt::arg("name", name), fmt::arg("commands", Spaced(states.commands)),
                  fmt::arg("values", Spaced(states.values)));
  for (const Menu& menu : menus) {
    const std::string here =
        fmt::format(R"(complete -c {0} -n '__{0}_is_at "{1}"')", name, menu.path);
    script += here + FishValues(menu.arguments) + "\n";
    for (const Command* command : menu.commands) {
      script +=
          fmt::format("{} -a {} -d {}\n", here, command->name(), FishWord(command->summary()));
    }
    for (const Flag* flag : menu.flags) {
      script +=
          fmt::format("{} -l {} -d {}{}\n", here, LongName(*flag).substr(2), FishWord(flag->help),
                      flag->value_name.empty() ? "" : " -r" + FishValues(ValuesOf(*flag)));
    }
  }
  return script;
}

}  // namespace

std::string CompletionScript(const Command& program, std::string_view shell) {
  std::vector<Menu> menus;
  AddMenus(program, {.path = program.name()}, menus);
  if (shell == "bash") return BashScript(menus);
  if (shell == "zsh") return ZshScript(menus);
  if (shell == "fish") return FishScript(menus);
  throw BadInput(fmt::format("there is no completion for \"{}\"; name bash, zsh or fish", shell));
}

}  // namespace tunefleet
